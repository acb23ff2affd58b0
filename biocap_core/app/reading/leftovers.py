"""Columns without a role that would change the answer, each of which stops the run.

Each is told by how its values lie against the rows' IDs, labels or scores, so most need no name.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples, option_text
from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.numbers import Notation
from biocap_core.errors import InputError

_OF_A_COMPARISON = ("probe", "probe_subject", "gallery", "gallery_subject", "trial")
# Fewer rows than this to a value may balance by chance.
_ROWS_TO_SHOW_A_BALANCE = 20


def refuse_stacked_matchers(roles: Roles, may_repeat: bool) -> None:
    """Stop at a column under each of whose values the same comparisons come again.

    Only where pairs ``may_repeat``, as trials do, can the table be read without that column.
    """
    ids = [column for role in _OF_A_COMPARISON for column in roles.all(role)]
    for column in _kinds_of_row(roles):
        if _repeats_by(column, ids) if ids else _has_same_labels(column, roles.get("mated")):
            finding = (
                f"has the same {'pairs' if ids else 'numbers of trials'} for each of "
                f"{examples(sorted(column.words))}, which would count as one matcher"
            )
            way = f"if it names the matcher, pass {column_option('matcher', column.option_name)}"
            if may_repeat or not ids:
                raise roles.stop_at(column, finding, way)
            raise InputError(
                f"{roles.table.name}: {column.title} {finding}; {way}, or else give each sample "
                "its own ID"
            )


def refuse_counts(roles: Roles) -> None:
    """Stop at a column that may say how many trials each row of a list without IDs stands for."""
    has_ids = any(role in roles for role in _OF_A_COMPARISON)
    for column in () if has_ids else filter(contents.whole, roles.free):
        is_worded = not names.COUNT_WORDS.isdisjoint(names.words(column.name))
        is_named = column.key in names.COUNT_WORDS and not (column.is_unique and column.key == "n")
        if is_named or (is_worded and _is_histogram(roles, column)):
            option = column_option("count", column.option_name)
            raise roles.stop_at(column, "may count the trials of each row", f"if so, pass {option}")


def refuse_matchers_apart(roles: Roles) -> None:
    """Stop at a column such as ``system`` whose values share no comparison: it may be a device."""
    column = roles.get("matcher")
    if column is None or "matcher" in roles.stated or column.key in names.SURE_MATCHER_NAMES:
        return
    ids = [column for role in _OF_A_COMPARISON for column in roles.all(role)]
    if ids:
        are_apart = _distinct([*ids, column]) < 1.02 * _distinct(ids)
    else:
        are_apart = "mated" in roles and not _has_same_labels(column, roles["mated"])
    if are_apart:
        raise roles.stop_at(
            column,
            f"gives each of {examples(sorted(column.words))} comparisons of its own",
            f"if one matcher made them all, pass {option_text('group', column.name)}",
            f"if it names the matcher, {column_option('matcher', column.option_name)}",
        )


def refuse_mixed_traits(roles: Roles) -> None:
    """Stop at columns such as ``probe_eye``, by which some mates are a left and a right one."""
    subjects = [roles.get(f"{side}_subject") for side in SIDES]
    if subjects[0] is None or subjects[1] is None or "mated" in roles:
        return
    for trait in sorted(names.TRAITS):
        usual = [names.setting_names(side, trait) for side in SIDES]
        pair = [next((c for c in roles.free if c.key in keys), None) for keys in usual]
        if pair[0] is None or pair[1] is None or not contents.traits(pair[0]):
            continue
        if np.any((subjects[0].texts == subjects[1].texts) & (pair[0].texts != pair[1].texts)):
            joining = (
                column_option(f"{side}_subject", column.option_name)
                for side, *columns in zip(SIDES, subjects, pair, strict=True)
                for column in filter(None, columns)
            )
            raise roles.stop_at(
                pair[0],
                f"differs from {pair[1].title} in some comparisons that would count as mated",
                f"for each to be an identity, pass {' '.join(joining)}",
            )


def refuse_failures_as_scores(
    roles: Roles, scores: Mapping[str, np.ndarray], codes: Sequence[str]
) -> None:
    """Stop at a status whose rows all have one score, unless that is among the failure ``codes``.

    ``scores`` has each column's values, by the name that --failed would give its matcher.
    """
    declared = set(map(Notation().value, codes))
    for column in roles.free:
        if names.STATUS_WORDS.isdisjoint(names.words(column.name)) or column.has_fractions:
            continue
        for name, values in scores.items():
            by_status = pd.Series(values).groupby(column.labels, observed=True)
            spans = by_status.agg(["count", "min", "max"]).sort_index()
            is_fixed = spans["min"] == spans["max"]
            for status, (count, code, _) in spans[is_fixed].iterrows():
                if 1 < count < len(values) / 2 and code not in declared and not is_fixed.all():
                    option = option_text("failed", f"{name}={code:.17g}".removeprefix("="))
                    raise roles.stop_at(
                        column,
                        f"is {status!r} in {count:,.0f} rows, which all have the score {code:g}",
                        f"if those comparisons failed, pass {option}",
                    )


def refuse_mixed_samples(roles: Roles) -> None:
    """Stop at what would pool samples that cannot be compared: of two encoders, or of two eyes."""
    person = roles.get("person")
    for column in roles.free if person is not None else ():
        is_trait = column.key in names.TRAIT_NAMES and contents.traits(column)
        people = roles.all("person")
        is_alike = len(column.cells) == len(people[0].cells)
        if is_trait and is_alike and _distinct([*people, column]) > _distinct(people):
            options = (column_option("person", c.option_name) for c in (roles["person"], column))
            raise roles.stop_at(
                column,
                f"has {examples(sorted(column.words))}, which would count as one for each person",
                f"for each to be an identity, pass {' '.join(options)}",
            )
    # IDs that repeat so often were not taken for any.
    ids = roles.all("id") or [column for column in roles.free if column.key in names.SAMPLE_NAMES]
    ids = [*roles.all("person"), *ids] if ids else []
    for column in _kinds_of_row(roles):
        if column.key in names.SURE_MATCHER_NAMES or _repeats_by(column, ids):
            raise roles.stop_at(
                column,
                f"has {examples(sorted(column.words))}, whose samples would be compared with "
                "each other",
                "if those are encoders, give a file for each",
            )


def refuse_unread_sides(roles: Roles) -> None:
    """Stop at an array such as ``query_index`` or ``num_query``, which tells of a protocol."""
    for array in () if "side" in roles else roles.free:
        words = names.PROTOCOL_WORDS.union(("pairs", "trials") if array.shape else ())
        if not words.isdisjoint(names.words(array.name)):
            raise roles.stop_at(
                array,
                "may say which samples are to be compared",
                "for a protocol, add an array `split`, with 'gallery' or 'probe' for each sample, "
                "or save any pairs as a key",
            )


def _kinds_of_row(roles: Roles) -> Iterator[Field]:
    """The free columns of a few values that could name matchers. Most numbers count samples."""
    for column in sorted(roles.free, key=lambda column: column.key):
        words = names.words(column.name)
        if not words or names.SAMPLE_WORDS.intersection(words) or not contents.ids(column):
            continue
        if len(column.words) > 1 and (not column.is_numeric or names.VERSIONS.intersection(words)):
            yield column


def _repeats_by(column: Field, ids: Sequence[Field]) -> bool:
    """Whether most of the ``ids`` come again under each value of the ``column``."""
    if not ids or any(len(other.cells) != len(column.cells) for other in ids):
        return False
    return _distinct([*ids, column]) > 0.75 * len(column.words) * _distinct(ids)


def _has_same_labels(column: Field, label: Field | None) -> bool:
    """Whether each value has just as many mated rows as the others, and as many non-mated."""
    if label is None:
        return False
    counts = pd.crosstab(column.labels, label.labels).to_numpy()
    return bool((counts == counts[0]).all() and counts[0].sum() >= _ROWS_TO_SHOW_A_BALANCE)


def _is_histogram(roles: Roles, counts: Field) -> bool:
    """Whether no two rows have the same score and label, though many scores have both labels."""
    scores = [column for column in roles.free if column.is_numeric and column is not counts]
    scores = roles.all("score") or scores
    if "mated" not in roles or not scores:
        return False
    return _distinct([*scores, roles["mated"]]) == roles.table.height > 1.1 * _distinct(scores)


def _distinct(columns: Sequence[Field]) -> int:
    """How many different rows these columns have."""
    codes = np.zeros(len(columns[0].cells), np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(column.ids.categories) + column.ids.codes)[0]
    return int(codes.max()) + 1
