"""Putting several inputs of the same samples in one order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, with_ids
from biocap_core.app.protocol.enrolment import joined
from biocap_core.app.reading.tables.ids import without_extension
from biocap_core.data import SampleSet
from biocap_core.errors import InputError


def same_samples(sets: Sequence[SampleSet]) -> list[SampleSet]:
    """Each set with every sample that any holds, in one order. One that it lacks has failed.

    The order is that of the largest set. Samples are matched by ID, whatever a file's extension.
    Without IDs in common they are matched by row, and must then show the same person in every row.
    """
    if len(sets) == 1:
        return list(sets)
    notes: list[str] = []
    largest = max(sets, key=lambda samples: len(samples.labels))
    roster = replace(largest, features=largest.features[:, :1], masks=None, feature_names=())
    found = []
    for samples in sets:
        found.append(_rows_in(samples, roster, notes))
        extra = np.setdiff1d(np.arange(len(samples.labels)), found[-1])
        if len(extra):
            more = replace(samples, features=samples.features[:, :1], masks=None, feature_names=())
            roster = joined(
                roster, [roster, replace(more.take(extra), image_shape=roster.image_shape)]
            )
    found = [
        rows if len(rows) == len(roster.labels) else _rows_in(samples, roster, notes)  # It grew.
        for samples, rows in zip(sets, found, strict=True)
    ]
    is_enrolled = _stated_sides(sets, found, roster)
    matched = []
    for samples, rows in zip(sets, found, strict=True):
        is_missing = rows < 0
        provenance = samples.provenance.with_notes(*dict.fromkeys(notes))
        if any(map(_has_own_sides, sets)) and not _has_own_sides(samples):
            protocols = tuple(replace(read, enrolled="by side") for read in provenance.protocols)
            note = f"{samples.name}: another input says which of its samples are enrolled."
            provenance = replace(provenance, protocols=protocols).with_notes(note)
        is_in_order = np.array_equal(rows, np.arange(len(samples.labels)))
        in_order = replace(
            samples if is_in_order else samples.take(np.maximum(rows, 0)),
            provenance=provenance,
            is_enrolled=is_enrolled,
            settings=roster.settings,
        )
        if is_missing.any():
            what = (
                f"{WARNING}{samples.name} lacks {is_missing.sum():,} of the {len(rows):,} samples, "
                "and their comparisons count as its failures."
            )
            in_order = replace(
                in_order,
                labels=roster.labels,
                sample_names=roster.sample_names,
                groups=roster.groups,
                is_failed=is_missing,
                provenance=provenance.with_notes(with_ids(what, examples(roster.ids[is_missing]))),
            )
        matched.append(in_order)
    return matched


def _stated_sides(
    sets: Sequence[SampleSet], found: Sequence[np.ndarray], roster: SampleSet
) -> np.ndarray | None:
    """Which of the roster's samples are enrolled, by whichever sets say so, which must agree."""
    sides = np.full(len(roster.labels), -1)
    for samples, rows in zip(sets, found, strict=True):
        if samples.is_enrolled is None or not _has_own_sides(samples):
            continue
        stated = np.append(samples.is_enrolled, -1)[rows]
        clashes = np.flatnonzero(stated + sides == 1)
        if len(clashes):
            raise InputError(
                f"{samples.name} and an input before it differ on whether "
                f"{examples(roster.ids[clashes])} are enrolled; give the sides in one input alone, "
                "or make them agree"
            )
        sides = np.maximum(sides, stated)
    return roster.is_enrolled if (sides < 0).all() else sides == 1


def _has_own_sides(samples: SampleSet) -> bool:
    """False where its first samples were enrolled, which depends on the order of its rows."""
    by_order = any(protocol.enrolled == "first" for protocol in samples.provenance.protocols)
    return samples.is_enrolled is not None and not by_order


def _rows_in(second: SampleSet, first: SampleSet, notes: list[str]) -> np.ndarray:
    """The row in ``second`` of each sample of ``first``, or −1."""
    are_named = _names_people(first) and _names_people(second)
    is_in_order = np.array_equal(second.labels, first.labels)
    has_same_ids = second.sample_names == first.sample_names
    if is_in_order and has_same_ids and (first.sample_names or second.name == first.name):
        return np.arange(len(first.labels))
    for ids, second_ids in zip(_keys(first), _keys(second), strict=True):
        if (
            len(ids)
            and ids.is_unique
            and second_ids.is_unique
            and len(second_ids)
            and ids.isin(second_ids).any()
        ):
            rows = second_ids.get_indexer(ids)
            clashes = np.flatnonzero((rows >= 0) & (second.labels[rows] != first.labels))
            if are_named and len(clashes):
                row = clashes[0]
                raise InputError(
                    f"sample {first.sample_names[row]!r} shows {str(first.labels[row])!r} in "
                    f"{first.name}, and {str(second.labels[rows[row]])!r} in {second.name}; make "
                    "them agree, or give the people once, with --labels FILE"
                )
            return rows
    if len(second.labels) != len(first.labels) or (are_named and not is_in_order):
        raise InputError(
            f"{first.name} ({len(first.labels):,} samples) and {second.name} "
            f"({len(second.labels):,}) share no sample IDs, and their rows do not show the same "
            "people in the same order; give each sample the same ID in both, in a column or array "
            "`id` (or --column id=NAME), or put the rows in one order"
        )
    by_row = f"{first.name} and {second.name} share no IDs, and were matched row by row"
    unchecked = f"{WARNING}{by_row}, with no names to confirm that they are in one order."
    notes.append(f"{by_row}." if are_named else unchecked)
    return np.arange(len(first.labels))


def _names_people(samples: SampleSet) -> bool:
    """Whether the set names its people. New probes need not, and their IDs then stand in."""
    return not np.array_equal(samples.labels, samples.ids)


def _keys(samples: SampleSet) -> list[pd.Index]:
    """What may name each row: its person, its ID, that without an extension, or both together."""
    people = pd.Index(samples.labels if _names_people(samples) else [], dtype=object)
    ids = pd.Index(samples.sample_names, dtype=object)
    stems = ids.map(without_extension)
    both = pd.Index([f"{person}/{stem}" for person, stem in zip(people, stems, strict=False)])
    return [people, ids, stems, both]
