"""Samples as a `ScoreSet`: the probes search the samples that are enrolled."""

from dataclasses import replace
from functools import partial

import numpy as np

from biocap_core.computed import ComputedScores
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.defaults import DEFAULT_FMRS
from biocap_core.errors import InputError
from biocap_core.evaluation.accuracy import Accuracy, Pairwise
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.engine import search
from biocap_core.fusion.rules import SingleMatcher
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.matchers import (
    Rotations,
    cosine,
    euclidean,
    hamming,
    is_binary,
    masked_hamming,
)
from biocap_core.parallel import beside
from biocap_core.trials import trials_of

# A search may cost as much as this many comparisons of vectors of this length, or of shorter ones.
MAX_COMPARISONS = 400_000_000
REFERENCE_FEATURES = 512
# Whatever the cost, this many probes are searched. Against a million entries, that takes minutes.
FEWEST_PROBES = 10_000
# A fusion sorts each search several times over, which costs far more than its scores.
FEWEST_FUSED_PROBES = 1000


def probes_to_search(
    samples: SampleSet, seed: int = 0, rotations: Rotations | None = None, is_fused: bool = False
) -> np.ndarray:
    """The rows of all probes or, if that would cost too much, of a random sample of them."""
    length = samples.features.shape[1] * (2 * rotations.reach + 1 if rotations else 1)
    affordable = (
        MAX_COMPARISONS
        * REFERENCE_FEATURES
        // max(length, REFERENCE_FEATURES)
        // len(samples.gallery_rows)
    )
    shuffled = np.random.default_rng(seed).permutation(samples.probe_rows)
    return np.sort(shuffled[: max(affordable, FEWEST_FUSED_PROBES if is_fused else FEWEST_PROBES)])


def is_uneven(samples: SampleSet) -> bool:
    """Whether a few people hold so many probes that half as many people would weigh as much."""
    probes = np.bincount(samples.person[samples.probe_rows])
    return bool(probes.sum() ** 2 / (probes @ probes) < np.count_nonzero(probes) / 2)


def untrained_scores(
    matcher: str, probes: np.ndarray, gallery: np.ndarray, rotations: Rotations | None = None
) -> ComputedScores:
    """The scores of "cosine", "euclidean" or "hamming". Only the last tries ``rotations``."""
    if matcher == "hamming" and (_has_masked_bits(probes) or _has_masked_bits(gallery)):
        return masked_hamming(probes, gallery, rotations)
    if matcher == "hamming":
        return hamming(probes, gallery, rotations)
    return {"cosine": cosine, "euclidean": euclidean}[matcher](probes, gallery)


def with_masks_applied(samples: SampleSet) -> SampleSet:
    """Binary codes with each valid bit as ±1, and each other one as 0."""
    if samples.masks is None:
        return samples
    signs = np.where(samples.features > samples.features.min(), np.int8(1), np.int8(-1))
    return replace(samples, features=signs * (samples.masks > 0), masks=None)


def is_code(features: np.ndarray) -> bool:
    """Whether the features are bits, perhaps as `with_masks_applied` writes them."""
    return is_binary(features) or _has_masked_bits(features)


def _has_masked_bits(features: np.ndarray) -> bool:
    is_ternary = features.dtype == np.int8 and features.min() >= -1 and features.max() <= 1
    return bool(is_ternary and features.min() < 0 and not features.all())


def score_samples(
    samples: SampleSet, matcher: str = "cosine", rotations: Rotations | None = None, seed: int = 0
) -> ScoreSet:
    """Search everybody with a matcher that needs no training: cosine, euclidean or hamming.

    Past `MAX_COMPARISONS`, the probes are sampled. ``rotations`` are those of an iris code.
    """
    samples = with_masks_applied(samples)
    if matcher == "hamming" and not is_code(samples.features):
        raise InputError(f"{samples.name}: the Hamming distance needs features of two values")
    rows = probes_to_search(samples, seed, rotations)
    gallery = Gallery(samples.take(rows), samples.take(samples.gallery_rows))
    scorer = partial(untrained_scores, matcher, rotations=rotations)
    unmerged = [gallery.trials(matcher, matcher, scorer)] if gallery.is_merged else []
    return gallery.score_set([gallery.matcher(matcher, matcher, scorer)], unmerged)


def search_alone(scores: ScoreSet) -> Searches:
    """The searches of a set's first matcher."""
    return search(scores, [[SingleMatcher((0,))]], np.zeros(len(scores.mates), int))[0]


def search_accuracy(samples: SampleSet, matcher: str = "cosine", seed: int = 0) -> Accuracy:
    """Enrol each person's first sample, search with the others, and measure the outcome.

    Parameters
    ----------
    samples
        With ``features`` of shape (samples, r).
    matcher
        ``"cosine"``, ``"euclidean"`` or ``"hamming"``.
    seed
        Seeds the intervals, and the choice of probes if there are too many to search.

    Returns
    -------
    Accuracy
        Its ``rank1``, ``operating_point``, ``verification`` and ``forecast`` are the reports'.

    Examples
    --------
    >>> samples = SampleSet([[1, 0], [0, 1], [5, 1], [1, 3]], ["a", "b", "a", "b"])
    >>> search_accuracy(samples).rank1.value
    1.0
    """
    scores = score_samples(samples, matcher, seed=seed)
    (output,) = scores.matchers
    with beside(
        lambda: Pairwise.of(matcher, trials_of(scores, output), DEFAULT_FMRS, seed)
    ) as rates:
        searches = search_alone(scores)
    return Accuracy(matcher, searches, seed, pairwise=rates.result(), kind=output.kind)
