"""What the user said of their samples, and what a source of them holds."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from biocap_core.app.options.inputs import SampleOptions
from biocap_core.app.options.values import SIDES, image_shape
from biocap_core.app.reading.labels import Labels, label_sources
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.remembered import NOTHING_REMEMBERED, Reading
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.folders import Listing
from biocap_core.app.reading.samples.image_memory import Use, use_of
from biocap_core.resample import Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleReader(Reader):
    """A `Reader` with the other checked arguments of `read_samples`.

    Attributes
    ----------
    usual_resolution
        What image files are resized to, if the user gave no ``resolution``.
    use
        What the pixels of images are wanted for, which decides the memory that they will take.
    label_sources, labels
        The option --labels by side; and, once read, the labels of the input at hand.
    part
        Under a stated protocol, what the input holds: ``"probe"``, ``"gallery"``, ``"distractors"``
        or ``"both"`` sides. Otherwise ``""``.
    """

    resolution: Shape | None
    exclude: list[str]
    usual_resolution: Shape | None
    use: Use = "reading"
    label_sources: dict[str, object] = field(default_factory=dict)
    labels: Labels | None = None
    part: str = ""

    @classmethod
    def of(
        cls,
        options: SampleOptions,
        usual_resolution: Shape | None = None,
        labelled: bool = True,
        remembered: Reading = NOTHING_REMEMBERED,
    ) -> SampleReader:
        """The reader that these options make."""
        return cls._of(
            options,
            labelled,
            remembered,
            transpose=options.transpose,
            resolution=None if options.resolution is None else image_shape(options.resolution),
            exclude=options.exclude,
            usual_resolution=usual_resolution,
            use=use_of(options),
            label_sources=label_sources(options.labels),
        )

    @property
    def needs_people(self) -> bool:
        """Whether an input must name its people itself."""
        has_labels = self.labels is not None and self.labels.people is not None
        return self.labelled and not (self.pattern or self.usual_pattern or has_labels)

    @property
    def is_one_side(self) -> bool:
        """Whether the input holds a gallery or probes alone, whose people may all differ."""
        return self.part in SIDES


@dataclass(frozen=True, eq=False)
class Contents:
    """What one source holds, before any option names people or leaves samples out.

    Attributes
    ----------
    features : ndarray of shape (samples, features) or (samples, height, width), or None
        None for the image files of a ``listing``.
    roles
        For a table or an archive.
    is_attack
        The rows that --ignore leaves out by their type of attack.
    """

    source: str
    roster: Roster
    features: np.ndarray | None = None
    masks: np.ndarray | None = None
    listing: Listing | None = None
    roles: Roles | None = None
    is_attack: np.ndarray | None = None

    def where(self, row: int) -> str:
        """What a message calls a sample."""
        if self.roles is None or self.roles.table.is_archive:
            return f"{self.source}, sample {row + 1}"
        return self.roles.table.where(row)
