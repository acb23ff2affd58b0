"""A score table with a row for each comparison."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents
from biocap_core.app.reading.attacks import without_attacks
from biocap_core.app.reading.comparisons import Comparisons, Sides
from biocap_core.app.reading.junk_labels import placeholders
from biocap_core.app.reading.leftovers import (
    refuse_counts,
    refuse_failures_as_scores,
    refuse_matchers_apart,
    refuse_mixed_traits,
    refuse_stacked_matchers,
)
from biocap_core.app.reading.names import CANDIDATE_NAMES
from biocap_core.app.reading.request import NO_CODE, Request
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.scores.long_roles import UNORDERED, lacking_sides
from biocap_core.app.reading.scores.matchers import matcher_kinds, refuse_leftovers
from biocap_core.app.reading.scores.repeats import repeated_pairs
from biocap_core.app.reading.scores.row_order import row_ids
from biocap_core.app.reading.tables.numbers import is_missing
from biocap_core.app.reading.vocabulary import MATCHER
from biocap_core.errors import InputError

_PADDING = "-1"


def long_comparisons(roles: Roles, request: Request) -> list[Comparisons]:
    """Each matcher in the table."""
    roles = _with_counts_spread(without_attacks(roles, request), request)
    roles.follow([MATCHER])
    if request.labelled:
        refuse_matchers_apart(roles)
        refuse_mixed_traits(roles)
    if "matcher" not in roles:
        return _matchers(roles, request)
    matchers = []
    for name in sorted(roles["matcher"].labels.categories):
        rows = roles.table.take(np.asarray(roles["matcher"].labels == name))
        of_rows = _matchers(replace(roles, table=rows, places=deepcopy(roles.places)), request)
        matchers += [
            replace(matcher, column=" ".join(filter(None, (name, matcher.column))))
            for matcher in of_rows
        ]
    return matchers


def _with_counts_spread(roles: Roles, request: Request) -> Roles:
    """A row for each trial, where each stands for several, as in a histogram."""
    if "count" not in roles:
        return roles
    table = roles.table
    counts = table.numbers([roles["count"]])[:, 0]
    table.refuse_rows(~((counts >= 0) & (counts == counts.round())), "the count is no whole number")
    request.limits.check_cells(int(min(counts.sum(), 1e18)) * table.width, table.name)
    return replace(roles, table=table.take(counts.astype(int)))


def _matchers(roles: Roles, request: Request) -> list[Comparisons]:
    table, lacking = roles.table, lacking_sides(roles)
    if len(lacking) == 1:
        raise InputError(f"{table.name}: name both sides, with --column probe=… and gallery=…")
    sides: Sides = "by position" if roles.layout else "named"
    sides = "unknown" if roles.layout == UNORDERED else sides
    if request.transpose and sides != "named" and not lacking:
        _put_gallery_first(roles)
        sides = "named"
    ids = [] if lacking else [_ids(side, roles, request) for side in SIDES]
    if request.labelled and "count" not in roles:
        refuse_counts(roles)
    kinds = matcher_kinds(roles, [column.codes for column in ids], request.labelled)
    if request.labelled:
        refuse_leftovers(roles)
    values = table.numbers(list(kinds))
    if "matcher" not in roles:
        has_entries = "probe" in roles and "gallery" not in roles  # A person may have several.
        refuse_stacked_matchers(roles, request.trials or request.one_kind or has_entries)
    is_alone = len(kinds) == 1 or "matcher" in roles
    scores = {"" if is_alone else column.name: values[:, at] for at, column in enumerate(kinds)}
    if "score" in roles and NO_CODE not in request.failure_codes():
        refuse_failures_as_scores(roles, scores, request.failure_codes())
    keep = None
    if ids:
        shared, keep = _pairs(roles, *ids, values=values, request=request)
    elif "trial" in roles and not request.one_kind:
        shared = Comparisons.of_named_trials(table.name, roles["trial"].texts, values)
    else:
        shared = Comparisons.of_list(table.name, values)
    numbers = None if ids or request.one_kind else row_ids(roles)
    shared = _with_facts_of_rows(replace(shared, sides=sides, row_ids=numbers), roles, keep)
    request.account_for(roles, "a row for each comparison")
    return [
        replace(
            shared,
            values=shared.values[:, place],
            kind=kind,
            heading=column.option_name,
            column=(column.name or f"column {column.place + 1}") if len(kinds) > 1 else None,
        )
        for place, (column, kind) in enumerate(kinds.items())
    ]


def _put_gallery_first(roles: Roles) -> None:
    """--transpose. It leaves a layout that has the gallery first as it is, except for bob's."""
    places = roles.places
    has_subjects = "probe_subject" in roles or "gallery_subject" in roles
    if has_subjects or roles.layout == UNORDERED or places["probe"] < places["gallery"]:
        other = dict(zip(SIDES, SIDES[::-1], strict=True))
        parts = ((role.partition("_"), at) for role, at in places.items())
        roles.places = {other.get(side, side) + mark + rest: at for (side, mark, rest), at in parts}


def _with_facts_of_rows(shared: Comparisons, roles: Roles, keep: np.ndarray | None) -> Comparisons:
    """The rows to ``keep``, with their labels, groups and folds, and what the columns tell."""
    gallery = [*roles.all("gallery"), *roles.all("gallery_subject")]
    shared = replace(
        shared,
        groups=roles.texts("group"),
        folds=roles.texts("fold"),
        is_ranked="rank" in roles or any(column.key in CANDIDATE_NAMES for column in gallery),
    )
    if "mated" in roles:
        label = roles["mated"]
        shared = replace(
            shared,
            mated=contents.read_flags(label),
            label_name=label.option_name,
            label_is_stated="mated" in roles.stated,
        )
    is_pair = roles.places.keys() & {*SIDES, "probe_subject", "gallery_subject", "rank"} == set(
        SIDES
    )
    if is_pair and not any(roles.table.header):
        shared = replace(shared, first_column=min(SIDES, key=roles.places.__getitem__))
    rows = slice(None) if keep is None or keep.all() else keep
    flags = filter(contents.both_flags, roles.free)
    other_flags = {column.option_name: contents.read_flags(column)[rows] for column in flags}
    shared = shared if isinstance(rows, slice) else shared.of_values(rows)
    return replace(shared, other_flags=other_flags)


def _pairs(
    roles: Roles, *ids: pd.Categorical, values: np.ndarray, request: Request
) -> tuple[Comparisons, np.ndarray]:
    """The table's two sides with all its rows, and which of those rows to keep."""
    table, (probe, entry) = roles.table, ids
    table.refuse_rows(
        np.asarray(probe == ""),
        "the probe's ID is empty; write it in every row (from pandas to Excel, merge_cells=False)",
    )
    # A search that returned nobody may be written as a row with its probe alone.
    is_assigned = _is_assigned(roles, request)
    empty = np.asarray(entry == "") & is_assigned
    if empty.any():
        table.refuse_rows(empty & ~np.isnan(values).all(axis=1), "the gallery ID is empty")
    is_entry = ~_is_padding(probe, entry, roles, request)
    if not is_assigned.all():
        is_entry &= np.bincount(entry.codes, is_assigned, len(is_entry)) > 0
    keep = is_assigned if is_entry.all() else is_assigned & is_entry[entry.codes]
    if not keep.any():
        raise InputError(f"{table.name}: lists no gallery entry for any probe")
    repeats_pairs = request.trials
    if not request.trials and not request.one_kind:
        is_copy, repeats_pairs = repeated_pairs(roles, probe, entry, values, keep, request)
        keep = keep & ~is_copy
    probes, entries = (
        Roster(
            np.asarray(column.categories, dtype=object),
            _fact(roles, column, f"{side}_subject", keep),
            _fact(roles, column, f"{side}_setting", keep),
        )
        for side, column in zip(SIDES, ids, strict=True)
    )
    if entries.people is not None:
        table.refuse_rows((is_entry & (entries.people == ""))[entry.codes], "has no subject")
    columns = entry.codes if is_entry.all() else (np.cumsum(is_entry) - 1)[entry.codes]
    cells = probe.codes.astype(np.intp), columns.astype(np.intp)
    entries = entries.take(is_entry)
    pairs = Comparisons(
        table.name,
        probes,
        entries,
        values,
        cells=cells,
        repeats_pairs=repeats_pairs,
    )
    return pairs, keep


def _is_assigned(roles: Roles, request: Request) -> np.ndarray:
    """Which rows hold a candidate, where a column marks those that only fill a list up."""
    if "assigned" not in roles:
        return np.ones(roles.table.height, dtype=bool)
    flags = contents.read_flags(roles["assigned"])
    request.notes.append(
        f"{roles.table.name}: by column {roles['assigned'].title}, {np.sum(flags == 0):,} rows "
        "hold no candidate."
    )
    return flags != 0


def _ids(side: str, roles: Roles, request: Request) -> pd.Categorical:
    """Each row's sample. Where every person has a sample 1, it takes the subject to tell them."""
    if side not in roles or f"{side}_subject" not in roles:
        return roles[side if side in roles else f"{side}_subject"].ids
    ids, subjects = roles[side].ids, roles[f"{side}_subject"].ids
    if len(ids.categories) > 1000:
        return ids
    codes, pairs = pd.factorize(subjects.codes.astype(np.int64) * len(ids.categories) + ids.codes)
    if len(pairs) < 2 * len(ids.categories) or "" in ids.categories:
        return ids
    note = f"{roles.table.name}: its {side} IDs are only distinct within each subject."
    request.notes.append(note)
    person, sample = np.divmod(pairs, len(ids.categories))
    return pd.Categorical.from_codes(
        codes, subjects.categories[person] + "/" + ids.categories[sample]
    )


def _is_padding(
    probe: pd.Categorical, entry: pd.Categorical, roles: Roles, request: Request
) -> np.ndarray:
    """Which of the gallery's IDs only fill up short lists."""
    ids = np.asarray(entry.categories, dtype=object)
    is_padding = ids == ""
    if _PADDING in ids and _PADDING in placeholders(ids) and _PADDING not in probe.categories:
        request.ignored.among(None, ids[ids == _PADDING])
        request.notes.append(f"{roles.table.name}: the candidate {_PADDING} was taken as padding.")
        is_padding |= ids == _PADDING
    if not request.ignored.labels:
        return is_padding
    if ("gallery" in roles and "gallery_subject" in roles) or request.pattern or request.has_labels:
        # The label may mean a person of that name, so only an ID that can be no sample goes here.
        no_samples = [*placeholders(ids), *filter(is_missing, request.ignored.labels)]
        ids = np.where(pd.Index(ids).isin(no_samples), ids, "")
    return is_padding | request.ignored.among(None, ids)


def _fact(roles: Roles, ids: pd.Categorical, role: str, keep: np.ndarray) -> np.ndarray | None:
    """The subject or setting of each distinct ID, which all of its rows must agree on."""
    if role not in roles:
        return None
    table, facts = roles.table, roles[role].ids
    first = np.zeros(len(ids.categories), np.intp)
    first[ids.codes[::-1]] = facts.codes[::-1]
    differs = (first[ids.codes] != facts.codes) & keep
    if differs.any():
        row = int(np.argmax(differs))
        advice = "; if the columns are not bob's, name them by number, as in --column probe=1"
        raise InputError(
            f"{table.where(row)}: {ids[row]!r} has the {role.partition('_')[2]} {facts[row]!r} "
            f"here, and {facts.categories[first[ids.codes[row]]]!r} above"
            + ("" if any(table.header) else advice)
        )
    return np.asarray(facts.categories, dtype=object)[first]
