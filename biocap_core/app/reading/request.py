"""What the user said of their scores, for the readers and the protocol."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from biocap_core.app.options.inputs import ScoreOptions
from biocap_core.app.reading.labels import label_sources
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.remembered import NOTHING_REMEMBERED, Reading

#: As the value of --failed: no value is a code, however much it looks like one.
NO_CODE = "none"


@dataclass(frozen=True, eq=False, kw_only=True)
class Request(Reader):
    """The checked arguments of `read_scores`, and whether there is a truth and there are labels.

    ``remembered`` is how a model's files were read in training, where no option says otherwise.
    ``one_kind`` says that the input at hand holds mated scores alone, or non-mated ones alone.
    """

    failed: list[str]
    trials: bool
    gallery_size: int | None
    has_truth: bool
    has_labels: bool
    accepted: Collection[str]
    one_kind: bool = False
    remembered: Reading = NOTHING_REMEMBERED

    @classmethod
    def of(
        cls, options: ScoreOptions, labelled: bool = True, remembered: Reading = NOTHING_REMEMBERED
    ) -> Self:
        """The request that these options make."""
        return cls._of(
            options,
            labelled,
            remembered,
            transpose=options.transpose or remembered.transpose,
            failed=options.failed,
            trials=options.trials,
            gallery_size=options.gallery_size,
            has_truth=options.truth is not None,
            has_labels=bool(label_sources(options.labels)),
            accepted=options.accept,
            remembered=remembered,
        )

    def failure_codes(self, matcher: str | None = None) -> list[str]:
        """The values of --failed that hold for a matcher; without one, all of them."""
        pairs = (code.rpartition("=") for code in self.failed)
        return [code.strip() for name, _, code in pairs if matcher is None or name in ("", matcher)]
