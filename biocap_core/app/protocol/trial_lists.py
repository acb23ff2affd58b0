"""Lists of 1:1 trials: telling them from candidate lists, and labelling each trial."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, option_text, with_ids
from biocap_core.app.protocol.all_pairs import completed
from biocap_core.app.protocol.exclusions import Persons, apart_by_id, barred
from biocap_core.app.protocol.groups import groups_of_trials
from biocap_core.app.protocol.people import People, linked_groups, renamed
from biocap_core.app.protocol.searches import FULL_SEARCH_COVERAGE
from biocap_core.app.protocol.sentence import left_out_clause, trials_sentence
from biocap_core.app.protocol.trial_set import TrialSet, person_numbers
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, Side, Truth, own_entries
from biocap_core.app.reading.patterns import PERSON, likely_patterns
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.tables.ids import as_ids
from biocap_core.data import Provenance
from biocap_core.errors import InputError
from biocap_core.trials import Trials

# The median of a normal tail is two to four times as far from its top as from where it was cut.
_TAIL_LOPSIDEDNESS = 1.7


def holds_trials(inputs: dict[str, Comparisons], truth: Truth | None, request: Request) -> bool:
    """Whether the inputs are 1:1 trials. A table that could as well be lists is refused."""
    tables = list(inputs.values())
    if request.trials or any(table.is_trial_list or not table.has_ids for table in tables):
        return True
    if request.gallery_size is not None or not request.labelled:
        return False
    if any(table.is_ranked or table.coverage > FULL_SEARCH_COVERAGE for table in tables):
        return False
    quietly = replace(request, notes=[])
    if any(completed(table, quietly).is_symmetric for table in tables):
        return False
    for table in tables:
        if table.mated is not None:
            _refuse_possible_lists(table, table.mated)
            return True
    table = tables[0]
    if truth is not None and truth.is_mate is not None:
        labels, is_scored = _by_key(table, truth)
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
    scores = comparisons.oriented("", comparisons.values)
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
    persons = person_numbers(
        people.sought_by(comparisons.probes.ids), people.of_entries(comparisons)
    )
    rows, columns = comparisons.places
    mated = persons[0][rows] == persons[1][columns]
    lengths, mates = np.bincount(rows), np.bincount(rows, mated)
    is_by_equal_ids = truth is None and comparisons.probes.subjects is None
    has_few_mates = np.mean(mates > 0) < 0.25 if is_by_equal_ids else not mated.any()
    if has_few_mates and truth is None and lengths.min() < lengths.max():
        pattern = [*likely_patterns(sorted(comparisons.probes.ids)[:2000]), f"{PERSON}/*"][0]
        raise InputError(
            f"{comparisons.source}: looks like 1:1 trials, but does not say which are mated; pass "
            f"--truth FILE for their key, {column_option('mated', 'NAME')} for a column of labels, "
            f"or an option such as {option_text('pattern', pattern)}"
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
        if truth is not None or (
            comparisons.probes.subjects is None and comparisons.entries.subjects is None
        ):
            request.notes.append(
                f"{WARNING}{comparisons.source} was read as candidate lists, though they differ in "
                "length. If its rows are chosen 1:1 pairs, pass --trials."
            )
            return False
        is_tail = _are_a_tail(comparisons, ~mated, by_threshold=True)
        if (mates.max() > 1 or np.mean(mates > 0) < 0.75) and not is_tail:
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
            lengths.max() == 1 and comparisons.entries.subjects is not None and truth is None
        )
        is_unclear = bool(is_designed or is_one_each)
    if is_unclear:
        raise _trials_or_lists(comparisons)
    return False


def _by_key(comparisons: Comparisons, key: Truth) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's label by a key, as 1, 0 or NaN; and which of the key's pairs are scored."""
    at, is_scored = _rows_of_key(comparisons, key)
    return np.append(np.asarray(key.is_mate, float), np.nan)[at], is_scored


def _rows_of_key(comparisons: Comparisons, key: Truth) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's row in a key, or −1; and which of the key's pairs are scored."""
    ids = pd.Index(
        pd.unique(
            np.concatenate([comparisons.probes.ids, comparisons.entries.ids, key.probes, key.mates])
        )
    )
    rows, columns = comparisons.places
    probes = ids.get_indexer(comparisons.probes.ids)[rows]
    entries = ids.get_indexer(comparisons.entries.ids)[columns]
    judged = ids.get_indexer(key.probes) * len(ids) + ids.get_indexer(key.mates)
    codes, pairs = pd.factorize(judged)
    verdicts = np.bincount(codes, key.is_mate) / np.bincount(codes)
    is_mixed = verdicts[codes] % 1 != 0
    if is_mixed.any():
        pair = key.probes[is_mixed][0], key.mates[is_mixed][0]
        raise InputError(f"{key.source}: gives the pair {examples(pair)} both labels")
    at = pd.Index(pairs).get_indexer(probes * len(ids) + entries)
    at = np.where(at >= 0, at, pd.Index(pairs).get_indexer(entries * len(ids) + probes))
    return np.append(np.unique(codes, return_index=True)[1], -1)[at], np.isin(codes, at)


def _with_key(comparisons: Comparisons, key: Truth, request: Request) -> Comparisons:
    """The trials with the key's labels. Pairs of the key without a score are added as failures."""
    if not (comparisons.has_ids and key.has_ids):
        if len(comparisons.values) != len(key.probes):
            raise InputError(
                f"{comparisons.source}: has {len(comparisons.values):,} scores for the "
                f"{len(key.probes):,} trials of {key.source}; without IDs in both they go by "
                "order, and must be as many"
            )
        request.notes.append(
            f"{comparisons.source}: its rows go with those of {key.source} by order."
        )
        labels = np.asarray(key.is_mate, dtype=float)
        if comparisons.has_ids or not key.has_ids:
            return replace(comparisons, mated=labels)
        return _of_pairs(comparisons, key.probes, key.mates, comparisons.values, labels)
    labels, is_scored = _by_key(comparisons, key)
    if is_scored.all():
        return replace(comparisons, mated=labels)
    unscored = key.take(~is_scored)
    finding = (
        f"{comparisons.source} has no score for {len(unscored.probes):,} of the {len(is_scored):,} "
        f"trials of {key.source}"
    )
    pair = examples([unscored.probes[0], unscored.mates[0]])
    if is_scored.mean() < 0.8:
        raise InputError(
            f"{finding}, such as {pair}; cut the key down, or give failed trials an empty score"
        )
    request.notes.append(with_ids(f"{WARNING}{finding}. They count as failed.", pair))
    rows, columns = comparisons.places
    return _of_pairs(
        comparisons,
        np.append(comparisons.probes.ids[rows], unscored.probes),
        np.append(comparisons.entries.ids[columns], unscored.mates),
        np.append(comparisons.values, np.full(len(unscored.probes), np.nan)),
        np.append(labels, np.asarray(unscored.is_mate)),
    )


def _of_pairs(
    comparisons: Comparisons,
    probes: np.ndarray,
    entries: np.ndarray,
    values: np.ndarray,
    mated: np.ndarray,
) -> Comparisons:
    """The table with these rows in place of its own. What it knew of each sample stays."""
    sides, cells = [], []
    added = len(values) - len(comparisons.values)
    for known, ids in ((comparisons.probes, probes), (comparisons.entries, entries)):
        codes, distinct = pd.factorize(ids)
        at = pd.Index(known.ids).get_indexer(distinct)
        side = known.take(at) if comparisons.has_ids else Side(distinct)
        facts = (
            None if fact is None else np.where(at >= 0, fact, "")
            for fact in (side.subjects, side.settings)
        )
        sides.append(Side(distinct, *facts))
        cells.append(codes)
    return replace(
        comparisons,
        probes=sides[0],
        entries=sides[1],
        cells=(cells[0], cells[1]),
        values=values,
        mated=mated,
        has_ids=True,
        groups=None if comparisons.groups is None else np.append(comparisons.groups, [""] * added),
    )


def with_labels(
    inputs: dict[str, Comparisons], truth: Truth | None, request: Request
) -> dict[str, Comparisons]:
    """Each input as a table, labelled by the key or, failing its own labels, by another's."""
    inputs = {name: table.as_table() for name, table in inputs.items()}
    key = truth if truth is not None and truth.is_mate is not None else None
    if key is not None:
        return {name: _with_key(table, key, request) for name, table in inputs.items()}
    labelled = next((table for table in inputs.values() if table.mated is not None), None)
    if labelled is not None:
        rows, columns = labelled.places
        pairs = labelled.probes.ids[rows], labelled.entries.ids[columns]
        is_mate = np.asarray(labelled.mated) == 1
        key = Truth(labelled.source, *pairs, is_mate, has_ids=labelled.has_ids)
        return {
            name: _with_key(table, key, request) if table.mated is None else table
            for name, table in inputs.items()
        }
    return inputs


def trial_set(inputs: dict[str, Comparisons], truth: Truth | None, request: Request) -> TrialSet:
    """The trials of each matcher, from inputs that have been through `with_labels`."""
    is_key = truth is not None and truth.is_mate is not None
    people = People(inputs.values(), None if is_key else truth, request.notes)
    person_of = truth.person_of if truth is not None else None
    matchers = []
    sentence = ""
    probes = (0, 0)
    unnamed: list[tuple[Comparisons, bool]] = []
    for name, table in inputs.items():
        sides = people.sought_by(table.probes.ids), people.of_entries(table)
        if person_of:
            sides = renamed(sides[0], person_of), renamed(sides[1], person_of)
        persons = person_numbers(*sides)
        are_named = bool(table.mated is None or people.of_probe or people.mate_of or person_of)
        rows, columns = table.places
        mated = persons[0][rows] == persons[1][columns]
        counted = np.ones(len(mated), dtype=bool)
        if table.mated is not None:
            counted = ~np.isnan(table.mated)
            _note_labels(table, mated, counted, are_named, request)
            mated = table.mated == 1
            if not are_named:
                persons = _linked_people(table, mated, counted, request)
                is_sparse = 3 * len(np.unique(persons[0][rows[mated]])) > 2 * int(mated.sum())
                unnamed.append((table, is_sparse))
        is_self, is_alike = _barred_trials(table, persons, mated, request)
        counted &= ~(is_self | is_alike)
        _check_both_kinds(table, mated[counted])
        probe, entry = rows[counted], columns[counted]
        names = {"probe": (table.probes.ids, probe), "gallery": (table.entries.ids, entry)}
        names |= {"person": (sides[0], probe), "gallery_person": (sides[1], entry)}
        if truth is not None and truth.folds is not None:
            names["fold"] = truth.folds, _rows_of_key(table, truth)[0][counted]
        matchers.append(
            Trials(
                name,
                table.values[counted],
                table.kind,
                mated[counted],
                persons[0][probe],
                persons[1][entry],
                groups=groups_of_trials(table, sides[0], counted, request),
                names={key: as_ids(ids)[at] for key, (ids, at) in names.items()},
            )
        )
        if not sentence:
            left_out = left_out_clause(int(is_self.sum()), int(is_alike.sum()), request.apart)
            sentence = trials_sentence(matchers[0], are_named, left_out)
            probes = len(np.unique(rows[counted])), len(np.unique(rows[counted & mated]))
    if unnamed:
        request.notes.append(_unnamed_note(unnamed))
    _note_different_trials(matchers, request.notes)
    go_by_order = len({table.source for table in inputs.values() if not table.has_ids}) > 1
    if go_by_order:
        _refuse_unequal_lists(matchers, inputs)
        request.notes.append("The lists have no IDs, so they are fused row by row.")
    return TrialSet(tuple(matchers), *probes, Provenance(compared=sentence), go_by_order)


def _barred_trials(
    comparisons: Comparisons, persons: Persons, mated: np.ndarray, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of mated trials: the self-comparisons, and the others that --apart leaves out."""
    rows, columns = comparisons.places
    is_own = own_entries(comparisons)[rows] == columns
    # Where most mated trials have equal IDs, the IDs name people.
    drop_self = apart_by_id(request) or 2 * np.sum(is_own & mated) < mated.sum()
    is_self, is_alike = barred(comparisons, persons, drop_self and comparisons.has_ids)
    return is_self & mated, is_alike & mated


def _refuse_unequal_lists(matchers: list[Trials], inputs: dict[str, Comparisons]) -> None:
    """Lists without IDs go together by row, which a single missing row would put out of step."""
    split = [trials for trials in matchers if inputs[trials.name].is_trial_list]
    sizes = [(int(trials.mated.sum()), int((~trials.mated).sum())) for trials in split]
    for trials, size in zip(split, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{split[0].name} has {sizes[0][0]:,} mated and {sizes[0][1]:,} non-mated scores, "
                f"and {trials.name} {size[0]:,} and {size[1]:,}; without IDs they go together by "
                "order, so give a failed trial a line `nan`, or run each matcher alone"
            )


def _note_different_trials(matchers: list[Trials], notes: list[str]) -> None:
    sizes = {(len(trials.mated), trials.mated.sum()) for trials in matchers}
    if len(sizes) > 1:
        notes.append(
            f"{WARNING}the matchers ran different trials, from {min(sizes)[0]:,} to "
            f"{max(sizes)[0]:,} of them, so their rates cannot be compared."
        )


def new_trials(inputs: dict[str, Comparisons]) -> TrialSet:
    """Trials for a model to decide, row for row as they are listed. Nobody is known to be mated."""
    matchers = []
    for name, table in inputs.items():
        rows, columns = table.places
        names = {
            "probe": as_ids(table.probes.ids)[rows],
            "gallery": as_ids(table.entries.ids)[columns],
        }
        unknown = np.zeros(len(rows), dtype=bool)
        matchers.append(Trials(name, table.values, table.kind, unknown, rows, columns, names=names))
    return TrialSet(tuple(matchers), len(matchers[0].names["probe"].categories), 0)


def _note_labels(
    comparisons: Comparisons,
    same_person: np.ndarray,
    judged: np.ndarray,
    are_named: bool,
    request: Request,
) -> None:
    if not judged.all():
        request.notes.append(
            f"{WARNING}{np.sum(~judged):,} trials of {comparisons.source} have no label, and were "
            "left out."
        )
    wrong = int(np.sum(comparisons.mated == ~same_person))
    if are_named and wrong:
        request.notes.append(
            f"{WARNING}in {comparisons.source}, the labels of {wrong:,} trials disagree with who "
            "is who. The labels decided."
        )


def _check_both_kinds(comparisons: Comparisons, mated: np.ndarray) -> None:
    if comparisons.kind == "ranks":
        raise InputError(f"{comparisons.source}: 1:1 trials need scores or distances, not ranks")
    if not comparisons.has_ids and comparisons.mated is None:
        raise InputError(
            f"{comparisons.source}: does not say which of its trials are mated; pass --truth FILE "
            f"for a key, {column_option('mated', 'NAME')} for a column of labels or, if all are "
            "mated, --non-mated FILE for the others"
        )
    if mated.all() or not mated.any():
        raise InputError(
            f"{comparisons.source}: {'every one' if mated.any() else 'none'} of its trials is "
            f"mated, and error rates need both kinds; pass {column_option('mated', 'NAME')} for a "
            "column of "
            f'labels, --truth FILE for a key, or an option such as --pattern "{PERSON}/*"'
        )


def _linked_people(
    comparisons: Comparisons, mated: np.ndarray, judged: np.ndarray, request: Request
) -> Persons:
    """Stand-ins for people who are not named: the groups of samples that mated trials link."""
    rows, columns = comparisons.places
    count = len(comparisons.probes)
    own_entry = own_entries(comparisons)
    none_shared = np.zeros(count, dtype=bool)
    # The two sides may share their IDs, or each have a numbering of their own.
    for shared in (own_entry >= 0 if comparisons.has_ids else none_shared, none_shared):
        first = np.concatenate([rows[mated], np.flatnonzero(shared)])
        second = count + np.concatenate([columns[mated], own_entry[shared]])
        groups = linked_groups(first, second, count + len(comparisons.entries))
        wrongly_linked = (groups[rows] == groups[count + columns]) & judged & ~mated
        if np.sum(wrongly_linked) <= 0.05 * np.sum(~mated):
            break
    else:
        request.notes.append(
            f"{WARNING}in {comparisons.source}, chains of mated trials link many non-mated pairs. "
            "Do its labels really say whether two samples show one person?"
        )
        groups = np.arange(count + len(comparisons.entries))
    return groups[:count], groups[count:]


def _unnamed_note(unnamed: list[tuple[Comparisons, bool]]) -> str:
    """One note for all such inputs. It warns if most of any one's mated trials link no others."""
    first, *others = dict.fromkeys(table.source for table, _ in unnamed)
    subject = f"{first} does not name its"
    if others:
        subject = f"{', '.join([first, *others[:-1]])} and {others[-1]} do not name their"
    have_ids = all(table.has_ids for table, _ in unnamed)
    advice = "name them with --pattern or --labels" if have_ids else "give the trials' IDs"
    prefix = WARNING if any(is_sparse for _, is_sparse in unnamed) else ""
    return (
        f"{prefix}{subject} people, so the intervals resample the groups of samples that mated "
        f"trials link. If a person spans several, they are too narrow: {advice}."
    )
