"""The option --truth: each probe's mate, or a key that judges pairs as mated or not."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.reading import contents, names
from biocap_core.app.reading.attacks import attack_rows
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, IgnoredTrials, Truth, sides_of_trials
from biocap_core.app.reading.files import load_npy
from biocap_core.app.reading.headers import starts_with_header
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import FileReading, Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.scores.long_roles import side_facts
from biocap_core.app.reading.scores.matchers import refuse_leftovers
from biocap_core.app.reading.scores.row_order import row_ids
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.ids import plain_whole_numbers, stem
from biocap_core.app.reading.tables.lfw import lfw_pairs
from biocap_core.app.reading.vocabulary import (
    JUDGEMENT,
    MATE,
    PAIRED,
    TRUTH,
    TRUTH_HEADER_NAMES,
)
from biocap_core.data import check_mates
from biocap_core.errors import InputError

#: The roles that may hold the mates, by preference. All but the first name people.
_MATE_ROLES = ("gallery", "person", "gallery_subject", "probe_subject")


def read_truth(truth: Any, inputs: Iterable[Comparisons], request: Request) -> Truth:
    """The truth in a path, a DataFrame, a dict or Series by probe, or an array."""
    inputs = list(inputs)
    if isinstance(truth, Mapping | pd.Series) and all(matcher.has_ids for matcher in inputs):
        return Truth.of_mapping(dict(truth))
    if isinstance(truth, Path) and truth.suffix.lower() == ".npy":
        truth = load_npy(truth, request.limits)
    if not isinstance(truth, Path | pd.DataFrame):
        if all(matcher.has_ids for matcher in inputs):
            return _of_columns(np.asarray(truth), inputs)
        truth = pd.DataFrame({"label": np.ravel(truth)})
    table = request.table(truth, TRUTH_HEADER_NAMES, "truth")
    probes = set().union(*(matcher.probes.ids for matcher in inputs))
    entries = set().union(*(matcher.entries.ids for matcher in inputs))
    pairs = lfw_pairs(table, with_scores=False)
    if pairs is not None:
        request.readings.append(FileReading(table.name, "a key, in LFW's layout"))
        return _of_lfw(table.name, pairs, probes | entries)
    if _starts_with_a_pair(table, probes | entries, request):
        table = replace(table.headerless(), fault=None if table.width == 2 else table.fault)
    names_trials = all(matcher.is_trial_list for matcher in inputs)
    roles = _roles(table, names_trials, probes | entries, request)
    attacks = attack_rows(roles, request)
    numbers = row_ids(roles) if "mated" in roles and "trial" not in roles else None
    ignored = None
    if attacks is not None:
        every = _pairs(roles)
        ignored = IgnoredTrials(attacks, every and (every[0][attacks], every[1][attacks]))
        roles = replace(roles, table=table.take(~attacks))
    refuse_leftovers(roles)
    request.account_for(roles, "a key" if "mated" in roles else "the probes' mates")
    truth = _of_roles(roles)
    if entries.isdisjoint(truth.mates) and not entries.isdisjoint(plain_whole_numbers(truth.mates)):
        # pandas writes 7.0 for 7 in a column that has blanks, as that of the mates may.
        truth = replace(truth, mates=plain_whole_numbers(truth.mates))
    return replace(truth, ignored=ignored, row_ids=numbers)


def _starts_with_a_pair(table: Table, scored_ids: set[str], request: Request) -> bool:
    """Whether the first row is data. If nothing tells, the run stops."""
    known = request.columns.names | TRUTH_HEADER_NAMES
    if table.first_row is None or starts_with_header(table, known, scored_ids):
        return False
    is_value = (
        column.name in scored_ids or column.name in column.words or contents.flags(column)
        for column in table.fields
    )
    if any(is_value) or set(table.header) & set(request.ignored.labels):
        return True
    first = table.first_row
    if table.width == 2 and first[1] and not any(map(str.isdigit, "".join(first))):
        raise InputError(f"{table.name}: is {first} a header? Name the columns probe and mate")
    return table.width <= 2


def _roles(table: Table, names_trials: bool, scored_ids: set[str], request: Request) -> Roles:
    """The columns of the probe, its mate and any label. In two columns, `label` is the mate."""
    groups = [rule for rule in side_facts(request) if rule.role == "group"]
    roles = resolve(table, TRUTH.with_first(*groups), request.columns)
    if names_trials and table.width == 2 and contents.labels(table.fields[1]):
        return Roles(table, {"trial": [0], "mated": [1]})
    if table.width != 2 or not roles.places.keys() & {"probe", *_MATE_ROLES}:
        roles.follow(JUDGEMENT)
    if table.width == 1:
        roles.follow([Usual("mated", None, contents.flags)])
    if "mated" in roles and table.width == 2:
        roles.follow([Usual("trial", names.TRIAL_NAMES, contents.distinct)])
    if "trial" not in roles and not (table.width == 1 and "mated" in roles):
        _find_the_pair(roles, scored_ids)
    return roles


def _find_the_pair(roles: Roles, scored_ids: set[str]) -> None:
    """The probe and its mate: by their names, as the only columns left, or by the scores' IDs."""
    for rule in (*MATE, *PAIRED):
        if rule.role == "probe" or (_mate(roles) is None and rule.role in ("gallery", "person")):
            roles.follow([rule])
    lacking = ["probe"] * ("probe" not in roles) + ["gallery"] * (_mate(roles) is None)
    if "mated" not in roles:
        _refuse_unnamed_label(roles, len(lacking))
    free = roles.free
    if len(free) > len(lacking):  # A column with one value names nobody.
        free = [column for column in free if not contents.constant(column)]
    if len(free) > len(lacking) == 2 and "mated" in roles:  # The scores settle a key's sides.
        free = [column for column in free if column.ids.categories.isin(scored_ids).mean() > 0.5]
    if lacking and len(free) != len(lacking):
        raise InputError(
            f"{roles.table.name}: a truth file needs two columns, probe and mate; name them, as in "
            "--column probe=NAME --column gallery=NAME, and any label with --column mated=NAME"
        )
    for role, column in zip(lacking, free, strict=False):
        roles.give(role, [column])


def _mate(roles: Roles) -> Field | None:
    return next((roles[role] for role in _MATE_ROLES if role in roles), None)


def _refuse_unnamed_label(roles: Roles, lacking: int) -> None:
    """Stop at a spare column of few values, which may judge the pairs under another name."""
    if len(roles.free) <= lacking or ("probe" in roles and roles["probe"].is_unique):
        return
    for column in sorted(roles.free, key=lambda column: len(column.words)):
        if 2 <= len(column.words) <= min(5, roles.table.height / 2):
            name = column.option_name
            # The number of a column to ignore is one of the scores' file.
            otherwise = column_option("ignore", name) if column.name else "remove it"
            raise InputError(
                f"{roles.table.name}: column {column.title} may say which of its pairs are mated; "
                f"if so, pass {column_option('mated', name)}, and if all of them are, {otherwise}"
            )


def _pairs(roles: Roles) -> tuple[np.ndarray, np.ndarray] | None:
    if "trial" in roles:
        return sides_of_trials(roles["trial"].texts)
    mate = _mate(roles)
    return None if mate is None else (roles["probe"].texts, mate.texts)


def _of_roles(roles: Roles) -> Truth:
    table, pairs, is_mate = roles.table, _pairs(roles), None
    if "mated" in roles:
        is_graded = roles.layout == "TREC's" or roles["mated"].key == "score"
        flags = contents.read_flags(roles["mated"], is_graded)
        table.refuse_rows(np.isnan(flags), "does not say whether the pair is mated")
        is_mate = flags == 1
    if pairs is None:
        rows = Roster.numbered(table.height).ids
        return Truth(table.name, rows, rows, is_mate, has_ids=False)
    table.refuse_rows(pairs[0] == "", "the probe's ID is empty")
    return Truth(
        table.name,
        *pairs,
        is_mate,
        names_subjects=not roles.places.keys() & {"gallery", "trial"},
        is_kaldi=roles.layout in ("Kaldi's", "ASVspoof's"),
        folds=roles.texts("fold"),
        groups=roles.texts("group"),
    )


def with_sides_agreed(
    inputs: dict[str, Comparisons], key: Truth
) -> tuple[dict[str, Comparisons], Truth]:
    """Turn a key, or scores in the order of Kaldi's, so that both have the same probes."""
    if key.is_mate is None or not key.has_ids:
        return inputs, key
    probes = set().union(*(matcher.probes.ids for matcher in inputs.values()))
    entries = set().union(*(matcher.entries.ids for matcher in inputs.values()))
    first, second = set(key.probes), set(key.mates)
    fit = len(first & probes) + len(second & entries)
    turned_fit = len(second & probes) + len(first & entries)
    are_assumed = all(
        (matcher.sides, matcher.first_column) == ("by position", "probe")
        for matcher in inputs.values()
    )
    if key.is_kaldi and are_assumed and turned_fit >= fit:
        return {name: matcher.transposed() for name, matcher in inputs.items()}, key
    return inputs, replace(key, probes=key.mates, mates=key.probes) if turned_fit > fit else key


def without_ignored_trials(matcher: Comparisons, key: Truth) -> Comparisons:
    """The comparisons without those that --ignore took out of their key."""
    if key.ignored is None:
        return matcher
    table = matcher.as_table()
    rows, columns = table.places
    if table.has_ids and key.ignored.pairs is not None:
        pairs = pd.MultiIndex.from_arrays([table.probes.ids[rows], table.entries.ids[columns]])
        either_way = (pd.MultiIndex.from_arrays(key.ignored.pairs[::step]) for step in (1, -1))
        # The sides may be numbered alike, so only the order that fits better counts.
        keep = ~max(map(pairs.isin, either_way), key=np.count_nonzero)
    elif len(rows) == len(key.ignored.rows):
        keep = ~key.ignored.rows
    else:
        raise InputError(
            f"{table.source}: has {len(rows):,} scores for the {len(key.ignored.rows):,} trials of "
            f"{key.source}; without IDs in both they go by order, and must be as many"
        )
    if not keep.any():
        raise InputError(f"{table.source}: --ignore leaves nothing to compare")
    probes, entries = (
        np.bincount(places[keep], minlength=len(side)) > 0
        for places, side in ((rows, table.probes), (columns, table.entries))
    )
    return table.of_values(keep).of_samples(probes, entries)


def _of_columns(columns: np.ndarray, inputs: list[Comparisons]) -> Truth:
    is_bare = all(matcher.probes.is_numbered and matcher.entries.is_numbered for matcher in inputs)
    if not is_bare or columns.ndim != 1 or columns.dtype.kind not in "iu":
        raise InputError(
            "truth must be a path, a dict from probe to mate, or a DataFrame; only for arrays "
            "without IDs can it be the column of each row's mate"
        )
    rows = max(len(matcher.probes) for matcher in inputs)
    check_mates(columns, rows, max(len(matcher.entries) for matcher in inputs))
    return Truth.of_mapping({row: "" if at < 0 else at for row, at in enumerate(columns)})


def _of_lfw(source: str, pairs: pd.DataFrame, scored_ids: set[str]) -> Truth:
    """LFW's pairs, with IDs as the scores spell them: ``lfw/Ann_Lee/Ann_Lee_0001.jpg``."""
    spelling = {stem(sample): sample for sample in scored_ids}
    probes, mates = (
        np.array([spelling.get(sample, sample) for sample in pairs[side]], dtype=object)
        for side in ("probe", "gallery")
    )
    people = [*pairs.probe_subject, *pairs.gallery_subject]
    folds = pairs.fold.to_numpy() if "fold" in pairs else None
    person_of = dict(zip([*probes, *mates], people, strict=True))
    return Truth(
        source,
        probes,
        mates,
        pairs.label.to_numpy(bool),
        person_of=person_of,
        folds=folds,
    )
