"""Cells of text as IDs, and as the names of columns."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """A column's name without case, spacing or punctuation: ``Probe ID`` gives ``probeid``."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def id_text(value: object) -> str:
    """An ID as text, without surrounding space; ``""`` if it is missing."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.replace("\N{NO-BREAK SPACE}", " ").strip())
    if isinstance(value, bytes):
        return id_text(value.decode(errors="backslashreplace"))
    if pd.isna(value) is True:
        return ""
    # pandas turns whole numbers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain_whole_numbers(labels: np.ndarray) -> np.ndarray:
    """People's labels with 7 for ``7.0`` or ``7.0e+00``, unless any number is a true fraction."""
    codes, distinct = pd.factorize(labels)
    floats = {text: float(text) for text in distinct if re.fullmatch(r"-?\d+\.\d+(e\+\d\d)?", text)}
    if not floats or not all(
        value.is_integer() and abs(value) < 2**53 for value in floats.values()
    ):
        return labels
    return np.array([id_text(floats.get(text, text)) for text in distinct], dtype=object)[codes]


def plain_settings(settings: np.ndarray) -> np.ndarray:
    """Cameras or sessions with 1 for ``1.0`` and ``01``. Unlike IDs, they are mere numbers."""
    codes, distinct = pd.factorize(plain_whole_numbers(settings))
    return np.array([str(int(text)) if text.isdecimal() else text for text in distinct], object)[
        codes
    ]


def as_ids(values: object) -> pd.Categorical:
    """Apply `id_text` to a column, once for each distinct value."""
    if isinstance(values, pa.ChunkedArray):
        encoded = values.dictionary_encode().combine_chunks()
        codes, distinct = encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
        if not encoded.null_count and _are_tidy(encoded.dictionary):
            return pd.Categorical.from_codes(
                codes.copy(), pd.Index(distinct, dtype=object), validate=False
            )
    else:
        codes, distinct = pd.factorize(pd.Series(values))
        distinct = distinct.tolist()
    texts = [id_text(value) for value in distinct]
    if (codes < 0).any():
        texts.append("")  # A missing cell has the code -1, which takes the last text.
    merged, ids = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(
        merged.astype(np.int32).take(codes), pd.Index(ids, dtype=object), validate=False
    )


def _are_tidy(texts: pa.Array) -> bool:
    """Whether `id_text` would leave every one as it is."""
    if texts.type != pa.string() or texts.null_count:
        return False
    is_tidy = pc.and_(pc.ascii_is_printable(texts), pc.equal(pc.ascii_trim(texts, " "), texts))
    return bool(pc.all(is_tidy).as_py())


def as_texts(values: object) -> np.ndarray:
    """`as_ids` as an array of ``str``."""
    return np.asarray(as_ids(values), dtype=object)


def stem(name: str) -> str:
    """An ID without any folders and file extension."""
    return without_extension(name).rpartition("/")[2]


def without_extension(name: str) -> str:
    """An ID without any file extension, and with ``/`` between its folders."""
    return re.sub(r"(?<=[^/])\.[^\W\d_]\w{0,4}$", "", name.replace("\\", "/"))


def rows_by_id(known: Collection[str], sought: Collection[str]) -> np.ndarray:
    """The place of each ``sought`` ID among the ``known`` ones, if those are distinct, or −1.

    One file may give an extension or folders that the other lacks, where that mixes up no IDs.
    """
    index = pd.Index(known, dtype=object)
    rows = (
        index.get_indexer(pd.Index(sought, dtype=object))
        if index.is_unique
        else np.full(len(sought), -1)
    )
    for spelling in (without_extension, stem) if (rows < 0).any() else ():
        short, wanted = (pd.Index(map(spelling, ids), dtype=object) for ids in (known, sought))
        if short.is_unique and wanted.nunique() == len(set(sought)):
            rows = max(rows, short.get_indexer(wanted), key=lambda rows: np.sum(rows >= 0))
    return rows
