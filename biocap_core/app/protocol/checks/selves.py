"""Checks that no sample is compared with itself, and that no true mate is taken for that."""

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, option_text
from biocap_core.app.protocol.all_pairs import (
    SAMPLES_EXAMINED,
    probes_to_examine,
    square_part,
    values_between,
)
from biocap_core.app.protocol.checks.doubt import Doubt, Findings
from biocap_core.app.protocol.decide import Decided, possible_selves
from biocap_core.app.protocol.exclusions import Persons
from biocap_core.app.protocol.self_comparisons import (
    SAME_SAMPLE,
    has_mates_of_other_ids,
    pairs_off_the_gallery,
    spelled_alike,
)
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.patterns import likely_patterns, people_by_pattern
from biocap_core.evaluation.separation import chance_of_beating

# A sample beats its person's other samples at least this often when it meets itself.
_MIN_SELF_EVIDENCE = 0.93


def same_sample(decided: Decided) -> Findings:
    """Equal IDs that score as one sample does but were read as two, or the reverse."""
    request, is_one = decided.request, decided.protocol.equal_ids_are_one_sample
    if decided.protocol.trials or decided.protocol.mirrored or request.apart:
        return
    candidates = {
        name: (matcher, decided.persons[name]) for name, matcher in possible_selves(decided).items()
    }
    for name, matcher in decided.inputs.items() if decided.truth is None else ():
        alike = spelled_alike(matcher)
        candidates |= {name: alike} if alike else {}
    are_selves = any(
        _self_evidence(name, *pair) >= _MIN_SELF_EVIDENCE for name, pair in candidates.items()
    )
    suspects = [matcher for matcher, _ in candidates.values()]
    if decided.truth is not None and pairs_off_the_gallery(decided.inputs, decided.truth):
        suspects = list(decided.inputs.values())
        are_selves = any(_finds_itself(name, matcher) for name, matcher in decided.inputs.items())
    if suspects and (are_selves != is_one or SAME_SAMPLE in request.accepted):
        shared = suspects[0].probes.ids[probes_to_examine(suspects[0])]
        how = "as a sample does with itself" if are_selves else "as two captures do"
        yield Doubt(
            f"{suspects[0].source}: IDs such as {examples(shared, 1)} stand on both sides, and "
            f"score {how}; if each is one sample, pass --apart id"
        )


def _self_evidence(name: str, comparisons: Comparisons, persons: Persons) -> float:
    """From 0.5 to 1, how far the scores of equal IDs stand above those of the other mates."""
    own_entry = own_entries(comparisons)
    rows, columns, values = comparisons.at(comparisons.cells_where_equal(*persons))
    scores = comparisons.oriented(name, values)
    is_own = own_entry[rows] == columns
    scored = ~np.isnan(scores)
    own_scores, other_scores = scores[is_own & scored], scores[~is_own & scored]
    if not len(own_scores) or not len(other_scores):
        return 1.0
    if len(own_scores) > 2 and np.ptp(own_scores) == 0 < np.ptp(other_scores):
        return 1.0
    # Some matchers give a poor sample a low score even with itself, but none higher with another.
    best = np.full((2, len(own_entry)), np.nan)
    np.fmax.at(best, (is_own.astype(int), rows), scores)
    rivalled = ~np.isnan(best).any(axis=0)
    wins = np.mean((best[1] > best[0])[rivalled]) if rivalled.sum() >= 6 else 0.0
    return max(float(wins), chance_of_beating(own_scores, other_scores))


def all_pairs(decided: Decided) -> Findings:
    """Where only equal IDs make mates: scores which show that each is one and the same sample."""
    if decided.protocol.trials or decided.protocol.mates not in ("equal IDs", "people"):
        return
    if not any(
        has_mates_of_other_ids(matcher, decided.persons[name])
        for name, matcher in decided.inputs.items()
    ):
        for name, matcher in decided.inputs.items():
            yield from _question_equal_ids(name, matcher)


def _question_equal_ids(name: str, comparisons: Comparisons) -> Findings:
    is_stated = comparisons.entries.people is not None
    shared = np.count_nonzero(own_entries(comparisons) >= 0)
    is_testable = shared >= max(5, len(comparisons.probes) / 2) and not is_stated
    if not comparisons.is_symmetric and not (is_testable and _finds_itself(name, comparisons)):
        return
    rows = probes_to_examine(comparisons)
    part = comparisons.oriented(name, square_part(comparisons, rows))
    is_constant = np.ptp(np.diag(part)) == 0
    others = ~np.eye(len(rows), dtype=bool) & ~np.isnan(part + part.T)
    is_mutual, stands_apart = _signs_of_one_set(part, others)
    pattern = _pattern_that_groups(name, comparisons, rows)
    finding, remedy = _all_pairs_wording(comparisons, pattern, is_mutual)
    if comparisons.is_symmetric:
        # Two captures' scores, averaged both ways, are symmetric too, and often lose to a stranger.
        varies = len(rows) >= 8 and np.ptp(np.diag(part)) > 0
        is_sure = not varies or _finds_itself(name, comparisons, 0.8)
    else:
        is_sure = is_mutual and (is_constant or _is_one_set_rescaled(part, others))
    if (is_sure or pattern) and not is_stated:
        yield Doubt(f"{finding}; {remedy}")
    elif is_sure or pattern or is_mutual or stands_apart:
        yield f"{WARNING}{finding}. If so, these figures mean nothing; {remedy}."


def _finds_itself(name: str, comparisons: Comparisons, share: float = 0.95) -> bool:
    """Whether this share of the probes have their best score with the entry of their own ID."""
    rows = probes_to_examine(comparisons)
    if len(rows) < 4:
        return False
    part = comparisons.oriented(name, square_part(comparisons, rows))
    return np.mean(np.diag(part) >= np.fmax.reduce(part, axis=1)) >= share


def _signs_of_one_set(square: np.ndarray, others: np.ndarray) -> tuple[bool, bool]:
    """Whether the ``others`` score alike both ways, and whether the diagonal is far above them."""
    scores = square[others]
    if len(scores) < 20 or not np.ptp(scores) > 0:
        return False, False
    is_mutual = np.corrcoef(scores, square.T[others])[0, 1] > 0.6
    return is_mutual, np.diag(square).min() - scores.max() > np.ptp(scores)


def _is_one_set_rescaled(part: np.ndarray, others: np.ndarray) -> bool:
    """Whether the two ways agree too well for two captures, which a good matcher also correlates.

    Normalising shifts each row or column, so those shifts are taken out first. Failing that, other
    samples of a probe's person show as pairs that stand far out both ways.
    """
    centred = np.where(others & np.isfinite(part), part, 0.0)
    for axis in (0, 1):
        means = centred.sum(axis, keepdims=True) / np.maximum(others.sum(axis, keepdims=True), 1)
        centred = np.where(others, centred - means, 0.0)
    if np.corrcoef(centred[others], centred.T[others])[0, 1] > 0.9:
        return True
    low, middle, high = np.quantile(centred[others], [0.16, 0.5, 0.84])
    stands_out = np.minimum(centred, centred.T) > middle + 2 * (high - low)
    return bool(np.mean(stands_out.any(axis=1)) > 0.5)


def _all_pairs_wording(
    comparisons: Comparisons, pattern: str | None, is_mutual: bool
) -> tuple[str, str]:
    """Why equal IDs seem to be one sample, and how the user can say who is who."""
    if comparisons.is_symmetric:
        seen = "it has one score for each pair of IDs"
    elif pattern:
        seen = "each ID finds itself first, and then IDs like its own"
    elif is_mutual:
        seen = "each ID finds itself first, and a pair scores alike both ways"
    else:
        seen = "each ID scores far better with itself than any pair does"
    finding = (
        f"{comparisons.source} seems to compare every sample with every sample, itself included: "
        f"{seen}"
    )
    remedy = (
        f"say who is who with {option_text('pattern', pattern)} or --labels FILE"
        if pattern
        else "say who is who with --labels FILE, --pattern, or --column "
        "probe_subject=NAME --column gallery_subject=NAME"
    )
    return finding, remedy


def _pattern_that_groups(name: str, comparisons: Comparisons, rows: np.ndarray) -> str | None:
    """A --pattern by which these probes score unusually with the other samples of their person."""
    own_entry = own_entries(comparisons)[rows]
    columns = np.union1d(own_entry, np.argsort(comparisons.entries.ids)[: 2 * SAMPLES_EXAMINED])
    part = comparisons.oriented(name, values_between(comparisons, rows, columns))
    ids = comparisons.entries.ids[columns].tolist()
    others = (own_entry[:, None] != columns) & ~np.isnan(part)

    def separation(pattern: str) -> float:
        people = pd.factorize(np.array(people_by_pattern(ids, pattern, comparisons.source)))[0]
        is_same = people[np.searchsorted(columns, own_entry), None] == people
        same, different = part[others & is_same], part[others & ~is_same]
        if len(same) < (2 if comparisons.is_symmetric else 10) or not len(different):
            return 0.0
        # Distances that were not declared as such separate people just as well.
        return abs(chance_of_beating(same, different) - 0.5)

    pattern = max(likely_patterns(ids), key=separation, default=None)
    return pattern if pattern and separation(pattern) > 0.25 else None
