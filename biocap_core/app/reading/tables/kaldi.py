"""Kaldi's binary archive of vectors: an ID, a space, a header and the numbers, for each."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.files import read_bytes, reading
from biocap_core.errors import InputError

# Each size follows a byte that gives its own length. A matrix of one row is a vector too.
_ENTRY = re.compile(rb"(\S+) \0B([FD])(?:V |M \x04\x01\0\0\0)\x04(.{4})", re.DOTALL)


def is_binary_ark(path: Path) -> bool:
    """Whether the file starts with an ID and Kaldi's mark for binary data."""
    if not path.is_file():
        return False
    with reading(path), path.open("rb") as file:
        return bool(re.match(rb"[^\s\0]+ \0B[FDC][VM]", file.read(1024)))


def ark_vectors(path: Path, limits: Limits) -> pd.DataFrame:
    """The columns ``id`` and ``vector``."""
    data, place = read_bytes(path, limits), 0
    ids: list[str] = []
    vectors = []
    with reading(path):
        while place < len(data):
            entry = _ENTRY.match(data, place)
            if entry is None:
                raise InputError(
                    f"{path}: entry {len(ids) + 1:,} is no vector; give one embedding for each "
                    "utterance, as Kaldi's copy-vector writes them"
                )
            dtype = "<f4" if entry[2] == b"F" else "<f8"
            ids.append(entry[1].decode())
            vectors.append(
                np.frombuffer(data, dtype, int.from_bytes(entry[3], "little"), entry.end())
            )
            place = entry.end() + vectors[-1].nbytes
    return pd.DataFrame({"id": ids, "vector": vectors})
