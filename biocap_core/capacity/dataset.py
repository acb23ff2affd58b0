"""The one way in which a data set is measured, whether for itself or in a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Self

import numpy as np

from biocap_core.capacity.held_out import HeldOut, held_out_information
from biocap_core.capacity.plda_fitting import MAX_DIMENSION
from biocap_core.capacity.published import (
    Capacity,
    Channel,
    IcaCapacity,
    ica_capacity,
    measure_channel,
    pca_capacity,
)
from biocap_core.capacity.screening import Screened, screen
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.evaluation.accuracy import Accuracy
from biocap_core.evaluation.folds import subject_folds
from biocap_core.parallel import announce

# One FastICA iteration costs about M·n·(n + 100) steps. At this many, the curve takes minutes.
MAX_ICA_WORK = 4_000_000_000
# Images have a component for each person, so with all of those the cost would grow as M³.
ICA_COMPONENTS_OF_IMAGES = 256
# A report runs ICA on a second thread. Whoever asks for it meanwhile waits, and does not repeat it.
_ICA_LOCK = Lock()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A screened set of samples. Each of its measures is computed when it is first asked for.

    Attributes
    ----------
    components
        How many to keep for the paper's figures; by default all.
    given_folds
        Each person's fold, by label, if it is to match that in another set.
    fmrs
        The FMRs at which to give the FNMR of the held-out comparisons; by default, none.
    """

    screened: Screened
    seed: int = 0
    components: int | None = None
    given_folds: dict[str, int] | None = None
    fmrs: Sequence[float] = ()

    @classmethod
    def of(cls, samples: SampleSet, seed: int = 0) -> Dataset:
        """Screen ``samples``."""
        return cls(screen(samples), seed)

    @property
    def samples(self) -> SampleSet:
        """The samples that are measured: those that screening kept."""
        return self.screened.samples

    @property
    def name(self) -> str:
        """What the set is called."""
        return self.samples.name

    @cached_property
    def folds(self) -> dict[str, int]:
        """Each person's fold, by label, in the order of `SampleSet.person`."""
        people = self.samples.labels[self.samples.enrolled_rows].tolist()
        if self.given_folds:
            return {person: self.given_folds[person] for person in people}
        dealt = subject_folds(np.arange(len(people)), self.seed)
        return dict(zip(people, dealt.tolist(), strict=True))

    def with_folds(self, folds: dict[str, int]) -> Self:
        """This set with its people in these folds. If they are, nothing is measured twice."""
        return self if folds == self.folds else replace(self, given_folds=folds)

    @cached_property
    def channel(self) -> Channel:
        """The signal and the noise along each principal component."""
        announce(f"{self.name}: PCA")
        return measure_channel(self.samples, self.components)

    @cached_property
    def pca(self) -> Capacity:
        """The capacity paper's eq. (3)."""
        return pca_capacity(self.channel)

    @property
    def ica_components(self) -> int:
        """How many of the leading components ICA is given."""
        size = len(self.channel.eigenvalues)
        is_wide = self.samples.features.shape[1] > MAX_DIMENSION and not self.components
        return min(size, ICA_COMPONENTS_OF_IMAGES) if is_wide else size

    @property
    def is_ica_affordable(self) -> bool:
        """Whether ICA costs at most `MAX_ICA_WORK`."""
        size = self.ica_components
        return self.samples.identities * size * (size + 100) <= MAX_ICA_WORK

    @property
    def ica(self) -> IcaCapacity | None:
        """The capacity paper's eq. (6), or None where that is not affordable."""
        with _ICA_LOCK:
            return self._ica

    @cached_property
    def _ica(self) -> IcaCapacity | None:
        if not self.is_ica_affordable:
            return None
        announce(f"{self.name}: ICA")
        return ica_capacity(self.channel.leading(self.ica_components), self.seed)

    @property
    def capacities(self) -> dict[str, Capacity]:
        """``"PCA"`` and, if it was run, ``"ICA"``."""
        return {"PCA": self.pca} | ({"ICA": self.ica} if self.ica else {})

    @property
    def held_out(self) -> HeldOut | None:
        """The information on unseen people, or None for the reason `why_no_held_out`."""
        return self._held_out_or_reason[0]

    @property
    def why_no_held_out(self) -> str:
        """Why `held_out` is None, as part of a sentence; otherwise ``""``."""
        return self._held_out_or_reason[1]

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The accuracy of the held-out searches, with each person counted once."""
        if self.held_out is None:
            return None
        return Accuracy(self.name, replace(self.held_out.ranks, by_person=True), self.seed)

    @cached_property
    def _held_out_or_reason(self) -> tuple[HeldOut | None, str]:
        announce(f"{self.name}: held-out information")
        folds = np.array(list(self.folds.values()))[self.samples.person]
        try:
            return held_out_information(
                self.samples, self.seed, folds, self.fmrs, self.screened.repeated
            ), ""
        except InputError as error:
            return None, str(error).removeprefix(f"{self.samples.name}: ")
