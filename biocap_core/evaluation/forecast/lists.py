"""How long a candidate list must be in a gallery of another size."""

import math
from bisect import bisect_left

import numpy as np
import scipy  # Its submodules load on first use, which a refusal of bad input never needs.

from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.curve import Forecast
from biocap_core.evaluation.intervals import effective_probes, rate_band
from biocap_core.evaluation.list_length import ListLength


def list_length_among(
    gallery: int, ranks: MateRanks, measured: ListLength, forecast: Forecast
) -> ListLength:
    """The ``measured`` lengths, carried to a ``gallery`` for which the forecast has a point.

    In a smaller gallery they are exact averages. In a larger one of N, a mate whom a share p of
    strangers beat is within L places if p < G / N, where G is Gamma(L). The mean of ln G is ψ(L),
    so lists with the same exp(ψ(L)) / N hold about the same mates. Where the pilot's first place is
    enough, the forecast gives the N up to which it stays so.
    """
    size, target = ranks.gallery_size or 0, measured.target
    if gallery == size:
        return measured
    if gallery < size:
        return _in_smaller(gallery, ranks, target)

    def carried(length: int | None, end: int | None) -> int | None:
        if length is None:
            return None
        anchor, level = size, scipy.special.digamma(length)
        if length == 1:
            anchor = max(forecast.largest_gallery(target, end) or 0, size)
        elif end is None:
            lengths = np.array([length - 1, length])
            rates = [ranks.mean(ranks.hits(rank)) for rank in lengths]
            level = np.interp(target, rates, scipy.special.digamma(lengths))
        wanted = level + math.log(gallery / anchor) - 1e-9
        return 1 + bisect_left(range(1, gallery), wanted, key=scipy.special.digamma)

    return ListLength(target, carried(measured.measured, None), carried(measured.assured, 0))


def _in_smaller(gallery: int, ranks: MateRanks, target: float) -> ListLength:
    """A tie counts at its last place, and a mate past the end of its list as a miss."""
    rivals = (ranks.gallery_size or 0) - 1
    ahead, place = np.unique(np.minimum(ranks.above + ranks.tied - 1, rivals), return_inverse=True)
    kept_ahead = scipy.stats.hypergeom(rivals, ahead.clip(0)[:, None], gallery - 1)
    lengths = range(1, min(gallery, ranks.last_rank) + 1)

    def rates(length: int) -> tuple[float, float]:
        hits = kept_ahead.cdf(length - 1)[place, 0] * (ranks.tied > 0)
        rate = ranks.mean(hits)
        return rate, float(rate_band(rate, effective_probes(hits, ranks))[0])

    def shortest(which: int) -> int | None:
        index = bisect_left(lengths, target - 1e-12, key=lambda length: rates(length)[which])
        return lengths[index] if index < len(lengths) else None

    return ListLength(target, shortest(0), shortest(1))
