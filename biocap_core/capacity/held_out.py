"""Identity information measured on people whom the model has never seen.

People are dealt into five folds. For each, a `Plda` is fitted on the other four, and scores the
pairs of captures in the fifth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from biocap_core.capacity.calibration import Seen
from biocap_core.capacity.contrastive import contrastive_nats
from biocap_core.capacity.plda import Plda, Setting
from biocap_core.capacity.plda_fitting import FoldedSamples
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.evaluation.accuracy import Pairwise
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.folds import FOLDS, subject_folds
from biocap_core.evaluation.intervals import Estimate, cross_validated_mean
from biocap_core.evaluation.open_set import Probes, Searches
from biocap_core.evaluation.rivals import Rivals
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.searches import search_alone
from biocap_core.parallel import progress
from biocap_core.trials import Trials, trials_of

# This keeps the cost of the searches linear in the number of people.
MAX_PROBES_PER_FOLD = 4000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The outcome of `held_out_information`.

    Attributes
    ----------
    nats
        The mean log-likelihood ratio of two captures of one person, over all components. It is
        the model's own figure, and can exceed the truth where the features are not Gaussian.
    lower_bound
        The contrastive bound on the same information, which holds for any features.
    by_person, folds : ndarray, shape (M,)
        Each person's mean log-likelihood ratio, and fold, in the order of `SampleSet.person`.
    searches
        Each probe's search among the enrolled samples of its own fold.
    settings
        The dimension and shrinkage chosen for each fold.
    pairwise
        The 1:1 rates of the comparisons in those searches, if they were asked for.
    """

    nats: Estimate
    by_person: np.ndarray
    folds: np.ndarray
    searches: Searches
    settings: tuple[Setting, ...]
    pairwise: Pairwise = Pairwise("plda")
    lower_bound: Estimate = Estimate(0.0, (0.0, 0.0))

    @property
    def bits(self) -> Estimate:
        """`nats` in bits."""
        value, low, high = (nats / math.log(2) for nats in (self.nats.value, *self.nats.interval))
        return Estimate(value, (low, high))

    @property
    def cap(self) -> float:
        """The most that `lower_bound` could be: ln of the size of the largest fold."""
        return float(np.log(np.bincount(self.folds).max()))

    @property
    def ranks(self) -> MateRanks:
        """The rank of each probe's mate in its search."""
        return self.searches.ranks


def held_out_information(
    samples: SampleSet,
    seed: int = 0,
    folds: np.ndarray | None = None,
    fmrs: Sequence[float] = (),
    searched: SampleSet | None = None,
) -> HeldOut:
    """Estimate the information that two captures share, on people whom the model never saw.

    It is the mean over mated pairs of ln p(x, y) − ln p(x) − ln p(y), where each of five folds of
    people is scored by a `Plda` fitted on the other four.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r), of 10 people or more. Everyone needs two samples or more.
    seed : int
        Seeds the folds, the intervals and any sampling of the probes.
    folds : ndarray of int, shape (samples,), optional
        Each sample's fold, from 0 to 4, with all of a person's in one. By default, people are
        dealt at random.
    fmrs : sequence of float
        The FMRs, as fractions, at which to measure the 1:1 rates too.
    searched : SampleSet, optional
        The set to search, if that is ``samples`` with the outliers that no model should be fitted
        to: a matcher in use would meet them.

    Returns
    -------
    HeldOut
        Its ``nats`` and ``lower_bound`` are in nats over all components, with 95% intervals.
        ``by_person`` has shape (M,), and ``searches`` holds each probe's search of its own fold.

    Examples
    --------
    Captures with a correlation of 0.8 share −½ ln(1 − 0.8²) = 0.51 nats.

    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> samples = gaussian_identities(1000, 3, between=[4])
    >>> round(held_out_information(samples).nats.value, 1)
    0.5
    """
    folds = subject_folds(samples.person, seed) if folds is None else np.asarray(folds)
    data = FoldedSamples(samples, folds)
    records = _evidence_by_fold(data)
    searched = searched or samples
    search_folds = _folds_of_searched(searched, samples, folds)
    gallery = int(np.bincount(search_folds).min())
    by_person, names = np.empty(samples.identities), searched.labels[searched.enrolled_rows]
    outcomes, probes, tops, settings, trials, bounds = [], [], [], [], [], []
    for fold in progress(range(FOLDS), "Scoring held-out people"):
        train = [other for other in range(FOLDS) if other != fold]
        values, moments = data.seen_from(train)
        model, setting = data.fit([moments[other] for other in train], records[fold])
        settings.append(setting)
        person = data.person[fold]
        evidence = model.mated_log_ratios(model.encode(values[fold]), person)
        by_person[samples.person[data.rows[fold]]] = evidence[person]
        scores = _score_set(model, _with_features(samples, folds == fold, values[fold]), seed)
        bounds.append(_contrastive_by_person(scores))
        if searched is not samples:
            unseen = searched.take(search_folds[searched.person] == fold)
            scores = _score_set(data.on_features(model, train), unseen, seed)
        people = np.flatnonzero(search_folds == fold).astype(np.int32)
        alone = search_alone(scores)
        outcomes.append([*_in_gallery_of(gallery, alone, scores), people[scores.mates]])
        probes.append(alone.probes)
        if alone.rivals:
            tops.append(alone.rivals)
        fold_trials = trials_of(scores, scores.matchers[0], 1 / FOLDS) if fmrs else None
        if fold_trials:
            probe, enrolled = people[fold_trials.probe_person], people[fold_trials.gallery_person]
            trials.append(
                replace(fold_trials, probe_person=probe, gallery_person=enrolled, people=names)
            )
    above, tied, mate_scores, person = map(np.concatenate, zip(*outcomes, strict=True))
    ranks = MateRanks(above, tied, person, gallery)
    every_probe = Probes.joined(probes)
    rivals = Rivals.joined(tops) if len(tops) == FOLDS else None
    searches = Searches(ranks, mate_scores, np.empty(0), every_probe, gallery > 1, rivals=rivals)
    rates = Pairwise.of("plda", Trials.joined(trials) if trials else None, fmrs, seed)
    folds = folds[samples.enrolled_rows]
    nats = cross_validated_mean(by_person, folds)
    bound = cross_validated_mean(
        np.concatenate(bounds), np.repeat(np.arange(FOLDS), list(map(len, bounds)))
    )
    held_out = HeldOut(nats, by_person, folds, searches, tuple(settings), rates)
    low, high = bound.interval
    return replace(held_out, lower_bound=Estimate(bound.value, (low, min(high, held_out.cap))))


def _evidence_by_fold(data: FoldedSamples) -> list[list[dict[Setting, Seen]]]:
    """A fold's setting is chosen on the other four, each seen by axes fitted without either."""
    pairs = list(combinations(range(FOLDS), 2))
    records: list[list[dict[Setting, Seen]]] = [[] for _ in range(FOLDS)]
    for (first, second), seen in zip(pairs, data.evidence(pairs), strict=True):
        records[second].append(seen[0])
        records[first].append(seen[1])
    return records


def _folds_of_searched(searched: SampleSet, samples: SampleSet, folds: np.ndarray) -> np.ndarray:
    """Each searched person's fold. People who are not in ``samples`` get one by their position."""
    fold_of = dict(zip(samples.labels.tolist(), folds, strict=True))
    enrolled = searched.labels[searched.enrolled_rows].tolist()
    return np.array([fold_of.get(label, n % FOLDS) for n, label in enumerate(enrolled)])


def _contrastive_by_person(scores: ScoreSet) -> np.ndarray:
    """The mean of `contrastive_nats` over the probes of each person who has any."""
    by_probe = contrastive_nats(scores.matchers[0].values, scores.mates)
    person_of_probe = np.unique(scores.mates, return_inverse=True)[1]
    return np.bincount(person_of_probe, by_probe) / np.bincount(person_of_probe)


def _with_features(samples: SampleSet, rows: np.ndarray, features: np.ndarray) -> SampleSet:
    """These rows with other features. Taking them first would copy the old ones."""
    return replace(replace(samples, features=samples.features[:, :1]).take(rows), features=features)


def _score_set(model: Plda, unseen: SampleSet, seed: int) -> ScoreSet:
    rows = np.sort(np.random.default_rng(seed).permutation(unseen.probe_rows)[:MAX_PROBES_PER_FOLD])
    # The bound on the information needs every probe's mate, whatever its camera or session.
    gallery = Gallery(replace(unseen.take(rows), settings=None), unseen.take(unseen.enrolled_rows))
    return gallery.score_set([gallery.matcher("plda", "plda", model.scores)])


def _in_gallery_of(gallery: int, searches: Searches, scores: ScoreSet) -> tuple[np.ndarray, ...]:
    """``above``, ``tied`` and the mate's score of each probe, in a gallery of ``gallery``."""
    people = len(scores.gallery_subjects)
    above, tied, mate_scores = searches.ranks.above, searches.ranks.tied, searches.mate_scores
    # A fold with a person to spare drops a rival, so that all galleries are of one size.
    for step in range(1, people - gallery + 1):
        spare = scores.matchers[0].values[np.arange(len(above)), (scores.mates + step) % people]
        above = np.maximum(above - (spare > mate_scores), 0)
        tied = np.maximum(tied - (spare == mate_scores), 1)
    return above, tied, mate_scores
