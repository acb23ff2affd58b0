"""Where a probe may itself be in the gallery, to judge by the IDs on the two sides."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.protocol.all_pairs import mirroring
from biocap_core.app.protocol.exclusions import Persons
from biocap_core.app.protocol.trial_set import person_numbers
from biocap_core.app.reading.comparisons import Comparisons, Truth, own_entries
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.tables.ids import stem, without_extension

#: Accepting this check says that no probe is in the gallery, whatever its ID.
SAME_SAMPLE = "same-sample"
_FEWEST_PROBES = 6


def has_mates_of_other_ids(comparisons: Comparisons, persons: Persons) -> bool:
    """Whether some probe's person has a gallery entry under an ID that is not the probe's."""
    codes, ids = pd.factorize(np.concatenate([comparisons.probes.ids, comparisons.entries.ids]))
    person_and_id = np.concatenate(persons) * np.int64(len(ids)) + codes
    probes, entries = np.split(person_and_id, [len(comparisons.probes)])
    entries = np.unique(entries)
    count = np.bincount(entries // len(ids), minlength=persons[0].max() + 1)[persons[0]]
    return bool((count > np.isin(probes, entries)).any())


def could_be_one_sample(comparisons: Comparisons, persons: Persons) -> bool:
    """Whether equal IDs could be one sample: they neither name people nor differ in any fact."""
    probes, entries, own_entry = comparisons.probes, comparisons.entries, own_entries(comparisons)
    # A probe that is labelled as a stranger has a number that no entry has.
    rows = np.flatnonzero((own_entry >= 0) & np.isin(persons[0], persons[1]))
    names_people = any(np.array_equal(side.ids, side.people) for side in (probes, entries))  # type: ignore[arg-type]
    if not len(rows) or names_people or not has_mates_of_other_ids(comparisons, persons):
        return False
    facts = [persons]
    if probes.settings is not None and entries.settings is not None:
        facts.append((probes.settings, entries.settings))
    return all(np.array_equal(first[rows], second[own_entry[rows]]) for first, second in facts)


def spelled_alike(comparisons: Comparisons) -> tuple[Comparisons, Persons] | None:
    """The gallery's ``a_1.xyt`` as the probes' ``a_1.png``, if the two could be one sample."""
    probes, entries = comparisons.probes, comparisons.entries
    if probes.people is None or entries.people is None or (own_entries(comparisons) >= 0).any():
        return None
    stems = pd.Index(list(map(stem, probes.ids)))
    if not stems.is_unique:
        return None
    rows = stems.get_indexer(list(map(stem, entries.ids)))
    entries = replace(entries, ids=np.where(rows >= 0, probes.ids[rows], entries.ids))
    renamed = replace(comparisons, entries=entries)
    persons = person_numbers(probes.people, np.asarray(entries.people))
    return (renamed, persons) if could_be_one_sample(renamed, persons) else None


def with_one_spelling(comparisons: Comparisons, request: Request) -> Comparisons:
    """The input with `spelled_alike` IDs, unless they lie in two folders, as two captures do."""
    alike = spelled_alike(comparisons)
    if alike is None:
        return comparisons
    renamed = alike[0]
    pairs = zip(
        *(map(without_extension, matcher.entries.ids) for matcher in (comparisons, renamed)),
        strict=True,
    )
    are_one_path = all(first.endswith(second) or second.endswith(first) for first, second in pairs)
    is_one = are_one_path or request.apart_by_id or mirroring(renamed, request)
    return renamed if is_one else comparisons


def pairs_off_the_gallery(inputs: dict[str, Comparisons], truth: Truth) -> bool:
    """Whether the truth gives most probes that are also in the gallery a mate of another ID."""
    if any(matcher.entries.people is not None for matcher in inputs.values()):
        return False
    truth = truth.mates_alone()
    truth = truth.take(truth.mates != "")
    entries = set().union(*(matcher.entries.ids for matcher in inputs.values()))
    paired_off = entries.intersection(truth.probes[truth.mates != truth.probes])
    return 2 * len(paired_off) > len(entries.intersection(truth.probes))


def is_of_one_set(inputs: dict[str, Comparisons], truth: Truth, request: Request) -> bool:
    """Whether the truth pairs up one set of samples, and not two that are numbered alike."""
    if not pairs_off_the_gallery(inputs, truth):
        return False
    if request.apart_by_id or any(matcher.is_symmetric for matcher in inputs.values()):
        return True
    mated = truth.mates_alone()
    pairs = {
        pair for pair in zip(mated.probes, mated.mates, strict=True) if pair[1] not in ("", pair[0])
    }
    is_mutual = 2 * sum(pair[::-1] in pairs for pair in pairs) > len(pairs)
    are_shared = all(matcher.ids_are_shared for matcher in inputs.values())
    return is_mutual and are_shared and SAME_SAMPLE not in request.accepted


def perfect_matches(name: str, comparisons: Comparisons, persons: Persons) -> np.ndarray | None:
    """The cells of the mates with the best score of all, if each probe has just one.

    Under --apart id, and with no ID to go by, that one is the probe itself.
    """
    if len(comparisons.probes) < _FEWEST_PROBES or comparisons.kind == "ranks":
        return None
    mated = comparisons.cells_where_equal(*persons)
    probe, _, values = comparisons.at(mated)
    scores = comparisons.oriented(name, values)
    best = np.full(len(comparisons.probes), -np.inf)
    np.fmax.at(best, probe, scores)
    is_best = scores == best[probe]
    others = scores[~is_best & ~np.isnan(scores)]
    is_one_each = is_best.sum() == len(np.unique(probe[is_best])) >= 0.9 * len(comparisons.probes)
    if not is_one_each or len(np.unique(others)) < _FEWEST_PROBES:
        return None
    if scores[is_best].min() <= others.max() or 2 * len(others) < len(comparisons.probes):
        return None
    return mated[is_best]
