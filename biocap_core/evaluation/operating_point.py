"""The threshold that holds false alarms to a given FPIR, and the FNIR that it costs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from biocap_core.data import first_seen_codes
from biocap_core.evaluation.differences import error_reduction
from biocap_core.evaluation.error_curve import SortedScores, trials_needed
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.open_set import Searches, open_set_curve
from biocap_core.evaluation.resampling import PersonRate, PersonWeights, estimate


@dataclass(frozen=True)
class OperatingPoint:
    """The lowest FNIR with an FPIR of at most ``fpir``; None if the searches cannot support that.

    Attributes
    ----------
    threshold
        On the higher-is-better scale.
    non_mated, mates_removed, people
        The searches without a mate, how many of those had theirs removed, and whose they are.
    """

    fpir: float
    gallery: int | None
    non_mated: int
    mates_removed: int
    people: int
    fnir: Estimate | None = None
    threshold: float | None = None

    @property
    def searches_needed(self) -> int:
        """The fewest searches without a mate that can support this FPIR."""
        return trials_needed(self.fpir)

    @property
    def people_needed(self) -> int:
        """With fewer, one person who resembles another would use up the whole FPIR."""
        return math.ceil(1 / self.fpir - 1e-6)

    @property
    def is_supported(self) -> bool:
        """Whether there are enough searches, and enough people, for this FPIR."""
        return self.non_mated >= self.searches_needed and self.people >= self.people_needed


def non_mated_searches(searches: Searches, fpir: float) -> np.ndarray:
    """A mask of the probes that measure false alarms.

    Those that have no mate serve alone if they are enough. Otherwise the others join them, searched
    again with their mate removed.
    """
    unmated = ~searches.probes.has_mate
    is_enough = _counted(searches, unmated, fpir).is_supported
    return unmated if is_enough or not searches.can_remove_mates else np.ones_like(unmated)


def operating_point(searches: Searches, fpir: float, seed: int = 0) -> OperatingPoint:
    """Set the threshold on these searches. The interval sets it again in each resample."""
    point = _counted(searches, non_mated_searches(searches, fpir), fpir)
    if not point.is_supported or not len(searches.mate_scores):
        return point
    errors = _Errors(searches, fpir)
    fnir = estimate(
        errors.fnir, errors.resampled(PersonWeights(errors.records, seed)), errors.people
    )
    return replace(point, fnir=fnir, threshold=errors.threshold)


def fnir_gain(searches: Searches, baseline: Searches, fpir: float, seed: int = 0) -> Estimate:
    """The baseline's FNIR minus that of ``searches``, on the same probes."""
    return error_reduction(fnir_by_person(searches, fpir), fnir_by_person(baseline, fpir), seed)


def fnir_by_person(searches: Searches, fpir: float) -> PersonRate:
    """The FNIR at ``fpir``, ready to be set against that of other searches."""
    errors = _Errors(searches, fpir)
    names = np.array(list(dict.fromkeys(searches.probes.person.tolist())), object)
    return PersonRate(errors.fnir, names, errors.records, errors.resampled, errors.people)


def _counted(searches: Searches, is_used: np.ndarray, fpir: float) -> OperatingPoint:
    used = searches.probes[is_used]
    counts = len(used), int(used.has_mate.sum()), used.people
    return OperatingPoint(fpir, searches.ranks.gallery_size, *counts)


class _Errors:
    """The threshold and the FNIR, with who was missed and who raised an alarm."""

    def __init__(self, searches: Searches, fpir: float) -> None:
        probes, is_used = searches.probes, non_mated_searches(searches, fpir)
        self._fpir, self._mate_scores = fpir, searches.mate_scores
        self._hits, self._tops = searches.ranks.hits(), probes.rival_score[is_used]
        self.threshold = float(SortedScores(self._mate_scores, self._tops).threshold_for(fpir))
        curve = open_set_curve(searches, thresholds=[self.threshold], non_mated=is_used)
        self.fnir = float(curve.fnir[0])
        self.people = min(searches.ranks.people, probes[is_used].people)
        # People without a probe come last, so that two matchers number the others alike.
        numbers = first_seen_codes(np.concatenate([probes.person, probes.rival]))
        person, rival = np.split(numbers, 2)
        self._mated = person[probes.has_mate]
        # Ranks owe nothing to the scores' units, and the sums of their roots seldom tie.
        scores = np.append(self._mate_scores, self._tops)
        _, level, ties = np.unique(scores, return_inverse=True, return_counts=True)
        order = np.sqrt(np.cumsum(ties) - (ties - 1) / 2)[level]
        whose = np.append(self._mated, person[is_used])
        self.records = np.bincount(whose, order, person.max() + 1).round(6)[None]
        self._alarmed = self._owners(person[is_used], rival[is_used])

    def _owners(self, person: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """Whose weight each search takes: near the threshold, that of its more confusable person.

        Look-alikes raise an alarm each way, and some enrolled samples draw many. Such alarms come
        and go together.
        """
        (records,) = self.records
        size = len(records)
        is_near = self._tops >= np.quantile(self._tops, 1 - min(3 * self._fpir, 1), method="higher")
        rival = np.where(is_near & (rival < size), rival, person)
        involved = np.append(person, rival)[np.tile(is_near, 2)]
        claim = np.bincount(involved, minlength=size) + records / (records.max() + 1)
        return np.where(claim[rival] > claim[person], rival, person)

    def resampled(self, weights: PersonWeights) -> np.ndarray:
        """The FNIR of each resample, just above the highest non-mated score that it must bar."""
        tops, size = self._tops, self.records.shape[1]
        # The levels to try lie thickest around the measured threshold.
        allowed = self._fpir * len(tops) * np.exp(4 * np.linspace(-1, 1, 161) ** 3)
        places = np.append(0, np.minimum(allowed.astype(int), len(tops) - 1))
        levels = np.unique(np.sort(tops)[::-1][places])
        searched, mated = weights.totals(
            np.array([np.bincount(who, minlength=size) for who in (self._alarmed, self._mated)])
        )
        alarming, quiet = weights.two_halves()
        alarms = weights.totals_above(levels, tops, self._alarmed, np.ones(len(tops))) + alarming
        too_many = alarms[:-1] > self._fpir * (searched + alarming + quiet)
        found = weights.totals_above(levels, self._mate_scores, self._mated, self._hits)
        found = found[too_many.sum(axis=0), np.arange(found.shape[1])]
        always, never = len(self._mated) / len(np.unique(self._mated)) * weights.two_halves()
        return 1 - (found + never) / (mated + always + never)
