"""How small can a template be? Rank-1 and FNIR against bytes, on people the codec never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biocap_core.computed import ComputedScores
from biocap_core.data import SampleSet
from biocap_core.defaults import DEFAULT_FPIR
from biocap_core.errors import InputError
from biocap_core.evaluation.intervals import Estimate, paired_gain, rate_within
from biocap_core.evaluation.open_set import Searches
from biocap_core.evaluation.operating_point import operating_point
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.searches import search_alone, untrained_scores
from biocap_core.planning.codec import Codec, checked_size, fit_codecs, unfit_rows
from biocap_core.planning.codec_spectrum import MAX_COMPLETED_FEATURES

#: The loss of rank-1 that counts as small: one point.
TOLERANCE = 0.01
#: Ten people to fit the codec, and ten to search.
MIN_PEOPLE = 20
# These bound the cost. The people who have a probe are taken first.
_MAX_PEOPLE, _MAX_VALUES, _MAX_PROBES = 10_000, 2**23, 5000
# Nobody needs to store more than float32, however the features were read.
_MAX_BYTES_A_FEATURE = 4


@dataclass(frozen=True)
class SizeAccuracy:
    """The searches of templates of one size. Rates are fractions, with 95% intervals by person.

    Attributes
    ----------
    fnir
        At a threshold set for this size; None if the searches are too few for the FPIR.
    rank1_loss
        The full template's rank-1 less this one's, paired on the probes.
    """

    n_bytes: int
    rank1: Estimate
    fnir: Estimate | None
    rank1_loss: Estimate


@dataclass(frozen=True, eq=False)
class TemplateSizes:
    """The outcome of `template_sizes`.

    Attributes
    ----------
    sizes
        Each size that was tried, smallest first.
    full
        The same searches of the full templates, counted as four bytes a feature, or as fewer if
        that is how the features are held.
    smallest
        The smallest size that, like every larger one tried, loses at most a point of rank-1; None
        if there is none. It holds for a gallery of this size: a larger one needs more bytes.
    fitted_people, gallery, probes
        How many people the codec was fitted on, how many others were enrolled, and how many
        probes with a mate searched them.
    codecs
        For each size that was asked for, the codec fitted on everybody.
    is_confined
        Whether the features are so many that only the span of the fitting samples is coded.
    """

    matcher: str
    fpir: float
    sizes: tuple[SizeAccuracy, ...]
    full: SizeAccuracy
    smallest: SizeAccuracy | None
    fitted_people: int
    gallery: int
    probes: int
    codecs: dict[int, Codec]
    is_confined: bool

    @property
    def is_settled(self) -> bool:
        """Whether the whole interval of the loss at `smallest` is within a point too."""
        return self.smallest is not None and self.smallest.rank1_loss.interval[1] <= TOLERANCE


def template_sizes(
    samples: SampleSet,
    matcher: str = "cosine",
    template_bytes: Sequence[int] = (),
    fpir: float = DEFAULT_FPIR,
    seed: int = 0,
) -> TemplateSizes:
    """Measure rank-1 and FNIR against the size of the enrolled template.

    Codecs are fitted on a random half of the people. The other half's enrolled templates are
    encoded and decoded, and searched by that half's unchanged probes. The sizes double from 4
    bytes to half a byte a feature, and on to half of the full size while rank-1 is over a point
    short of the full template's. A sample that lies far from all the others is in the searches,
    but no codec is fitted to it.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r), of 20 people or more. Its own gallery and pooling are
        kept: each enrolled sample is coded or, if they are pooled by their mean, that mean.
    matcher : {"cosine", "euclidean"}
        What compares a probe with a template.
    template_bytes : sequence of int
        More sizes to try. Each also gets a codec fitted on everybody, for use.
    fpir : float
        The FPIR, as a fraction, at which FNIR is measured.
    seed : int
        Seeds the halves, the codecs and the intervals.

    Returns
    -------
    TemplateSizes

    Examples
    --------
    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> people = gaussian_identities(400, 3, between=np.geomspace(12, 2, 32))
    >>> found = template_sizes(people, "euclidean", template_bytes=[6])
    >>> [size.n_bytes for size in found.sizes], found.full.n_bytes, found.gallery
    ([4, 6, 8, 16], 128, 200)
    >>> found.smallest.rank1_loss.value <= 0.01, list(found.codecs)
    (True, [6])
    """
    asked = sorted({checked_size(size) for size in template_bytes})
    if not 0 < fpir < 1:
        raise InputError(f"`fpir` must be a fraction between 0 and 1, not {fpir!r}")
    # Which samples are far is judged on them all, since a half may hold more than its share.
    to_fit = replace(samples, is_failed=unfit_rows(samples))
    fitting, unseen = halves(to_fit, seed)[0], halves(samples, seed)[1]
    gallery = _gallery(unseen, seed)
    features = samples.features.shape[1]
    full_bytes = features * min(samples.features.itemsize, _MAX_BYTES_A_FEATURE)
    # Short vectors start lower, so that they too get two sizes.
    ladder = [2**k for k in range(12) if min(4, features / 4) <= 2**k <= full_bytes / 2]
    tried = sorted({*ladder, *asked})
    codecs = fit_codecs(fitting, tried, matcher=matcher, seed=seed)
    baseline = _searches(gallery, matcher, None)

    def measured(n_bytes: int, searches: Searches) -> SizeAccuracy:
        ranks = searches.ranks
        loss = paired_gain(baseline.ranks.hits(), ranks.hits(), ranks.person, seed)
        fnir = operating_point(searches, fpir, seed).fnir
        return SizeAccuracy(n_bytes, rate_within(ranks, 1, seed), fnir, loss)

    sizes: list[SizeAccuracy] = []
    smallest = None
    has_spare_bytes = False
    for codec in codecs:
        is_needless = has_spare_bytes or (smallest and codec.n_bytes > features / 2)
        if is_needless and codec.n_bytes not in asked:
            continue
        has_spare_bytes = codec.bits.sum() < 8 * codec.n_bytes
        size = measured(codec.n_bytes, _searches(gallery, matcher, codec))
        sizes.append(size)
        smallest = (smallest or size) if size.rank1_loss.value <= TOLERANCE + 1e-12 else None
    for_use = fit_codecs(to_fit, asked, matcher=matcher, seed=seed) if asked else []
    return TemplateSizes(
        matcher,
        fpir,
        tuple(sizes),
        measured(full_bytes, baseline),
        smallest,
        fitting.identities,
        len(gallery.people),
        len(baseline.mate_scores),
        dict(zip(asked, for_use, strict=True)),
        features > MAX_COMPLETED_FEATURES,
    )


def halves(samples: SampleSet, seed: int = 0) -> tuple[SampleSet, SampleSet]:
    """Deal the people at random into the two halves that `template_sizes` uses.

    Parameters
    ----------
    samples : SampleSet
        Of 20 people or more.
    seed : int
        Seeds the deal.

    Returns
    -------
    fitting, unseen : SampleSet
        All of a person's samples are in one of them.

    Examples
    --------
    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> [half.identities for half in halves(gaussian_identities(21, 2, between=[1]))]
    [11, 10]
    """
    if samples.identities < MIN_PEOPLE:
        raise InputError(
            f"{samples.name}: too few people to try smaller templates, which needs {MIN_PEOPLE} "
            "or more"
        )
    lot = np.random.default_rng(seed).permutation(samples.identities)
    has_probe = np.bincount(samples.person[samples.probe_rows], minlength=len(lot)) > 0
    order = np.lexsort((lot, ~has_probe))[:_MAX_PEOPLE]
    values = np.bincount(samples.person)[order].cumsum() * samples.features.shape[1]
    is_used = np.isin(samples.person, order[: max(np.sum(values <= _MAX_VALUES), 2 * MIN_PEOPLE)])
    is_fitted = lot[samples.person] % 2 == 0
    return samples.take(is_used & is_fitted), samples.take(is_used & ~is_fitted)


def _gallery(unseen: SampleSet, seed: int) -> Gallery:
    rows = np.sort(np.random.default_rng(seed).permutation(unseen.probe_rows)[:_MAX_PROBES])
    if len(rows) and len(unseen.gallery_rows):
        gallery = Gallery(unseen.take(rows), unseen.take(unseen.gallery_rows))
        if len(gallery.people) > 1 and np.any(gallery.mates >= 0):
            return gallery
    raise InputError(
        f"{unseen.name}: too few people have both an enrolled sample and a probe to try smaller "
        "templates on half of them"
    )


def _searches(gallery: Gallery, matcher: str, codec: Codec | None) -> Searches:
    def scorer(probes: np.ndarray, templates: np.ndarray) -> ComputedScores:
        if codec:
            # A template of zeros fails under cosine, and must go on failing.
            is_coded = templates.any(axis=1) | (matcher != "cosine")
            templates = templates.astype(float)
            templates[is_coded] = codec.decode(codec.encode(templates[is_coded]))
        return untrained_scores(matcher, probes, templates)

    return search_alone(gallery.score_set([gallery.matcher(matcher, matcher, scorer)]))
