"""The person on each side of the scores, and leaving out those who are nobody."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import counted_examples, examples, option_text
from biocap_core.app.options.values import SIDES
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.junk_labels import DISTRACTORS, placeholders
from biocap_core.app.reading.labels import Labels
from biocap_core.app.reading.naming import rows_by_name, with_labels, with_pattern
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.errors import InputError

_MOST_IDS_LISTED = 20


def with_people(
    comparisons: Comparisons, labels: Mapping[str, Labels], request: Request
) -> Comparisons:
    """The comparisons with the person in each sample, and without those that --ignore names.

    ``labels`` is by side, or under ``""`` for both.
    """
    source = comparisons.source
    if labels:
        comparisons = _with_labels(comparisons, labels, request)
    sides = comparisons.probes, comparisons.entries
    probes, entries = (
        with_pattern(sides[0], source, request, are_probes=True),
        with_pattern(sides[1], source, request),
    )
    if request.pattern and probes is sides[0] and entries is sides[1]:
        raise InputError(
            f"{source}: {option_text('pattern', request.pattern)} fits no ID; they are "
            f"{examples(entries.ids)}"
        )
    comparisons = _without_ignored(replace(comparisons, probes=probes, entries=entries), request)
    probes, entries = comparisons.probes, comparisons.entries
    named = [side for side in (probes, entries)[not request.labelled :] if side.people is not None]
    unknown = sorted({sample for side in named for sample in side.ids[pd.isna(side.people)]})
    if unknown:
        why = "do not fit --pattern" if request.pattern else "have no row in --labels"
        options = " ".join(option_text("ignore", sample) for sample in unknown[:_MOST_IDS_LISTED])
        raise InputError(
            f"{source}: {counted_examples(f'IDs that {why}', unknown)} Mend that or, to leave them "
            f"out, pass {options}"
        )
    if probes.people is not None and pd.isna(probes.people).any():
        comparisons = replace(comparisons, probes=replace(probes, people=None))
    return _with_strangers(comparisons, request)


def _with_labels(
    comparisons: Comparisons, labels: Mapping[str, Labels], request: Request
) -> Comparisons:
    sides, shared = (comparisons.probes, comparisons.entries), labels.get("")
    is_by_order = shared and comparisons.cells is None and rows_by_name(sides[0], shared) is None
    first, second = (side.ids.tolist() for side in sides)
    if is_by_order and first != second and set(first) == set(second):
        raise InputError(
            f"{comparisons.source}: has its samples in one order down the rows and in another "
            "across, so --labels needs a column `id`"
        )
    probes, entries = (
        _labelled(side, role, labels.get(role, shared), comparisons, request)
        for role, side in zip(SIDES, sides, strict=True)
    )
    # Two files of labels each number their own samples.
    are_shared = shared is not None or not all(map(str.isdecimal, probes.ids))
    return replace(comparisons, probes=probes, entries=entries, has_one_roster=are_shared)


def _labelled(
    side: Roster, role: str, labels: Labels | None, comparisons: Comparisons, request: Request
) -> Roster:
    if labels is None:
        return side
    is_ordered = comparisons.cells is None
    what = "probes" if role == "probe" else "gallery entries"
    try:
        side, _ = with_labels(side, labels, f"{what} of {comparisons.source}", request, is_ordered)
    except InputError as error:
        if role == "probe" and not request.labelled:
            return side  # Nobody need know who the new probes are.
        advice = "If the sides differ, pass --labels probe=FILE --labels gallery=FILE"
        if is_ordered and not request.transpose:
            advice += "; if the rows are the gallery, --transpose"
        raise InputError(f"{error}. {advice}") from None
    if role == "gallery" and side.people is not None:  # Only a probe can be a stranger.
        return replace(side, people=np.where(side.people == "", None, side.people))  # type: ignore[call-overload]
    return side


def _without_ignored(comparisons: Comparisons, request: Request) -> Comparisons:
    if not request.ignored.labels:
        return comparisons
    sides = comparisons.probes, comparisons.entries
    people = [side.ids if side.people is None else side.people for side in sides]
    ids = [np.full(len(side), None) if side.is_numbered else side.ids for side in sides]
    is_nobody = request.ignored.among(np.concatenate(people), np.concatenate(ids))
    probes, entries = np.split(is_nobody, [len(comparisons.probes)])
    if probes.all() or entries.all():
        raise InputError(f"{comparisons.source}: --ignore leaves nothing to compare")
    if is_nobody.any():
        request.notes.append(
            f"{comparisons.source}: --ignore left out {probes.sum():,} of the probes and "
            f"{entries.sum():,} of the gallery's entries."
        )
    return comparisons.of_samples(~probes, ~entries)


def _with_strangers(comparisons: Comparisons, request: Request) -> Comparisons:
    """Each ``distractor`` as another person, and an ``unknown`` probe as one without a mate."""
    probes, entries = comparisons.probes, comparisons.entries
    if entries.people is not None:
        fillers = [
            name for name in placeholders(set(entries.people)) if name_key(name) in DISTRACTORS
        ]
        is_filler = pd.Index(entries.people).isin(fillers) & (entries.people != entries.ids)
        if is_filler.any():
            request.notes.append(
                f"{comparisons.source}: each of the {is_filler.sum():,} gallery entries labelled "
                f"{examples(sorted(fillers))} was taken as another person."
            )
            own_names = entries.people + " " + entries.ids
            entries = replace(entries, people=np.where(is_filler, own_names, entries.people))
    strangers = [] if probes.people is None else sorted(placeholders(set(probes.people)))
    gallery = entries.ids if entries.people is None else entries.people
    # If the gallery has such labels too, they may be junk or names, which is for a check to ask.
    if probes.people is not None and strangers and not placeholders(set(gallery)):
        request.notes.append(
            f"{comparisons.source}: probes labelled {examples(strangers)} were taken to have no "
            "mate."
        )
        is_stranger = pd.Index(probes.people).isin(strangers)
        probes = replace(probes, people=np.where(is_stranger, "", probes.people))
    return replace(comparisons, probes=probes, entries=entries)


def truth_without_junk_labels(
    truth: Truth, left_out_probes: set[str], left_out_entries: set[str], request: Request
) -> Truth:
    """The truth without the samples that --ignore left out. ``none`` or −1 is no mate."""
    if not truth.has_ids:
        return truth
    truth = truth.take(~pd.Index(truth.probes).isin(left_out_probes))
    mates = pd.Index(truth.mates)
    is_ignored = mates.isin(left_out_entries) | request.ignored.among(truth.mates)
    is_nobody = is_ignored | mates.isin(placeholders(mates.unique()))
    if not is_nobody.any():
        return truth
    what = f"{truth.source}: labels that were taken to mean no mate"
    request.notes.append(counted_examples(what, mates[is_nobody].unique()))
    if truth.is_mate is not None:
        return truth.take(~is_nobody)
    return replace(truth, is_mate=~is_nobody & (mates != "")).mates_alone()
