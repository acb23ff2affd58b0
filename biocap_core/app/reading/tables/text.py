"""A table's file as UTF-8 text with ``\\n`` line ends."""

import codecs
from dataclasses import dataclass, field
from pathlib import Path

import chardet
import numpy as np

from biocap_core.errors import InputError


@dataclass
class CodePage:
    """The one encoding of all those files of a run that are not Unicode.

    Left to itself, detection could tip two files different ways, and turn one person into two.

    Attributes
    ----------
    given, detected
        By the user; or else in the first such file.
    guessed_for
        The files that were read in the detected encoding.
    """

    given: str | None = None
    detected: str | None = None
    guessed_for: set[str] = field(default_factory=set)


def not_text(path: Path) -> InputError:
    """The refusal of a binary file, which no encoding would mend."""
    return InputError(
        f"{path}: is not text; what can be read is CSV and other plain text and, each under its "
        "own suffix, .xlsx, Parquet (.parquet), .npy, .npz and .mat"
    )


def file_text(path: Path, data: bytes, code_page: CodePage) -> tuple[bytes, list[str]]:
    """The text in a file's ``data``, and any note on how it was decoded."""
    notes = []
    examined = 4096 if data.isascii() else len(data)
    name = chardet.detect(data, max_bytes=examined, compat_names=False)["encoding"]
    if name is None:
        raise not_text(path)
    if code_page.given and not name.startswith("utf"):
        name = code_page.given
    elif not name.startswith(("utf", "ascii")):
        name = code_page.detected = code_page.detected or name
        code_page.guessed_for.add(str(path))
        notes.append(f"{path} was read as {name}. If its names look wrong, pass its --encoding.")
    if name != "ascii":
        try:
            # Escaping the bytes that a wrong guess lacks keeps different IDs different.
            data = data.decode(name, "backslashreplace" if notes else "strict").encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{path}: cannot be read as {name}; pass its --encoding ({error})"
            ) from None
    if b"\0" in data:
        raise not_text(path)
    return _with_newlines(data).removeprefix(codecs.BOM_UTF8), notes


def _with_newlines(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # Dropping one byte is much quicker than replacing a pair.
    text = np.frombuffer(data, np.uint8)
    if (text.take(np.flatnonzero(text == ord("\r")) + 1, mode="clip") == ord("\n")).all():
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
