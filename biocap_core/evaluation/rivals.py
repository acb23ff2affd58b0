"""What a forecast needs of each search: the mate's score, and those of its nearest rivals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

#: The places whose score is kept. Past the first few, scores change smoothly with the place.
PLACES = np.append(np.arange(1, 32), np.geomspace(32, 2560, 25).round()).astype(int)
#: `Rivals.floor_and_spread` looks no further down a list than this place.
DEEPEST_FLOOR = 256


@dataclass(frozen=True, eq=False)
class Rivals:
    """The top of each search of a full gallery. Higher is better, and −inf is no score.

    Attributes
    ----------
    scores : ndarray, shape (probes, places)
        The non-mated scores at as many of `PLACES` as the gallery has.
    mates : ndarray, shape (probes,)
        The mate's score.
    has_mate : ndarray of bool, shape (probes,)
    gallery
        How many people were searched.
    """

    scores: np.ndarray
    mates: np.ndarray
    has_mate: np.ndarray
    gallery: int

    @classmethod
    def of(
        cls,
        non_mated: np.ndarray,
        mates: np.ndarray,
        has_mate: np.ndarray,
        deepest: int = PLACES[-1],
    ) -> Self:
        """From ``non_mated[probe, gallery]``, which has −inf in place of each mate."""
        gallery = non_mated.shape[1]
        places = PLACES[: max(np.searchsorted(PLACES, min(gallery, deepest + 1)), 1)]
        best = np.partition(non_mated, -places[-1], axis=1)[:, -places[-1] :]
        return cls(np.sort(best, axis=1)[:, -places], mates, has_mate, gallery)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The probes of all these, which searched galleries of about one size."""
        width = min(part.scores.shape[1] for part in parts)
        return cls(
            np.concatenate([part.scores[:, :width] for part in parts]),
            np.concatenate([part.mates for part in parts]),
            np.concatenate([part.has_mate for part in parts]),
            min(part.gallery for part in parts),
        )

    @property
    def show_a_tail(self) -> bool:
        """False if nearly every search has the same best score, as ranks and scaled scores do."""
        best = np.maximum(self.mates, self.scores[:, 0])
        counts = np.unique(best[best > -np.inf], return_counts=True)[1]
        return bool(counts.max(initial=0) < 0.9 * counts.sum() and (self.scores > -np.inf).any())

    def take(self, rows: np.ndarray) -> Self:
        """These probes alone."""
        return type(self)(self.scores[rows], self.mates[rows], self.has_mate[rows], self.gallery)

    def mapped(self, rising: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The searches with every score put through a ``rising`` function."""
        return replace(self, scores=rising(self.scores), mates=rising(self.mates))

    def with_mates_of(self, rescaled: Self) -> Self:
        """These searches, with mates that stand as far out as they do in the ``rescaled`` ones."""
        with np.errstate(all="ignore"):
            floor, spread = self.floor_and_spread()
            rescaled_floor, rescaled_spread = rescaled.floor_and_spread()
            mates = floor + (rescaled.mates - rescaled_floor) * spread / rescaled_spread
        return replace(self, mates=np.where(np.isfinite(mates), mates, rescaled.mates))

    def at(self, places: np.ndarray) -> np.ndarray:
        """The finite scores at ``places[place]`` or ``places[probe, place]``, interpolated."""
        last = self.scores.shape[1] - 1
        position = np.interp(np.log(places), np.log(PLACES[: last + 1]), np.arange(last + 1))
        before, rows = position.astype(int), np.arange(len(self.scores))[:, None]
        higher, lower = self.scores[rows, before], self.scores[rows, np.minimum(before + 1, last)]
        return higher + (position - before) * (lower - higher)

    def floor_and_spread(self) -> tuple[np.ndarray, np.ndarray]:
        """Each probe's score well down its list, and the mean excess over that; shapes (probes,).

        The best score takes no part, so that it stays as much of a surprise as the mate's.
        """
        count = max(np.searchsorted(PLACES, min(self.gallery // 2, DEEPEST_FLOOR), "right"), 3)
        scores = self.scores[:, 1:count].astype(float)
        floor, stands_for = scores[:, -1], np.diff(PLACES[: scores.shape[1] + 1])
        return floor, np.average(scores - floor[:, None], axis=1, weights=stands_for)

    @cached_property
    def usable(self) -> np.ndarray:
        """The probes that have any score, in an order that follows those, and not their names."""
        order = np.lexsort((self.scores[:, 0], self.mates))
        first = np.array([self.mates, self.scores[:, 0]])[:, order]
        if (first[:, 1:] == first[:, :-1]).all(axis=0).any():  # Only then do the others matter.
            order = np.lexsort((self.has_mate, *self.scores.T[::-1], self.mates))
        return order[np.maximum(self.mates, self.scores[:, 0])[order] > -np.inf]

    def untied(self, rng: np.random.Generator) -> Self:
        """The searches with ties broken at random, and failed non-mated scores at the bottom."""
        scores = np.column_stack([self.mates, self.scores]).astype(float)
        np.maximum(scores[:, 1:], scores[scores > -np.inf].min(), out=scores[:, 1:])
        scores = spread_ties(scores, rng)
        return replace(self, mates=scores[:, 0], scores=-np.sort(-scores[:, 1:], axis=1))


def spread_ties(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scatter equal scores between their value and the next higher one. −inf stays as it is."""
    is_scored = scores > -np.inf
    values, level, counts = np.unique(scores[is_scored], return_inverse=True, return_counts=True)
    is_tied = counts > 1
    if not is_tied.any():
        return scores
    gaps, reach = np.diff(values), np.zeros(scores.shape, scores.dtype)
    reach[is_scored] = (np.append(gaps, gaps[-1] if len(gaps) else 1) * is_tied)[level]
    return scores + reach * rng.random(scores.shape)
