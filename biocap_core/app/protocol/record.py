"""The record of how the inputs were read, and of who is compared with whom."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from biocap_core.app.messages import option_text
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.reading.roles import FileReading
from biocap_core.data import Provenance

#: What says which comparisons are mated.
Mates = Literal["truth", "label", "people", "equal IDs", "nothing"]
#: How a matcher's scores of every sample against every sample hold each pair.
Mirroring = Literal["both ways", "once", "once, opposite a filler"]
#: Which samples of images or embeddings are enrolled.
Enrolled = Literal["first", "by side", "by file"]

_MATES = {
    "truth": "The truth file says which pairs are mated.",
    "label": "The scores' own labels say which pairs are mated.",
    "people": "Two samples are mated if they name one person.",
    "equal IDs": "A probe's mate is the gallery entry with the same ID.",
    "nothing": "The probes' mates are unknown.",
}
_MOST_NAMES_SHOWN = 6


@dataclass(frozen=True)
class Protocol:
    """Decided once from names, shapes and options, and then applied.

    Attributes
    ----------
    reading
        The part that a model applies to new files, with whether the comparisons are trials.
    mirrored
        For each matcher that compared every sample with every sample.
    equal_ids_are_one_sample
        Whether a probe and an entry with one ID are one sample, whose score does not count.
    enrolled, enrol, pool, distractors
        For images and embeddings: which are enrolled, how many of each person at most, how they
        score, and whether a file adds more people.
    apart, accepted
        The options --apart and --accept.
    """

    files: tuple[FileReading, ...]
    reading: Reading
    mates: Mates
    mirrored: Mapping[str, Mirroring] = field(default_factory=dict, hash=False)
    equal_ids_are_one_sample: bool = False
    enrolled: Enrolled | None = None
    enrol: int | None = None
    pool: str | None = None
    distractors: bool = False
    apart: str | None = None
    accepted: tuple[str, ...] = ()

    @property
    def trials(self) -> bool:
        """Whether the comparisons are a list of 1:1 trials, and no search."""
        return self.reading.trials

    def announce(self) -> None:
        """Log the record, which the command line prints before the work starts."""
        lines = [*map(file_line, self.files), self.summary]
        logging.getLogger("biocap").info("Read as:\n  %s", "\n  ".join(lines))

    @property
    def summary(self) -> str:
        """Who is compared with whom, in a few sentences."""
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        yield "A list of 1:1 trials." if self.trials else "Each probe searches the gallery."
        if self.enrolled:
            count = "sample is" if self.enrol in (None, 1) else f"{self.enrol} samples are"
            yield {
                "first": f"Each person's first {count} enrolled.",
                "by side": "The input says which samples are enrolled.",
                "by file": "The samples of --gallery are enrolled.",
            }[self.enrolled]
        if self.pool == "mean":
            yield "A person is enrolled as the mean of their samples."
        if self.distractors:
            yield "Each distractor is one more person."
        yield _MATES[self.mates]
        if self.reading.pattern:
            yield f"The person is found by {option_text('pattern', self.reading.pattern)}."
        if self.mirrored:
            yield "A pair's score counts both ways."
        if self.equal_ids_are_one_sample:
            yield "No sample is compared with itself."
        if self.apart:
            yield f"Mates with the same {self.apart} are not compared."


def reading_of(provenance: Provenance) -> Reading:
    """What a model of this data remembers of how it was read."""
    return provenance.protocols[0].reading if provenance.protocols else Reading()


def file_line(file: FileReading) -> str:
    """One file's layout and roles, in words."""

    def listed(names: tuple[str, ...]) -> str:
        if len(names) > _MOST_NAMES_SHOWN:
            return f"{names[0]} to {names[-1]} ({len(names):,})"
        return ", ".join(names)

    roles = (f"{role.replace('_', ' ')} = {listed(names)}" for role, names in file.roles.items())
    unused = [f"{len(file.unused):,} not used"] if file.unused else []
    return f"{file.source}: {'; '.join([file.layout, *roles, *unused])}."
