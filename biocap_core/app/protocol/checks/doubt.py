"""What a check finds."""

from collections.abc import Iterator
from dataclasses import dataclass

#: A fault in a smaller share of the probes or comparisons moves a rate by less than its interval.
NOTABLE_SHARE = 0.01


@dataclass(frozen=True)
class Doubt:
    """Something that would make the headline false. The ``evidence`` ends with its way out."""

    evidence: str


#: A doubt stops the run. A text is a note, on something too small or too uncertain for that.
Findings = Iterator[Doubt | str]
