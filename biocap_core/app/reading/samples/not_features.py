"""Columns and rows of a table of embeddings that hold numbers, but no features or samples."""

import glob
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples, with_ids
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.junk_labels import SUMMARIES
from biocap_core.app.reading.names import CIRCUMSTANCES, FEATURE_NAMES, joined, words
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.capacity.screening import constant_within_people, counts_rows
from biocap_core.data import first_seen_codes
from biocap_core.errors import InputError

# A time or a duration can be a feature, as in keystrokes. These cannot.
_NEVER_FEATURES = joined("age sex gender camera cam sensor device split quality year", "- id")
_PERSONAL_WORDS = joined("age sex gender birth")
_NUMBERED = re.compile(r"(.+?)(?<!\d)\d+\W*")
# Shorter series, such as 13 cepstral coefficients and their deltas, are parts of one vector.
_SHORTEST_EMBEDDING = 16
_TIMES = joined("time elapsed latency duration ms sec secs seconds")


def summary_rows(
    source: str, people: np.ndarray, features: np.ndarray, notes: list[str]
) -> np.ndarray:
    """A mask of the rows that add up others."""
    named = [label for label in dict.fromkeys(people) if SUMMARIES.intersection(words(label)[-1:])]
    is_summary = np.zeros(len(people), dtype=bool)
    for label in dict.fromkeys([*named, people[-1]]):
        rows = np.flatnonzero(people == label)
        starts = np.append(0, rows[:-1] + 1)
        if all(
            _sums_up(features[row], features[start:row])
            for start, row in zip(starts, rows, strict=True)
        ):
            is_summary[rows] = True
            notes.append(
                with_ids(f"{source}: a row that sums up those above it was left out.", repr(label))
            )
    return is_summary


def _sums_up(row: np.ndarray, above: np.ndarray) -> bool:
    if len(above) < 4 or len(row) < 2:
        return False
    rounding = 0.02 * above.std(axis=0)
    return any(
        np.all(np.abs(row - total) <= rounding) for total in (above.sum(0), above.mean(0))
    ) and bool(rounding.any())


def feature_columns(
    source: str,
    columns: Sequence[Field],
    features: np.ndarray,
    people: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """A mask without row numbers. A column that is plainly of another kind is refused."""
    names = [column.name or str(column.place + 1) for column in columns]
    keep = ~counts_rows(features)
    if not keep.any():
        return ~keep
    if not keep.all():
        dropped = examples(np.array(names)[~keep])
        notes.append(f"{source}: column {dropped} numbers the rows, and was not used as a feature.")
    # Such as a sampling rate. It would be an offset, which changes every cosine.
    is_setting = keep & (np.ptp(features, axis=0) == 0) & _outside_the_embedding(names, keep)
    keep &= ~is_setting
    _refuse_several_series(source, np.array(names)[keep].tolist(), features[:, keep])
    suspects = _suspect_columns(names, features, people, keep)
    if suspects:
        findings = ", and ".join(
            f"column {name!r} {why}" for name, why in list(suspects.items())[:3]
        )
        odd = (column for column, name in zip(columns, names, strict=True) if name in suspects)
        remedy = " ".join(column_option("ignore", column.option_name) for column in odd)
        raise InputError(
            f"{source}: {findings}, and would distort the answer if it is no feature; pass "
            f"{remedy} to leave it out, or "
            f"{column_option('features', '*')} to use every column of numbers"
        )
    return keep


def _refuse_several_series(source: str, names: list[str], features: np.ndarray) -> None:
    """Stop at two long numbered series: two embeddings, or one and its mask or its logits."""
    stems = Counter(match[1] for match in map(_NUMBERED.fullmatch, names) if match)
    series = [stem for stem, count in stems.items() if count >= _SHORTEST_EMBEDDING]
    if len(series) < 2 or set(map(name_key, series)) <= set("xyz"):  # Those are landmarks.
        return
    series.sort(key=lambda stem: (name_key(stem) not in FEATURE_NAMES, -stems[stem], stem))
    wildcards = [glob.escape(stem) + "[0-9]*" for stem in series]
    ways = " or ".join(column_option("features", wildcard) for wildcard in wildcards[:6])
    ways = f"pass {ways}; for all as one vector, {column_option('features', '*')}"
    if len(series) == 2 and stems[series[0]] == stems[series[1]] and not (features % 1).any():
        masked = map(column_option, ("features", "mask"), wildcards)
        ways = f"if the second marks the valid bits, pass {' '.join(masked)}; otherwise {ways}"
    sizes = " and ".join(f"{stem}… ({stems[stem]:,})" for stem in series[:6])
    raise InputError(f"{source}: has several series of numbers, {sizes}; {ways}")


def _suspect_columns(
    names: Sequence[str],
    features: np.ndarray,
    people: np.ndarray,
    keep: np.ndarray,
) -> dict[str, str]:
    """The kept columns that look like labels or metadata, by name, each with the reason."""
    is_fixed, names_person = constant_within_people(features, first_seen_codes(people))
    varies = np.ptp(features, axis=0) > 0
    is_whole = ~(features % 1).any(axis=0)
    is_lone_integer = is_whole & (is_whole[keep & varies].sum() <= 0.3 * np.sum(keep & varies))
    is_numbered = np.array([bool(re.search(r"\d+\W*$", name)) for name in names])
    is_embedding = is_numbered[keep].sum() >= max(3, 0.6 * keep.sum())
    is_stray = _outside_the_embedding(names, keep)
    suspects = {}
    for place in np.flatnonzero(keep & varies).tolist():
        name = names[place]
        is_named_differently = is_embedding and not is_numbered[place]
        metadata_words = _PERSONAL_WORDS | (
            CIRCUMSTANCES - _TIMES if is_named_differently else set()
        )
        if names_person[place] or (
            is_fixed[place] and (is_lone_integer[place] or is_named_differently)
        ):
            suspects[name] = "never varies within a person"
        elif is_lone_integer[place] and (
            is_named_differently or (name.isdigit() and features[:, place].max() > 1)
        ):
            suspects[name] = "holds whole numbers, unlike the rest"
        elif is_lone_integer[place] and _counts_within_people(features[:, place], people):
            suspects[name] = "numbers each person's samples"
        elif name_key(name) in _NEVER_FEATURES or metadata_words.intersection(words(name)):
            suspects[name] = "is not named like a feature"
        elif is_stray[place]:
            suspects[name] = "is not named like the rest"
        elif is_named_differently:
            suspects[name] = "is not numbered like the rest"
    return suspects


def _counts_within_people(values: np.ndarray, people: np.ndarray) -> bool:
    """Whether nearly everybody has 1, 2, 3… equally often, as their visits or attempts would be."""
    table = pd.DataFrame({"person": people, "number": values}).value_counts()
    by_person = table.reset_index(name="times").groupby("person")
    first, last, numbers = by_person.number.min(), by_person.number.max(), by_person.size()
    is_run = (first == first.min()) & (last - first + 1 == numbers) & (numbers > 1)
    is_counted = (is_run & (by_person.times.nunique() == 1))[by_person.times.sum() > 1]
    return bool(len(is_counted) >= 8 and is_counted.mean() >= 0.9)


def _outside_the_embedding(names: Sequence[str], keep: np.ndarray) -> np.ndarray:
    """A mask of the columns beside one numbered series that is most of them, or named as one."""
    series = np.array([re.sub(r"\d+\W*$", "#", name) for name in names])
    for stem, count in Counter(series[keep].tolist()).most_common():
        is_named = name_key(stem) in FEATURE_NAMES - {"x"}
        if stem.endswith("#") and count >= 4 and (is_named or count >= 0.6 * keep.sum()):
            return series != stem
    return np.zeros(len(names), bool)
