"""What the text in a table's cells means: a column's name, an ID or a number."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from biocap_core.errors import InputError

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"})

_NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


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


def as_ids(values: object) -> pd.Categorical:
    """Apply `id_text` to a column, once for each distinct value."""
    codes, distinct = pd.factorize(pd.Series(values))
    texts = [id_text(value) for value in distinct.tolist()] + [""] * bool((codes < 0).any())
    merged, ids = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(ids, dtype=object), validate=False)


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    text = _tidy(cell)
    return text not in MISSING and any(_value(text, mark) is not None for mark in ".,")


def is_missing(cell: str) -> bool:
    """Whether a cell of a column of numbers is empty, or says that it is."""
    return _tidy(cell) in MISSING


def as_numbers(cells: np.ndarray, separator: str, where: Callable[[int, int], str]) -> np.ndarray:
    """Turn ``cells[row, column]`` into float64, with NaN for `MISSING`.

    One decimal mark holds for all cells, and is taken from those that allow only one, such as
    ``0,5`` or ``1,234.5``. If none does, ``1,234`` is refused, except that it is a decimal
    between semicolons, where ``1.234`` is refused. ``where(row, column)`` names a cell.
    """
    codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    texts = [_tidy(str(cell)) for cell in distinct]

    def refuse(index: int, why: str) -> InputError:
        row, column = divmod(int(np.argmax(codes == index)), cells.shape[1])
        return InputError(f"{where(row, column)}: {str(distinct[index])[:40]!r} {why}")

    usual = "," if separator == ";" else "."
    telling = (text for text in texts if (_value(text, ".") is None) != (_value(text, ",") is None))
    example = next(telling, None)
    mark = usual if example is None else "," if _value(example, ".") is None else "."
    other = "." if mark == "," else ","
    values = [_value(text, mark) for text in texts]
    if None in values:
        index = values.index(None)
        if _value(texts[index], other) is not None:
            raise refuse(index, f"and {example!r} have different decimal marks; use one")
        raise refuse(index, "is not a number; correct it, or empty the cell if it has no value")
    if example is None:
        for index, text in enumerate(texts):
            if other in text:
                raise refuse(
                    index,
                    f"is ambiguous: {other!r} may mark decimals or thousands; "
                    "save the numbers without thousands separators, or with more decimals",
                )
    return np.array(values, dtype=float)[codes].reshape(cells.shape)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")


def _value(text: str, mark: str) -> float | None:
    if text in MISSING:
        return np.nan
    if _NUMBER[mark].fullmatch(text) or text.lstrip("+-") in ("inf", "infinity"):
        try:
            return float(text.translate(_TO_PLAIN[mark]))
        except ValueError:
            return None
    return None
