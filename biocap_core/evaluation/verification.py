"""1:1 error rates with their intervals: FMR, FNMR, the EER and the DET curve, for any matcher.

A comparison that failed is a false non-match if it is mated, and a correct rejection if not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from biocap_core.evaluation.error_curve import ErrorCurve, SortedScores, trials_needed
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.metrics import detection_costs, min_cllr_of
from biocap_core.evaluation.resampling import PersonRate, PersonWeights, estimate
from biocap_core.parallel import BLOCK_CELLS, row_blocks
from biocap_core.trials import Trials

# The imaginary person of the FNMR's interval misses all of an average person's trials if nobody has
# missed. Once this many people have, its excess over the worst real person is halved.
_PEOPLE_TO_HALVE_PRIOR_EXCESS = 50


@dataclass(frozen=True)
class FnmrAtFmr:
    """The lowest FNMR with an FMR of at most ``fmr``; None if there are too few trials to tell."""

    fmr: float
    fnmr: Estimate | None
    threshold: float | None

    @property
    def trials_needed(self) -> int:
        """The fewest non-mated trials that can support this FMR."""
        return trials_needed(self.fmr)


@dataclass(frozen=True, eq=False)
class Verification:
    """A matcher's 1:1 rates. Thresholds are on its higher-is-better scale.

    Attributes
    ----------
    mated, non_mated, failed
        The comparisons counted; those that failed are among the first two.
    thinning
        As in `Trials`.
    auc, min_cllr
        The area under the ROC, and `min_cllr` in bits.
    hull
        The corners of the ROC's convex hull.
    by_person
        The ``"eer"`` and, if there is one, the ``"fnmr"`` at the first FMR, for paired differences.
    """

    eer: Estimate
    fnmr_at_fmr: tuple[FnmrAtFmr, ...]
    det: ErrorCurve
    mated: int
    non_mated: int
    failed: int
    thinning: int
    eer_threshold: float
    auc: float
    min_cllr: float
    hull: ErrorCurve
    by_person: dict[str, PersonRate]

    @property
    def failure_rate(self) -> float:
        """The share of the comparisons counted that failed."""
        return self.failed / (self.mated + self.non_mated)

    def min_dcf(self, p_target: float) -> float:
        """The least normalised detection cost of any threshold, with this prior."""
        return float(detection_costs(self.hull, p_target).min())


def verification(trials: Trials, fmrs: Sequence[float], seed: int = 0) -> Verification | None:
    """The EER, the FNMR at given FMRs and the DET curve, with 95% intervals that resample people.

    Parameters
    ----------
    trials : Trials
        One matcher's 1:1 comparisons.
    fmrs : sequence of float
        The FMRs at which to give the FNMR, as fractions. Each takes 3 / FMR non-mated trials.
    seed : int
        Seeds the resampling.

    Returns
    -------
    Verification or None
        Its ``eer``, its ``fnmr_at_fmr`` with an entry for each FMR, and its ``det`` curve. Rates
        are fractions, and thresholds are higher-is-better. None without both kinds of trial.

    Examples
    --------
    At a threshold of 0.6, one of four mates is missed and one of four impostors is accepted.

    >>> scores = np.array([0.9, 0.8, 0.7, 0.3, 0.6, 0.2, 0.1, 0.0])
    >>> probe, gallery = np.array([0, 1, 2, 3, 0, 1, 2, 3]), np.array([0, 1, 2, 3, 1, 2, 3, 0])
    >>> trials = Trials("face", scores, "scores", probe == gallery, probe, gallery)
    >>> rates = verification(trials, fmrs=[0.01])
    >>> rates.eer.value
    0.25
    >>> rates.fnmr_at_fmr[0].fnmr is None, rates.fnmr_at_fmr[0].trials_needed
    (True, 300)
    """
    if trials.mated.all() or not trials.mated.any():
        return None
    scores, ordered = _sorted(trials)
    errors = _Errors(trials, scores, ordered, fmrs)
    resampled = errors.resampled(PersonWeights(errors.records, seed))
    eer, *fnmrs = map(partial(estimate, people=errors.people), errors.rates, resampled)
    points = {fmr: FnmrAtFmr(fmr, None, None) for fmr in fmrs}
    for fmr, fnmr, threshold in zip(errors.fmrs, fnmrs, errors.thresholds[1:], strict=True):
        points[fmr] = FnmrAtFmr(fmr, fnmr, float(threshold))
    by_person = {"eer": errors.by_person(0)}
    if fmrs and fmrs[0] in errors.fmrs:
        by_person["fnmr"] = errors.by_person(1)
    return Verification(
        eer=eer,
        fnmr_at_fmr=tuple(points.values()),
        det=ordered.det(),
        mated=len(ordered.mated),
        non_mated=len(ordered.non_mated),
        failed=int(np.count_nonzero(scores == -np.inf)),
        thinning=trials.thinning,
        eer_threshold=float(errors.thresholds[0]),
        auc=ordered.auc(),
        min_cllr=min_cllr_of(ordered),
        hull=ordered.hull(),
        by_person=by_person,
    )


def rates_at(
    trials: Trials, threshold: float, seed: int = 0
) -> tuple[Estimate | None, Estimate | None]:
    """The FMR and the FNMR at a threshold that is given; None for a kind with no trial."""
    if not len(trials.mated):
        return None, None
    scores = trials.read()
    records = _records(trials, np.where(np.isnan(scores), -np.inf, scores), np.array([threshold]))
    # A few people make few pairs, however many trials they have, and a pair errs as one.
    people = max(int(np.count_nonzero(records[2])), 2)
    each_pair = max(records[2].sum() / (people * (people - 1)), 1)
    fmr, fnmr = _resampled_rates(records, PersonWeights(records, seed), each_pair)
    mated, missed, non_mated, accepted = records.sum(axis=1)
    return (
        estimate(accepted / non_mated, fmr, people) if non_mated else None,
        estimate(missed / mated, fnmr, int(np.count_nonzero(records[0]))) if mated else None,
    )


def _sorted(trials: Trials) -> tuple[np.ndarray, SortedScores]:
    """The scores, with −inf for each that failed: in the trials' order, and sorted."""
    scores = trials.read()
    scores[np.isnan(scores)] = -np.inf
    return scores, SortedScores(scores[trials.mated], scores[~trials.mated])


class _Errors:
    """The EER, and the FNMR at each FMR that the trials support, with who made the errors."""

    def __init__(
        self, trials: Trials, scores: np.ndarray, ordered: SortedScores, fmrs: Sequence[float]
    ) -> None:
        self.curve = ordered.corners()
        self.fmrs = [
            fmr for fmr in dict.fromkeys(fmrs) if trials_needed(fmr) <= len(ordered.non_mated)
        ]
        eer, crossing = ordered.equal_error_rate()
        self.thresholds = np.array([crossing, *map(ordered.threshold_for, self.fmrs)], scores.dtype)
        self.measured = ordered.at(self.thresholds)
        self.rates = [eer, *self.measured.fnmr[1:]]
        self.records = _records(trials, scores, self.thresholds)
        mated_people, non_mated_people = (
            int(np.sum(side[0] > 0)) for side in np.split(self.records, 2)
        )
        self.people = min(mated_people, non_mated_people, len(ordered.non_mated))
        count = self.records.shape[1]
        self._names = np.arange(count) if trials.people is None else trials.people[:count]

    def by_person(self, place: int) -> PersonRate:
        """One of ``rates``, ready to be set against that of other trials."""

        def resample(weights: PersonWeights) -> np.ndarray:
            return self.resampled(weights)[place]

        return PersonRate(self.rates[place], self._names, self.records, resample, self.people)

    def resampled(self, weights: PersonWeights) -> list[np.ndarray]:
        """Each of ``rates`` in each resample.

        A resample moves the FMR and the FNMR at a threshold. The threshold that restores the FMR
        (or the equality of the two) is then read off the measured curve, so both errors count.
        """
        curve, measured = self.curve, self.measured
        fmr, fnmr = _resampled_rates(self.records, weights)
        factor = np.ones_like(fmr)
        np.divide(fmr, measured.fmr[:, None], out=factor, where=measured.fmr[:, None] > 0)
        fnmr_shift, fmr_shift = fnmr - measured.fnmr[:, None], fmr[0] - measured.fmr[0]
        rates = [curve.equal_error(fmr_shift, fnmr_shift[0])]
        for place, target in enumerate(self.fmrs, start=1):
            restored = np.searchsorted(-curve.fmr, -target / factor[place])
            rates.append(curve.fnmr[restored] + fnmr_shift[place])
        return rates


def _records(trials: Trials, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Each person's mated trials and misses at each threshold; then the same for the non-mated."""
    people = 1 + int(max(trials.probe_person.max(), trials.gallery_person.max()))

    # One count of each person's trials, by kind and by how many thresholds they reach, gives all.
    levels, place = np.unique(thresholds, return_inverse=True)
    counts = np.zeros(2 * (len(levels) + 1) * people, np.intp)
    for rows in row_blocks(len(scores), 1, max(BLOCK_CELLS, len(counts))):
        cell = trials.mated[rows] * (len(levels) + 1)
        for level in levels:
            cell += scores[rows] >= level
        for side in (trials.probe_person, trials.gallery_person):
            counts += np.bincount(cell * people + side[rows], minlength=len(counts))
    non_mated, mated = counts.reshape(2, -1, people).cumsum(axis=1)
    records = mated[-1], mated[place], non_mated[-1], non_mated[-1] - non_mated[place]
    return np.vstack(records, dtype=np.int32)  # Every rule keeps these, perhaps for a million.


def _resampled_rates(
    records: np.ndarray, weights: PersonWeights, imaginary_trials: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The FMR and the FNMR by [threshold, resample], from `_records`."""
    mated, non_mated = np.split(weights.totals(records), 2)
    trials_each = records[0].sum() / max(np.count_nonzero(records[0]), 1) or 1
    # The imaginary half people are always missed and never missed. But the more people have shown
    # their errors, the less reason is left to fear somebody far worse than the worst of them.
    misses = np.split(records, 2)[0][1:]
    worst = np.minimum(misses.max(axis=1), trials_each)
    people_missed = np.count_nonzero(misses, axis=1)
    prior_misses = worst + (trials_each - worst) / (
        1 + people_missed / _PEOPLE_TO_HALVE_PRIOR_EXCESS
    )
    always, never = prior_misses[:, None] * weights.two_halves()[:, None]
    fnmr = (mated[1:] + always) / (mated[0] + always + never)

    counts = np.split(records.sum(axis=1, keepdims=True), 2)[1]
    # A non-mated trial has two people, and so the product of two weights.
    factor = non_mated[1:] / np.maximum(non_mated[0], 1e-9) * counts[0] / np.maximum(counts[1:], 1)
    # Half an imaginary trial of each outcome, which counts once for each of its people.
    accepted, rejected = 2 * imaginary_trials * weights.two_halves()
    false_matches = np.where(counts[1:] > 0, factor, 1) ** 2 * (counts[1:] + accepted)
    return false_matches / (counts[0] + accepted + rejected), fnmr
