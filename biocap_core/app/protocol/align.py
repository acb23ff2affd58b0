"""From each matcher's own IDs and order to one `ScoreSet`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, counted_examples, examples, option_text
from biocap_core.app.options.limits import Limits
from biocap_core.app.protocol.people import People
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.lazy_matrix import LazyMatrix, by_rows, kept_if_small, placed
from biocap_core.app.reading.patterns import likely_patterns, people_by_pattern
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.data import NEARLY_ALL, Matcher, ScoreSet
from biocap_core.errors import InputError


def align(
    inputs: Mapping[str, Comparisons], people: People, without_mate: set[str], request: Request
) -> ScoreSet:
    """Put probes and people in one order, which owes nothing to the order of any file.

    The probes ``without_mate`` have had all their mated comparisons left out.
    """
    notes = request.notes
    in_truth = np.array(list(people.mate_of or ()), dtype=object)
    probe_ids = [matcher.probes.ids for matcher in inputs.values()]
    probes = _ordered([*probe_ids, in_truth])
    persons = {name: people.of_entries(matcher) for name, matcher in inputs.items()}
    gallery = _ordered(persons.values())
    _check_overlap(inputs, "probe", probe_ids)
    merged = {
        name: _by_person(name, matcher, persons[name], notes) for name, matcher in inputs.items()
    }
    full = _full_searches(merged, gallery, request.gallery_size)
    _check_overlap({name: inputs[name] for name in full}, "gallery", [persons[n] for n in full])
    if full and request.gallery_size not in (None, len(gallery)):
        raise InputError(
            f"--gallery-size is {request.gallery_size:,}, but {inputs[full[0]].source} is a full "
            f"matrix and the gallery holds {len(gallery):,} people; leave the option out"
        )

    subjects, wanted = _subjects_and_mates(probes, people, request)
    is_left_alone = probes.isin(without_mate)
    wanted[is_left_alone] = ""
    absent = (wanted != "") & (gallery.get_indexer(wanted) < 0)
    if request.labelled and not ((wanted != "") & ~absent).any():
        sought = wanted[absent] if absent.any() else np.asarray(probes)
        why = (
            "every mated comparison was left out"
            if is_left_alone.any()
            else _why_no_mates(sought, gallery, in_truth[: 0 if request.transpose else None])
        )
        raise InputError(f"{next(iter(inputs.values())).source}: no probe has a mate: {why}")
    if absent.any():
        _note_absent_mates(probes[absent], bool(full), people, notes)
        if not full:
            gallery = _ordered([np.asarray(gallery), wanted[absent]])

    matchers = _matchers(merged, full, probes, gallery, request)
    return ScoreSet(
        tuple(replace(placed, left_out=int(is_left_alone.sum())) for placed in matchers),
        np.asarray(probes, dtype=object),
        subjects,
        np.asarray(gallery, dtype=object),
        gallery.get_indexer(wanted),
        len(gallery) if full else request.gallery_size,
        may_be_list=_may_be_list([merged[name] for name in full], request),
    )


def _full_searches(
    merged: Mapping[str, Comparisons], gallery: pd.Index, gallery_size: int | None
) -> list[str]:
    """The names of the matchers that searched the whole gallery."""
    beyond_lists = gallery_size is not None and gallery_size > len(gallery)
    return [name for name in merged if _is_full(merged[name], gallery, beyond_lists)]


def _may_be_list(full: list[Comparisons], request: Request) -> bool:
    """Whether what seem to be full searches could be one new probe's candidate lists."""
    if request.labelled or request.gallery_size is not None:
        return False
    return all(matcher.cells is not None and len(matcher.probes) == 1 for matcher in full)


def _subjects_and_mates(
    probes: pd.Index, people: People, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    """The person in each probe, and the person whom it should find, or ``""``."""
    subjects = np.array([people.of_probe.get(probe, probe) for probe in probes], dtype=object)
    wanted = people.sought_by(probes) if request.labelled else np.full(len(probes), "", object)
    subjects = np.where(wanted != "", wanted, np.where(subjects != "", subjects, probes))
    return subjects, wanted


def _note_absent_mates(probes: pd.Index, is_full: bool, people: People, notes: list[str]) -> None:
    """Say what becomes of these probes, whose person no input's gallery names."""
    if is_full:
        notes.append(counted_examples("Probes whose person is not in the gallery", probes))
    elif people.mate_of is None:
        what = f"{WARNING}probes whose person is on no list, so missed"
        advice = "If some have no mate, say so with blank entries in --truth."
        notes.append(counted_examples(what, probes, advice))


def _matchers(
    merged: Mapping[str, Comparisons],
    full: list[str],
    probes: pd.Index,
    gallery: pd.Index,
    request: Request,
) -> list[Matcher]:
    """Every matcher in the common order, with notes on the comparisons that each lacks."""
    for name, matcher in merged.items():
        lacking = probes[~probes.isin(matcher.probes.ids)]
        if len(lacking):
            what = f"{WARNING}probes that {name} lacks, counted as its failures"
            request.notes.append(counted_examples(what, lacking))
        lacking = gallery[~gallery.isin(matcher.entries.ids)]
        if name in full and len(lacking):
            what = f"{WARNING}people that {name} lacks, counted as failed comparisons"
            request.notes.append(counted_examples(what, lacking))

    # For new probes, what a missing row means is left to the model, which decides probe by probe.
    dense = [name for name in full if request.labelled or _is_complete(merged[name], gallery)]
    for name, matcher in merged.items():
        if name in full and name not in dense and matcher.cells is not None:
            lengths = np.bincount(matcher.cells[0], minlength=len(matcher.probes))
            is_short = lengths < NEARLY_ALL * len(gallery)
            if is_short.any():
                what = f"{WARNING}probes whose many missing rows in {name} count as not listed"
                advice = "If those comparisons failed, give them rows with an empty score."
                request.notes.append(counted_examples(what, matcher.probes.ids[is_short], advice))
    return [
        _placed(name, matcher, probes, gallery, name in dense, request.limits)
        for name, matcher in merged.items()
    ]


def _ordered(groups: Iterable[np.ndarray]) -> pd.Index:
    """The distinct IDs, shortest first and then by character, so that 9 comes before 10."""
    return pd.Index(sorted(sorted(set().union(*groups)), key=len), dtype=object)


def _why_no_mates(sought: np.ndarray, gallery: pd.Index, in_truth: np.ndarray) -> str:
    """What was seen, and the option that would most likely mend it."""
    seen = f"the probes ask for {examples(sought)}, and the gallery holds {examples(gallery)}"
    if len(in_truth) and gallery.isin(in_truth).any():
        return f"{seen}, which are the truth's probes; pass --transpose"
    sides = [sorted(set(map(str, side)))[:2000] for side in (sought, gallery)]
    for pattern in [
        *likely_patterns(sides[0] + sides[1]),
        *likely_patterns(sides[0]),
        *likely_patterns(sides[1]),
    ]:
        # A side that no pattern fits, such as a gallery of names, stays as it is.
        first, second = (
            set(people_by_pattern(ids, pattern, "")) - {""} or set(ids) for ids in sides
        )
        if first & second:
            option = option_text("pattern", pattern)
            return f"{seen}; if the person is a part of each ID, pass {option}"
    return (
        f"{seen}; say who is who with --labels FILE, --truth FILE, --pattern or subject columns, "
        "or name a column of labels with --column mated=NAME"
    )


def _check_overlap(inputs: Mapping[str, Comparisons], side: str, ids: list[np.ndarray]) -> None:
    sources = [matcher.source for matcher in inputs.values()]
    for source, later_ids in zip(sources[1:], ids[1:], strict=True):
        if set(ids[0]).isdisjoint(later_ids):
            raise InputError(
                f"{source}: shares no {side} ID with {sources[0]}: it has {examples(later_ids)}, "
                f"against {examples(ids[0])}; make the IDs agree"
            )


def _by_person(
    name: str, comparisons: Comparisons, persons: np.ndarray, notes: list[str]
) -> Comparisons:
    """The values with a column for each person, who gets the best of their entries' scores."""
    person, distinct = pd.factorize(persons)
    by_person = replace(comparisons, entries=Roster(distinct))
    several_ids = len(distinct) < len(person)
    # A table that names the gallery by subject alone may also repeat a pair.
    if not several_ids and (comparisons.cells is None or not comparisons.repeats_pairs):
        return by_person
    keys = person
    if comparisons.cells is not None:
        rows, columns = comparisons.cells
        keys = rows * len(distinct) + person[columns]
    if not several_ids and pd.Index(keys).is_unique:
        return by_person
    notes.append(f"{name}: a person with several gallery entries gets the best of their scores.")
    if comparisons.cells is None:
        return replace(by_person, values=_best_columns(name, comparisons, person))
    order = np.argsort(keys, kind="stable")
    kept, starts = np.unique(keys[order], return_index=True)
    best = np.fmax.reduceat(comparisons.oriented(name, comparisons.values[order]), starts)
    best = best if comparisons.kind == "scores" else -best
    return replace(by_person, values=best, cells=np.divmod(kept, len(distinct)))


def _best_columns(name: str, matrix: Comparisons, person: np.ndarray) -> LazyMatrix:
    """Values[probe, person], where ``person[entry]`` numbers the people from 0."""
    matcher = Matcher(name, matrix.values, kind=matrix.kind)
    order, sizes = np.argsort(person, kind="stable"), np.bincount(person)
    starts = np.cumsum(sizes) - sizes
    # People with as many entries are merged together, which is much quicker than one at a time.
    entries = [order[starts[sizes == n] + np.arange(n)[:, None]] for n in np.unique(sizes)]
    places = np.argsort(np.argsort(sizes, kind="stable"))

    def read(rows: np.ndarray) -> np.ndarray:
        scores = matcher.read(rows, copy=False)
        parts = [np.fmax.reduce(scores.take(columns, axis=1), axis=1) for columns in entries]
        best = parts[0] if len(parts) == 1 else np.hstack(parts).take(places, axis=1)
        return best if matrix.kind == "scores" else -best

    return by_rows(matrix.values, len(sizes), read)


def _is_full(comparisons: Comparisons, gallery: pd.Index, beyond_lists: bool) -> bool:
    """Whether a matcher compared each probe with everyone, failures aside, or gave lists."""
    if comparisons.cells is None:
        return True
    if beyond_lists:
        return False
    lengths = np.bincount(comparisons.cells[0])
    lengths = lengths[lengths > 0]
    if len(lengths) == 1:
        # A lone list always names all of its own entries, so only the other matchers can tell.
        return lengths[0] == len(gallery)
    if lengths.max() == len(comparisons.entries):
        return 2 * len(comparisons.entries) > len(gallery) and 2 * lengths.mean() > len(
            comparisons.entries
        )
    # Lists are of one length. Omitted failures leave ragged, nearly whole rows.
    is_ragged = np.mean(lengths == lengths.max()) < 0.5
    return lengths.mean() > 0.75 * len(comparisons.entries) and is_ragged


def _is_complete(comparisons: Comparisons, gallery: pd.Index) -> bool:
    return comparisons.cells is None or comparisons.values.size == len(comparisons.probes) * len(
        gallery
    )


def _placed(
    name: str,
    comparisons: Comparisons,
    probes: pd.Index,
    gallery: pd.Index,
    full: bool,
    limits: Limits,
) -> Matcher:
    """A matcher's values in the common order of probes and people."""
    rows = probes.get_indexer(comparisons.probes.ids)
    columns = gallery.get_indexer(comparisons.entries.ids)
    cells = comparisons.cells
    width = len(gallery) if full or cells is None else int(np.bincount(cells[0]).max())
    shape = (len(probes), width)
    limits.check_cells(shape[0] * shape[1], comparisons.source)
    limits.check_padding(shape[0] * shape[1], comparisons.values.size, comparisons.source)
    if cells is None:
        values = kept_if_small(placed(comparisons.values, rows, columns, shape))
        return Matcher(name, values, kind=comparisons.kind)
    values = np.full(shape, np.nan, np.result_type(comparisons.values.dtype, np.float32))
    if full:
        values.ravel()[(rows * width)[cells[0]] + columns[cells[1]]] = comparisons.values
        return Matcher(name, values, kind=comparisons.kind)
    rows, columns = rows[cells[0]], columns[cells[1]]
    order = np.argsort(rows * len(gallery) + columns)
    rows = rows[order]
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    listed = np.full(shape, -1, np.intp)
    values[rows, slots], listed[rows, slots] = comparisons.values[order], columns[order]
    return Matcher(name, values, listed, comparisons.kind)
