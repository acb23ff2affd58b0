"""How far a pilot can be extrapolated, and how large a pilot would go further.

No multiple here goes past what `make validate-forecast` tries.
"""

import math
from dataclasses import dataclass

MIN_GALLERY = 5
MIN_PEOPLE = 20
#: Ranks and lists reach this many times their gallery.
MAX_MULTIPLE_BY_RANKS = 10
#: Full scores reach people × gallery, up to this multiple of the gallery.
MAX_MULTIPLE_BY_SCORES = 1000
#: A threshold reaches FPIR × people × gallery, up to this multiple of the gallery.
MAX_MULTIPLE_OPEN_SET = 100


@dataclass(frozen=True)
class Pilot:
    """So many ``people`` searched a ``gallery``, with or without scores that show the tail."""

    people: int
    gallery: int
    has_scores: bool

    @property
    def is_too_small(self) -> bool:
        """Whether it cannot be extrapolated at all."""
        return self.gallery < MIN_GALLERY or self.people < MIN_PEOPLE

    @property
    def uses_scores(self) -> bool:
        """Whether it is extrapolated from its scores."""
        return self.has_scores and not self.is_too_small

    @property
    def reach(self) -> int:
        """The largest gallery for which it forecasts rank-1."""
        if self.is_too_small:
            return self.gallery
        by_ranks = MAX_MULTIPLE_BY_RANKS * self.gallery
        by_scores = min(self.people, MAX_MULTIPLE_BY_SCORES) * self.gallery
        return max(by_ranks, by_scores) if self.has_scores else by_ranks

    def open_set_reach(self, fpir: float) -> int:
        """The largest gallery whose threshold one of the pilot's searches is expected to reach."""
        times = min(fpir * self.people, MAX_MULTIPLE_OPEN_SET)
        return min(max(int(times * self.gallery + 1e-6), self.gallery), self.reach)

    def people_needed(self, gallery: int, fpir: float | None = None) -> int:
        """The people in a pilot with full scores that reaches ``gallery``, at ``fpir`` if given.

        Where this pilot's gallery holds only a share of its people, so does that one's.
        """
        share = min(self.gallery / self.people, 1)
        max_multiple = MAX_MULTIPLE_OPEN_SET if fpir else MAX_MULTIPLE_BY_SCORES
        for_tail = math.sqrt(gallery / share / (fpir or 1))
        needed = max(for_tail, gallery / max_multiple / share, MIN_GALLERY / share, MIN_PEOPLE)
        return math.ceil(needed - 1e-9)

    def why_not(self, gallery: int) -> str:
        """Why it has no rank-1 for a ``gallery`` past its reach, and what would have."""
        needed = f"a pilot of {self.people_needed(gallery):,} people"
        if not self.has_scores and not self.is_too_small:
            return (
                f"Without full scores, a forecast stops at {MAX_MULTIPLE_BY_RANKS} times the "
                f"gallery, which is {self.reach:,}. For {gallery:,}, it takes a gallery of "
                f"{math.ceil(gallery / MAX_MULTIPLE_BY_RANKS):,}, or every score of {needed}."
            )
        return (
            f"This pilot reaches a gallery of {self.reach:,}. For {gallery:,}, it takes {needed}."
        )
