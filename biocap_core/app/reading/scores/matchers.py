"""Which of a long table's other columns are matchers, and which could change the answer."""

import re
from collections.abc import Sequence

import numpy as np

from biocap_core.app.messages import examples, option_text
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.vocabulary import LABEL
from biocap_core.data import Kind
from biocap_core.errors import InputError

_ABOUT_A_SAMPLE = re.compile(r"(probe|query|gallery|bio.?ref|num|n)[\W_]", re.IGNORECASE)
_NO_MATCHER_NAMES = names.DECISION_NAMES | names.BOOKKEEPING_NAMES


def is_named_as_distance(name: str) -> bool:
    """Whether lower is better, by the name of a column or array."""
    return "distance" in name_key(name) or name_key(name) in ("dist", "dists", "distmat")


def matcher_kinds(roles: Roles, samples: Sequence[np.ndarray], labelled: bool) -> dict[Field, Kind]:
    """Give the roles ``score`` and ``rank``, and return the kind of each matcher.

    ``samples`` number the probe and the gallery entry of each row, if the table names them.
    Unless they are ``labelled``, the rows may be so few that a matcher has one value, or none.
    """
    table = roles.table
    if "rank" not in roles:
        roles.give("rank", filter(_is_rank, roles.free))
    if "score" not in roles:
        roles.give("score", _unnamed_matchers(roles, samples, labelled))
    elif "score" not in roles.stated and samples and _counts_places(roles, samples[0]):
        roles.places["rank"] = roles.places.pop("score")
    if "score" in roles:
        return {
            column: "distances" if is_named_as_distance(column.name) else "scores"
            for column in roles.all("score")
        }
    if "rank" not in roles:
        raise InputError(
            f"{table.name}: has no column of scores or ranks among {list(table.header[:12])}; name "
            "one `score`, or pass --column score=NAME"
        )
    return dict.fromkeys(roles.all("rank"), "ranks")


def _is_rank(column: Field) -> bool:
    """Whether it is named as ``rank``, ``face_rank`` or ``rank_face`` are, and not ``RankOne``."""
    if column.key in names.RANK_NAMES:
        return column.is_numeric
    is_named = column.key.endswith(("rank", "ranks")) or re.match(r"(?i)rank[\W_]", column.name)
    # Tied candidates may share half a rank.
    return (
        bool(is_named)
        and column.is_numeric
        and all(not re.search(r"[.,](?!5?0*$)", cell) for cell in column.examples)
    )


def _is_named_as_score(column: Field) -> bool:
    is_worded = any(word in column.key for word in names.VALUE_NAMES)
    return column.key in names.VALUE_NAMES or (is_worded and column.is_numeric)


def _is_circumstance(column: Field) -> bool:
    last_word = names.words(column.name)[-1:]
    is_about_the_run = len(column.key) > 1 and not names.RUN_WORDS.isdisjoint(last_word)
    return is_about_the_run or bool(_ABOUT_A_SAMPLE.match(column.name))


def _unnamed_matchers(roles: Roles, samples: Sequence[np.ndarray], labelled: bool) -> list[Field]:
    """The columns of numbers that are no labels, counters, or facts about a sample or a run."""
    has_header = any(roles.table.header)

    def could_be_matcher(column: Field) -> bool:
        is_filled = column.is_numeric and (column.is_filled or not labelled)
        is_other = has_header and column.key in _NO_MATCHER_NAMES
        is_other = is_other or (column.key in names.MATED_NAMES and not column.is_filled)
        return bool(is_filled) and not is_other and "rank" not in roles.stated

    def is_varied(column: Field) -> bool:
        return not contents.both_flags(column) and not (labelled and contents.constant(column))

    def varies_by_pair(column: Field) -> bool:
        values = roles.table.numbers([column])[:, 0]
        return not _is_counter(values) and not any(_follows(values, side) for side in samples)

    def is_about_pairs(column: Field) -> bool:
        return _is_named_as_score(column) or not _is_circumstance(column)

    numeric = [
        column for column in roles.free if _is_named_as_score(column) or could_be_matcher(column)
    ]
    # scikit-learn's users call their scores y_pred.
    predictions = (column for column in roles.free if column.key in names.DECISION_NAMES)
    numeric = numeric or list(filter(contents.fractions, predictions))
    # A test that every column fails says nothing, unless the ranks will do.
    for test in (
        (is_about_pairs, is_varied, varies_by_pair) if numeric[1:] or "rank" in roles else ()
    ):
        passed = [column for column in numeric if column.key in names.VALUE_NAMES or test(column)]
        numeric = passed if passed or "rank" in roles else numeric
    return _beside_a_score(roles, numeric)


def _beside_a_score(roles: Roles, numeric: list[Field]) -> list[Field]:
    """Where one column is called ``score``, only those named alike; another stops the run."""
    named = list(filter(_is_named_as_score, numeric))
    if not any(column.key in names.VALUE_NAMES for column in named):
        return numeric
    # A few whole numbers are a count or a code.
    others = [
        column
        for column in numeric
        if column not in named and (column.has_fractions or not column.words)
    ]
    if others:
        options = " ".join(column_option("score", column.option_name) for column in named + others)
        stray = min(others, key=lambda column: column.key)
        raise roles.stop_at(stray, "could be one more matcher", f"if it is, pass {options}")
    return named


def refuse_leftovers(roles: Roles) -> None:
    """Stop at a second truth that differs from the first, and at a split into several studies."""
    label = roles.get("mated")
    for column in sorted(roles.free, key=lambda column: column.key):
        if column.key in names.SPLIT_NAMES and len(column.words) > 1:
            raise roles.stop_at(
                column,
                f"splits the rows into {examples(sorted(column.words))}, which would count as one",
                f"for the rates of each as well, pass {option_text('group', column.name)}",
            )
        if label is None or "mated" in roles.stated or column.key in names.MATCH_NAMES:
            continue
        is_label = column.key not in names.DECISION_NAMES and any(
            rule.fits(column) for rule in LABEL
        )
        if is_label and np.any(contents.read_flags(column) == 1 - contents.read_flags(label)):
            options = " or ".join(column_option("mated", c.option_name) for c in (label, column))
            raise InputError(
                f"{roles.table.name}: {label.title} and {column.title} differ on which pairs are "
                f"mated; pass {options}"
            )


def _counts_places(roles: Roles, probes: np.ndarray) -> bool:
    """Whether every probe's rows read 1, 2, 3…, as in MS MARCO's runs, which have no header."""
    if "rank" in roles or roles["score"].has_fractions:
        return False
    values = roles.table.numbers([roles["score"]])[:, 0]
    order = np.lexsort((values, probes))
    values, probes = values[order], probes[order]
    starts = np.flatnonzero(np.diff(probes, prepend=-1))
    places = np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))
    return len(starts) > 2 and places.max() > 1 and np.array_equal(values, places + 1)


def _is_counter(values: np.ndarray) -> bool:
    if len(values) <= 4 or not np.isfinite(values).all() or np.ptp(values) != len(values) - 1:
        return False
    return bool((np.diff(np.sort(values)) == 1).all())


def _follows(values: np.ndarray, samples: np.ndarray) -> bool:
    """Whether a column has one value for each sample, as a quality or an age does."""
    of_sample = np.empty(int(samples.max()) + 1)
    if len(values) < 2 * len(of_sample):
        return False
    # The first rows are nearly always enough to show that it has not.
    for rows in (slice(2 * len(of_sample)), slice(None)):
        of_sample[samples[rows]] = values[rows]
        if not np.array_equal(of_sample[samples[rows]], values[rows], equal_nan=True):
            return False
    return not np.isnan(values).all()
