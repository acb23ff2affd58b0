"""Mated and non-mated scores that are kept apart: in two files, two arrays or two columns."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from biocap_core.app.messages import examples, option_text
from biocap_core.app.options.values import SPLIT_ROLES
from biocap_core.app.reading import contents
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.files import named_inputs, one_path
from biocap_core.app.reading.junk_labels import STATISTICS
from biocap_core.app.reading.names import VALUE_NAMES, kind_of_scores, words
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import Roles, Vocabulary, resolve
from biocap_core.app.reading.scores.matchers import is_named_as_distance
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.tables.numbers import is_missing
from biocap_core.errors import InputError

_SPLIT = Vocabulary(stated=(*SPLIT_ROLES, "score", "mated"), usual=())

#: For each matcher, the places of its mated and its non-mated scores among some names.
Pairs = dict[str, tuple[int, int]]


def paired_sources(
    sources: dict[str, Any], non_mated: Any, request: Request
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs, and the non-mated scores of each; by --non-mated, or by the inputs' names."""
    others = _stated_sources(list(sources), non_mated)
    if others and request.has_truth:
        raise InputError("--non-mated says which scores are mated; leave --truth out")
    if others or request.has_truth or not request.labelled:
        return sources, others
    names, given = list(sources), list(sources.values())
    pairs = pairs_by_name(names)
    if 2 * len(pairs) < len(names):
        return sources, {}
    return (
        {name or "scores": given[mated] for name, (mated, _) in pairs.items()},
        {name or "scores": given[other] for name, (_, other) in pairs.items()},
    )


def _stated_sources(names: list[str], non_mated: Any) -> dict[str, Any]:
    if isinstance(non_mated, list) and not non_mated:
        return {}
    if isinstance(non_mated, Mapping):
        others = {
            str(name): one_path(source) if isinstance(source, str | os.PathLike) else source
            for name, source in non_mated.items()
        }
    elif isinstance(non_mated, list) and isinstance(non_mated[0], str):
        others = named_inputs(non_mated)
        has_name = any(text.startswith(f"{name}=") for text in non_mated for name in others)
        has_name = has_name and not os.path.exists(non_mated[0])
        if len(names) == len(others) == 1 and not has_name:
            return {names[0]: others.popitem()[1]}
        # face_impostor.txt goes with the input face, or face_genuine.
        inputs = {_without_kind(name): name for name in names}
        others = {
            name if name in names else inputs.get(_without_kind(name), name): path
            for name, path in others.items()
        }
    else:
        others = {names[0]: non_mated} if len(names) == 1 else {"": non_mated}
    if set(others) != set(names):
        options = " ".join(option_text("non-mated", f"{name}=FILE") for name in names)
        raise InputError(
            f"--non-mated gives {examples(others, 12)}, and the inputs are {examples(names, 12)}; "
            f"give one for each, as in {options}"
        )
    return others


def _without_kind(name: str) -> str:
    kind = kind_of_scores(name)
    return kind[1] if kind else "_".join(words(name))


def pairs_by_name(names: Sequence[str], skipped: Iterable[int] = ()) -> Pairs:
    """The names that differ only as ``face_genuine`` and ``face_impostor`` do."""
    places: dict[tuple[bool, str], list[int]] = {}
    for place in sorted(set(range(len(names))).difference(skipped)):
        kind = kind_of_scores(names[place])
        if kind:
            places.setdefault(kind, []).append(place)
    return {
        name: (mated[0], places[False, name][0])
        for (is_mated, name), mated in places.items()
        if is_mated and len(mated) == len(places.get((False, name), ())) == 1
    }


def split_scores(table: Table, request: Request) -> list[Comparisons]:
    """The matchers of a table or archive with fields such as ``genuine`` and ``impostor``."""
    roles = resolve(table, replace(_SPLIT, by_number=("ignore", *SPLIT_ROLES)), request.columns)
    pairs = _stated_pairs(roles) or _usual_pairs(roles, request)
    if not pairs:
        return []
    table = table if table.is_archive else _without_summaries(roles, request)
    kinds = [[table.fields[place] for place in kind] for kind in zip(*pairs.values(), strict=True)]
    scores = [_scores_of_one_kind(table, fields, request) for fields in kinds]
    roles.places = {
        role: [column.place for column in kind]
        for role, kind in zip(SPLIT_ROLES, kinds, strict=True)
    }
    request.account_for(roles, "mated and non-mated scores apart")
    matchers = []
    for name, column, *both in zip(pairs, kinds[0], *scores, strict=True):
        source = f"{table.name}, {column.title}" if len(pairs) > 1 else table.name
        is_distance = is_named_as_distance(name) or is_named_as_distance(column.name)
        matchers.append(
            replace(
                joined_kinds(*(Comparisons.of_list(source, values) for values in both)),
                kind="distances" if is_distance else "scores",
                column=(name or "scores") if len(pairs) > 1 else None,
            )
        )
    return matchers


def _without_summaries(roles: Roles, request: Request) -> Table:
    """The table without the rows that a spreadsheet computed, and that a word beside them names."""
    is_summary = np.zeros(roles.table.height, bool)
    for column in (column for column in roles.free if not column.is_typed):
        keys = column.labels.categories.map(name_key)
        is_named = keys.isin(STATISTICS) & (np.bincount(column.labels.codes) == 1)
        if not set(keys[is_named]) <= {"max", "min"}:  # Alone, those may be people.
            is_summary |= is_named[column.labels.codes]
    if not is_summary.any():
        return roles.table
    note = f"{roles.table.name}: rows that are named as a mean or the like were left out"
    request.notes.append(f"{note}: {is_summary.sum():,}.")
    return roles.table.take(~is_summary)


def _stated_pairs(roles: Roles) -> Pairs:
    """The pairs that --column names, in its order."""
    names = roles.table.header
    mated, others = (roles.places.get(role, []) for role in SPLIT_ROLES)
    if len(mated) != len(others) or set(mated) & set(others):
        raise InputError(
            f"{roles.table.name}: each --column mated_score=NAME needs a --column "
            f"non_mated_score=NAME of its own; the names are {examples(names, 12)}"
        )
    by_name = pairs_by_name(names, set(range(len(names))) - {*mated, *others}) if mated else {}
    if by_name and sorted(pair[0] for pair in by_name.values()) == sorted(mated):
        return by_name
    return {names[a] or f"column {a + 1}": (a, b) for a, b in zip(mated, others, strict=True)}


def _usual_pairs(roles: Roles, request: Request) -> Pairs:
    """The pairs by their names, unless other fields have scores: a person may be called Gen."""
    table = roles.table
    is_told = request.has_truth or request.one_kind or roles.stated - {"ignore"}
    if is_told or not request.labelled or table.width > 100:
        return {}
    pairs = pairs_by_name(table.header, roles.places.get("ignore", ()))
    used = [table.fields[place] for pair in pairs.values() for place in pair]
    others = [column for column in roles.free if column not in used]
    if table.is_archive:
        used = [table.fields[mated] for mated, _ in pairs.values()]
        has_other_scores = any(map(contents.matrix, others))
    else:
        has_other_scores = len(others) > 4 or any(
            column.has_fractions or column.key in VALUE_NAMES for column in others
        )
    are_scores = all(map(_could_be_scores, used))
    return pairs if are_scores and not has_other_scores else {}


def _could_be_scores(column: Field) -> bool:
    if contents.matrix(column):
        return not contents.is_mask(np.asarray(column.array))
    return contents.numbers(column) and not contents.flags(column)


def _scores_of_one_kind(table: Table, fields: list[Field], request: Request) -> list[np.ndarray]:
    """Each matcher's scores. In a table, blanks pad the shorter kind out."""
    if table.is_archive:
        arrays = [np.asarray(column.array).ravel() for column in fields]
        for column, array in zip(fields, arrays, strict=True):
            if array.dtype.kind not in "iuf" or not array.size:
                raise InputError(f"{table.name}: array {column.title} holds no scores")
        return arrays
    values = table.numbers(fields, short_rows=True)
    # A row is a trial if any matcher has a score there. A word of --failed is a failure.
    is_padding = np.isnan(values).all(axis=1)
    for column in fields if request.failed else ():
        is_blank = np.array([is_missing(cell) for cell in column.ids.categories])
        is_padding &= is_blank[column.ids.codes]
    if is_padding.all():
        raise InputError(f"{table.name}: column {fields[0].title} holds no scores")
    if is_padding.any():
        request.notes.append(
            f"{table.name}: {is_padding.sum():,} empty cells of column {fields[0].title} were "
            "taken as padding. Mark a failure with a code, and pass --failed."
        )
    return list(values[~is_padding].T)


def joined_inputs(
    read: Callable[[Any, Request], list[Comparisons]], parts: Sequence[Any], request: Request
) -> list[Comparisons]:
    """The matchers in two ``parts``, such as files: first the mated scores, and then the others."""
    mated, others = (read(part, replace(request, one_kind=True)) for part in parts)
    by_column = {matcher.column: matcher for matcher in others}
    sources = mated[0].source, others[0].source
    if {matcher.column for matcher in mated} != set(by_column):
        raise InputError(
            f"{' and '.join(sources)} hold different matchers; name those that both have with "
            "--column score=NAME"
        )
    for flag, matcher in ((1, mated[0]), (0, others[0])):
        if matcher.cells is None:
            raise InputError(
                f"{matcher.source}: is no list of scores; name its column of them with --column "
                "score=NAME, or by its number"
            )
        if matcher.mated is not None and (matcher.mated == 1 - flag).any():
            raise InputError(
                f"{matcher.source}: should hold {'' if flag else 'non-'}mated scores alone, but "
                f"its column {matcher.label_name} says otherwise; give the file alone, as an input"
            )
    request.notes.append(f"{sources[0]} holds mated scores, and {sources[1]} non-mated ones.")
    return [joined_kinds(matcher, by_column[matcher.column]) for matcher in mated]


def joined_kinds(mated: Comparisons, others: Comparisons) -> Comparisons:
    """One labelled list of trials. It has IDs only if both parts have."""
    values = np.concatenate([mated.values, others.values])
    joined = Comparisons.of_list(mated.source, values)
    if mated.has_ids and others.has_ids:
        probes, rows = mated.probes.united(others.probes)
        entries, columns = mated.entries.united(others.entries)
        cells = (
            np.append(mated.places[0], rows[others.places[0]]),
            np.append(mated.places[1], columns[others.places[1]]),
        )
        joined = Comparisons(mated.source, probes, entries, values, cells=cells)
    groups = [part.groups for part in (mated, others) if part.groups is not None]
    return replace(
        joined,
        kind=others.kind if mated.kind == "scores" else mated.kind,
        column=mated.column,
        mated=(np.arange(len(values)) < len(mated.values)).astype(float),
        label_name="mated",
        label_is_stated=True,
        is_trial_list=True,
        groups=np.concatenate(groups) if len(groups) == 2 else None,
    )
