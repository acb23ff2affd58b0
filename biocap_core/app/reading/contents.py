"""The types of a column or array. Each is a test of the whole, which no order of rows changes."""

import re

import numpy as np

from biocap_core.app.reading import names
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.tables.numbers import is_missing, is_number

_NUMERIC_FLAG = re.compile(r"\+?(-?1|0)([.,]0*(e\+?0+)?)?")


def flag_of(cell: str) -> float | None:
    """1 or 0; NaN for an empty cell, and None for one that is no flag."""
    if is_missing(cell):
        return np.nan
    number = _NUMERIC_FLAG.fullmatch(cell)
    if number:
        return float(number[1] == "1")
    return names.VERDICTS.get(name_key(cell), names.YES_AND_NO.get(name_key(cell)))


def read_flags(field: Field, is_graded: bool = False) -> np.ndarray:
    """1 for a mated row, 0 for another, and NaN for any else.

    If it ``is_graded``, as relevance is, any whole number above 0 is mated.
    """
    cells = field.labels.categories
    is_graded = is_graded or field.key in names.GRADE_NAMES
    graded = (float(int(c) > 0) if c.lstrip("-").isdecimal() else flag_of(c) for c in cells)
    values = np.array(list(graded if is_graded else map(flag_of, cells)), dtype=float)
    is_negative = np.array([cell.startswith("-") for cell in cells])
    if not is_graded and (values[~is_negative] == 0).any():
        values[is_negative] = np.nan  # Beside 0 and 1, -1 is a pair that nobody judged.
    is_inverted = field.key in names.NON_MATED_NAMES and not verdicts(field)
    return (1 - values if is_inverted else values)[field.labels.codes]


def _keys(field: Field) -> set[str]:
    return set(map(name_key, field.words))


def anything(field: Field) -> bool:
    """Any column, or an array that is a row or a column."""
    return field.array is None or len(field.cells) > 0


def matrix(field: Field) -> bool:
    """An array of numbers with two axes or more."""
    return field.array is not None and field.array.ndim > 1 and field.array.dtype.kind in "biuf"


def is_mask(values: np.ndarray) -> bool:
    """Whether an array holds nothing but 0 and 1."""
    return bool(((values == 0) | (values == 1)).all())


def wide_matrix(field: Field) -> bool:
    """A `matrix` that is more than one row or column."""
    return matrix(field) and not len(field.cells)


def numbers(field: Field) -> bool:
    """Numbers."""
    return anything(field) and field.is_numeric


def fractions(field: Field) -> bool:
    """Numbers, of which some are not whole."""
    return anything(field) and field.has_fractions


def ids(field: Field) -> bool:
    """Text or whole numbers."""
    return anything(field) and not field.has_fractions


def whole(field: Field) -> bool:
    """Whole numbers."""
    return numbers(field) and not field.has_fractions


def text(field: Field) -> bool:
    """Text other than flags."""
    return anything(field) and not field.is_numeric and not flags(field)


def several_names(field: Field) -> bool:
    """`ids` of more than one value, and no flags."""
    return ids(field) and not constant(field) and not labels(field)


def several_words(field: Field) -> bool:
    """A few different texts."""
    return text(field) and len(field.words) > 1


def distinct(field: Field) -> bool:
    """`ids` that differ in every row."""
    return ids(field) and field.is_unique


def numbered(field: Field) -> bool:
    """`distinct` IDs, most with a digit, which first names and surnames lack."""
    with_digit = [any(map(str.isdigit, cell)) for cell in field.examples]
    return distinct(field) and 2 * sum(with_digit) > len(with_digit)


def varied(field: Field) -> bool:
    """More than one value, and no blank."""
    return len(field.labels.categories) > 1 and "" not in field.labels.categories


def constant(field: Field) -> bool:
    """One value."""
    return len(field.words) == 1


def flags(field: Field) -> bool:
    """Nothing but 1 and 0, yes and no, or the like."""
    return bool(field.words) and all(flag_of(word) is not None for word in field.words)


def both_flags(field: Field) -> bool:
    """`flags` of both kinds."""
    return {flag_of(word) for word in field.words} == {0, 1}


def verdicts(field: Field) -> bool:
    """Words such as ``target``, alone or, with both kinds, beside others such as ``spoof``."""
    said = {names.VERDICTS.get(key) for key in _keys(field)}
    return said in ({0}, {1}) or said >= {0, 1}


def labels(field: Field) -> bool:
    """`flags`, perhaps with a third kind of trial; or grades, if it is named so."""
    if field.key in names.GRADE_NAMES and whole(field):
        return True
    others = [word for word in field.words if flag_of(word) is None]
    has_both = {flag_of(word) for word in field.words} >= {0, 1}
    # Several further numbers are more likely people.
    return flags(field) or (has_both and sum(map(is_number, others)) <= 1)


def sure_labels(field: Field) -> bool:
    """What marks the mates even without a heading."""
    is_attack = (
        flag_of(word) is not None or name_key(word) in names.ATTACK_WORDS for word in field.words
    )
    return verdicts(field) or (labels(field) and not constant(field) and all(is_attack))


def places(field: Field) -> bool:
    """The places on a short list: 1, 2, 3…, each many times."""
    count = len(field.words)
    return 2 < count < len(field.cells) / 2 and field.words == set(map(str, range(1, count + 1)))


def grades(field: Field) -> bool:
    """Grades of relevance."""
    return bool(field.words) and field.words <= set("0123")


def attack_types(field: Field) -> bool:
    """Words such as ``bona fide`` and ``replay``."""
    keys = _keys(field)
    if keys & {"real", "live", "genuine"}:
        keys = keys.union(*map(names.words, field.words))
        return not keys.isdisjoint(names.ATTACK_WORDS | names.ARTEFACT_WORDS | {"bonafide"})
    are_known = keys <= names.ATTACK_WORDS | names.BONA_FIDE_WORDS
    return "bonafide" in keys or (are_known and bool(keys & names.ATTACK_WORDS))


def some_sides(field: Field) -> bool:
    """Any word for a side of a protocol, such as ``query`` or ``train``."""
    return not _keys(field).isdisjoint(names.SIDE_OF_WORD)


def both_sides(field: Field) -> bool:
    """Words for the gallery and for probes, or a sure word for either beside one other."""
    keys = _keys(field)
    sides = {names.SIDE_OF_WORD.get(key) if len(key) > 2 else None for key in keys}
    sure_words = names.PROTOCOL_WORDS | names.LOOSE_PROTOCOL_WORDS
    has_sure_word = len(keys - {"train"}) == 2 and not keys.isdisjoint(sure_words)
    # Among many other words, these would be people's names.
    has_both = sides >= {"gallery", "probe"} and (None not in sides or len(keys) <= 5)
    return has_sure_word or has_both


def traits(field: Field) -> bool:
    """Left and right, the numbers of a few positions, or anything under a name with "finger"."""
    sides = (re.match(r"(?i)(left|right|(l|r|od|os)$)", word) for word in field.words)
    is_numbered = whole(field) and "position" not in field.key and "side" not in field.key
    return len(field.words) > 1 and ("finger" in field.key or is_numbered or all(sides))


def sexes(field: Field) -> bool:
    """``m`` and ``f``, as in NIST's speaker evaluations."""
    return bool(field.words) and _keys(field) <= {"m", "f", "male", "female"}


def decisions(field: Field) -> bool:
    """``t`` and ``f``, as in NIST's speaker evaluations."""
    return bool(field.words) and _keys(field) <= {"t", "f", "true", "false"}
