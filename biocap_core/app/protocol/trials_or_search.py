"""Telling a list of 1:1 trials from the candidate lists of a search, by which pairs it has."""

import numpy as np

from biocap_core.app.protocol.all_pairs import mirroring
from biocap_core.app.protocol.keys import by_key
from biocap_core.app.protocol.people import People
from biocap_core.app.protocol.trial_set import person_numbers
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.patterns import pattern_option
from biocap_core.app.reading.request import Request
from biocap_core.errors import InputError

#: A table with more than this share of all pairs is a full search, and its gaps are failures.
FULL_SEARCH_COVERAGE = 0.75
# The median of a normal tail is two to four times as far from its top as from where it was cut.
_TAIL_LOPSIDEDNESS = 1.7


def holds_trials(inputs: dict[str, Comparisons], truth: Truth | None, request: Request) -> bool:
    """Whether the inputs are 1:1 trials. A table that could as well be lists is refused."""
    tables = list(inputs.values())
    if request.trials and not request.labelled:  # A model of trials may be given searches.
        are_rows = all(table.cells is not None and not table.is_ranked for table in tables)
        return are_rows and request.gallery_size is None
    is_told = any(table.is_trial_list or table.is_keyed or not table.has_ids for table in tables)
    if request.trials or is_told or (truth is not None and not truth.has_ids):
        if request.gallery_size is not None or not request.labelled:
            raise InputError(
                f"{tables[0].source}: holds 1:1 trials, which have no gallery to search; "
                "--gallery-size, and a model that was fitted on searches, need one"
            )
        return True
    is_open = request.gallery_size is None and request.labelled
    return is_open and _pairs_suggest_trials(tables, truth, request)


def _pairs_suggest_trials(tables: list[Comparisons], truth: Truth | None, request: Request) -> bool:
    """Whether few pairs are there, and they are labelled or laid out as trials are."""
    if any(table.is_ranked or table.coverage > FULL_SEARCH_COVERAGE for table in tables):
        return False
    if any(mirroring(table, request) for table in tables):
        return False
    for table in tables:
        if table.mated is not None:
            _refuse_possible_lists(table, table.mated)
            return True
    table = tables[0]
    if truth is not None and truth.is_mate is not None:
        labels, is_scored = by_key(table, truth)
        # A key judges a list of trials whole; judgements of searches cover their lists in part.
        if truth.is_mate.all() or max(np.mean(~np.isnan(labels)), is_scored.mean()) < 0.9:
            return False
        if np.isnan(labels).mean() > 0.1:
            _refuse_possible_lists(table, labels)
        return True
    if table.coverage >= 0.5:
        return False
    return _mates_suggest_trials(table, People(tables, truth, []), truth, request)


def _refuse_possible_lists(comparisons: Comparisons, labels: np.ndarray) -> None:
    """Stop if labelled rows could as well be each probe's best candidates."""
    rows = comparisons.places[0]
    lengths, mates = np.bincount(rows), np.bincount(rows, labels == 1)
    if lengths.max() < 3:
        return
    full = np.mean(lengths == lengths.max())
    # Lists of one length hold mates as it happens, and trials of one length as planned.
    is_unplanned = np.ptp(mates) > 0 and (full == 1 or (full >= 0.5 and mates.max() == 1))
    is_partly_judged = full >= 0.5 and np.isnan(labels).mean() > 0.1
    if is_unplanned or is_partly_judged or _are_a_tail(comparisons, labels == 0, full < 0.5):
        raise _trials_or_lists(comparisons)


def _are_a_tail(
    comparisons: Comparisons, is_non_mated: np.ndarray, by_threshold: bool = False
) -> bool:
    """Whether the non-mated scores pile up at their worse end, as the best of many do.

    If they were cut off ``by_threshold``, they are densest at the very edge.
    """
    scores = comparisons.oriented("", comparisons.values[:])
    counted = is_non_mated & np.isfinite(scores)
    if counted.sum() < 30:
        return False
    low, quartile, middle, high = np.quantile(scores[counted], [0.02, 0.25, 0.5, 0.98])
    if by_threshold and quartile - low > middle - quartile:
        return False
    # Some matchers' scores pile up at 0, or at 0 and 1 as probabilities do, with nothing cut off.
    is_at_zero = abs(low) < 0.1 * (high - low)
    return bool(high - middle > _TAIL_LOPSIDEDNESS * (middle - low) and not is_at_zero)


def _trials_or_lists(comparisons: Comparisons) -> InputError:
    longest = np.bincount(comparisons.places[0]).max()
    return InputError(
        f"{comparisons.source}: its rows, up to {longest:,} a probe, could be chosen 1:1 trials or "
        "the best candidates of a search; pass --trials for the first, and --gallery-size N for "
        "the second"
    )


def _mates_suggest_trials(
    comparisons: Comparisons, people: People, truth: Truth | None, request: Request
) -> bool:
    """Whether a sparse table without labels holds trials, to judge by where its mates are."""
    persons = person_numbers(people.of_probes(comparisons), people.of_entries(comparisons))
    rows, columns = comparisons.places
    mated = persons[0][rows] == persons[1][columns]
    lengths, mates = np.bincount(rows), np.bincount(rows, mated)
    is_by_equal_ids = truth is None and comparisons.probes.people is None
    has_few_mates = np.mean(mates > 0) < 0.25 if is_by_equal_ids else not mated.any()
    if has_few_mates and truth is None and lengths.min() < lengths.max():
        raise InputError(
            f"{comparisons.source}: looks like 1:1 trials, but does not say which are mated; pass "
            f"--truth FILE for their key, {column_option('mated', 'NAME')} for a column of labels, "
            f"or {pattern_option(comparisons.probes.ids)}"
        )
    if mated.all() or not mated.any():
        return False
    if truth is not None:
        mated_probes = set(truth.probes[truth.mates != ""])
        if np.count_nonzero(mates) < 0.9 * len(mated_probes):
            return False
    return _lengths_suggest_trials(comparisons, mated, truth, request)


def _lengths_suggest_trials(
    comparisons: Comparisons,
    mated: np.ndarray,
    truth: Truth | None,
    request: Request,
) -> bool:
    """Whether a table holds trials, to judge by each probe's numbers of rows and of mated rows."""
    rows = comparisons.places[0]
    lengths, mates = np.bincount(rows), np.bincount(rows, mated)
    if np.mean(lengths == lengths.max()) < 0.5:
        # Lists that a threshold has cut are ragged too.
        has_people = comparisons.probes.people is not None or comparisons.entries.people is not None
        is_chosen = truth is None and has_people and (mates.max() > 1 or np.mean(mates > 0) < 0.75)
        if is_chosen and not _are_a_tail(comparisons, ~mated, by_threshold=True):
            request.notes.append(
                f"{comparisons.source} was read as 1:1 trials. If its rows are what a search "
                "returned above a threshold, pass --gallery-size N."
            )
            return True
        is_unclear = True
    else:
        usual = int(np.median(mates))
        share_if_designed = 1 if usual == 1 else 0.95
        is_designed = usual and len(mates) >= 20 and np.mean(mates == usual) >= share_if_designed
        is_one_each = (
            lengths.max() == 1 and comparisons.entries.people is not None and truth is None
        )
        is_unclear = bool(is_designed or is_one_each)
    if is_unclear:
        raise _trials_or_lists(comparisons)
    return False
