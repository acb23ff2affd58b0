"""Applying the protocol of a search: what is left out, and the sentence that says so."""

from dataclasses import replace

import numpy as np

from biocap_core.app.messages import WARNING, counted_examples
from biocap_core.app.protocol.align import align
from biocap_core.app.protocol.decide import Decided
from biocap_core.app.protocol.exclusions import barred, countable_mates
from biocap_core.app.protocol.groups import groups_of_probes
from biocap_core.app.protocol.self_comparisons import perfect_matches
from biocap_core.app.protocol.sentence import left_out_clause, searches_sentence
from biocap_core.app.protocol.trials_or_search import FULL_SEARCH_COVERAGE
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.lazy_matrix import without
from biocap_core.data import Matcher, Provenance, ScoreSet
from biocap_core.trials import Trials


def score_set(decided: Decided) -> ScoreSet:
    """The searches, aligned, and with a person's entries as one."""
    inputs, request = dict(decided.inputs), decided.request
    unmerged, left_out, without_mate = _leave_out_barred(inputs, decided)
    scores = align(inputs, decided.people, without_mate, request)
    entries = max(len(matcher.entries) for matcher in inputs.values())
    is_all_pairs = decided.protocol.equal_ids_are_one_sample and all(
        map(_has_same_samples_on_both_sides, inputs.values())
    )
    sentence = searches_sentence(
        scores, entries, is_all_pairs, left_out_clause(*left_out, request.apart)
    )
    if request.group:
        groups = groups_of_probes(
            scores.probe_ids, scores.probe_subjects, [*inputs.values()], request
        )
        scores = replace(scores, groups=groups)
    if scores.depth is None and entries > len(scores.gallery_subjects):
        scores = replace(scores, entries=entries)
    return replace(scores, unmerged=unmerged, provenance=Provenance(compared=sentence))


def _has_same_samples_on_both_sides(comparisons: Comparisons) -> bool:
    is_square = len(comparisons.probes) == len(comparisons.entries)
    return is_square and bool((own_entries(comparisons) >= 0).all())


def _leave_out_barred(
    inputs: dict[str, Comparisons], decided: Decided
) -> tuple[dict[str, Trials | None], tuple[int, int], set[str]]:
    """Take what must not count out of ``inputs``, in place.

    Returns the matchers' 1:1 trials, before a person's entries are merged; the numbers of
    self-comparisons and of comparisons that --apart left out; and the probes left without a mate.
    """
    persons, request = decided.persons, decided.request
    drop_self = decided.protocol.equal_ids_are_one_sample
    unmerged: dict[str, Trials | None] = {}
    left_out = (0, 0)
    with_mate: set[str] = set()
    had_mate: set[str] = set()
    is_barring = drop_self or decided.protocol.apart
    for name, matcher in inputs.items():
        has_one_entry_each = len(set(persons[name][1])) == len(matcher.entries)
        if not is_barring and has_one_entry_each and matcher.coverage <= 1:
            continue
        inputs[name], trials, counts, alone = _counted(name, decided)
        first = next(filter(None, unmerged.values()), None)
        unmerged[name] = trials.sharing_with(first) if trials and first else trials
        left_out = max(left_out, counts)
        every, others, countable = countable_mates(matcher, persons[name], drop_self)
        unseen = (others > 0) & (countable == 0)
        if unmerged[name] is None and unseen.any():
            what = f"{WARNING}probes with no mate that --apart allows on any list, so missed"
            request.notes.append(counted_examples(what, matcher.probes.ids[unseen]))
            countable = others
        with_mate |= set(matcher.probes.ids[(countable > 0) & ~alone])
        had_mate |= set(matcher.probes.ids[every > 0])
    if request.setting and not left_out[1]:
        request.notes.append(f"{WARNING}--apart {request.apart} left out no comparison.")
    return unmerged, left_out, had_mate - with_mate


def _counted(
    name: str, decided: Decided
) -> tuple[Comparisons, Trials | None, tuple[int, int], np.ndarray]:
    """What is searched, and the 1:1 trials if it is a full search.

    Then come how many comparisons `barred` left out, and a mask of the probes whose only mate was
    a perfect match.
    """
    comparisons, persons, request = decided.inputs[name], decided.persons[name], decided.request
    is_full = comparisons.cells is None or (
        comparisons.coverage > FULL_SEARCH_COVERAGE and request.gallery_size is None
    )
    if is_full and request.labelled and comparisons.coverage < 1:
        comparisons = comparisons.as_matrix(request.limits)
    selves, alike = barred(comparisons, persons, decided.protocol.equal_ids_are_one_sample)
    alone = np.zeros(len(comparisons.probes), dtype=bool)
    lacks_ids = request.apart_by_id and not len(selves)
    perfect = perfect_matches(name, comparisons, persons) if lacks_ids else None
    if perfect is not None:
        selves, alike = perfect, np.setdiff1d(alike, perfect, assume_unique=True)
        others = np.setdiff1d(comparisons.cells_where_equal(*persons), np.append(selves, alike))
        alone = ~np.isin(np.arange(len(alone)), comparisons.at(others)[0])
        alone &= is_full or comparisons.coverage >= 1
    counts = int(np.sum(~np.isnan(comparisons.at(selves)[2]))), len(alike)
    left_out = np.sort(np.append(selves, alike))
    has_trials = request.labelled and (is_full or comparisons.coverage >= 1)
    trials = _trials(name, comparisons, left_out, decided) if has_trials else None
    if len(left_out) and comparisons.cells is None:
        comparisons = replace(comparisons, values=without(comparisons.values, left_out))
    elif len(left_out):
        comparisons = comparisons.of_values(_counted_rows(comparisons, left_out))
    return comparisons, trials, counts, alone


def _counted_rows(table: Comparisons, left_out: np.ndarray) -> np.ndarray:
    counted = np.ones(len(table.values), bool)
    counted[left_out] = False
    return counted


def _trials(name: str, comparisons: Comparisons, left_out: np.ndarray, decided: Decided) -> Trials:
    """The 1:1 trials of a full search, without the cells that are ``left_out``."""
    persons, request, groups = decided.persons[name], decided.request, []
    if request.group:
        quietly, inputs = replace(request, notes=[]), [*decided.inputs.values()]
        checked = groups_of_probes(comparisons.probes.ids, decided.names[name][0], inputs, quietly)
        groups = [checked, checked] if comparisons.is_symmetric else [checked]
    if comparisons.cells is None:
        matcher = Matcher(name, comparisons.values, kind=comparisons.kind)
        trials = Trials.of_matrix(matcher, persons, left_out, comparisons.is_symmetric, groups)
    else:
        matcher = Matcher(name, comparisons.values[None], kind=comparisons.kind)
        counted = _counted_rows(comparisons, left_out)
        trials = Trials.of_cells(matcher, comparisons.cells, persons, counted, groups)
    # Each file numbers its people in its own order, and two matchers are paired by name.
    numbers, first = np.unique(np.concatenate(persons), return_index=True)
    people = np.full(numbers[-1] + 1, "", object)
    people[numbers] = np.concatenate(decided.names[name])[first]
    return replace(trials, people=people)
