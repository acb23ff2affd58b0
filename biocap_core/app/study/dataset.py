"""One input under one encoder, with the matchers that compare its features."""

from dataclasses import dataclass, replace
from functools import cached_property

from biocap_core.app.options.commands import ReportOptions
from biocap_core.app.protocol.encoding import Encoding
from biocap_core.app.study.row import Row, measure, measure_matcher
from biocap_core.capacity.dataset import Dataset
from biocap_core.capacity.held_out import HeldOut
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.evaluation.retrieval import retrieval_of_people
from biocap_core.matching.encoders import PIXELS
from biocap_core.matching.matchers import LABELS
from biocap_core.matching.searches import is_uneven, score_samples, search_alone
from biocap_core.parallel import announce


@dataclass(frozen=True, eq=False, kw_only=True)
class EncodedDataset(Dataset):
    """A `Dataset` whose features were made by ``encoding``, measured as the ``options`` ask."""

    encoding: Encoding
    options: ReportOptions

    @property
    def name(self) -> str:
        """What reports call the set, with its encoder if it has one."""
        encoder = self.encoding.encoder
        return self.samples.name if encoder == PIXELS else f"{self.samples.name} ({encoder.name})"

    def has(self, name: str) -> bool:
        """Whether the matcher of this name in results.json is one of this set's."""
        return name in map(self.encoding.name_of, self.encoding.matchers)

    def check(self) -> None:
        """Refuse the set now, before anything slow begins, if it cannot be measured."""
        size = len(self.channel.eigenvalues)
        if size < (self.components or 0):
            raise InputError(f"{self.name}: has {size:,} components; --components cannot be more")
        if self.encoding.matchers == ("plda",) and self.held_out is None:
            raise InputError(
                f"{self.name}: {self.why_no_held_out}; in place of plda, pass --matcher cosine"
            )

        if "plda" in self.encoding.matchers and self.screened.everyone.is_enrolled is not None:
            raise InputError(
                f"{self.name}: here PLDA searches a fifth of the people at a time, and so cannot "
                "keep a stated gallery; pass --matcher cosine, or run `biocap fuse --samples`"
            )

    @cached_property
    def matchers(self) -> dict[str, Row]:
        """Each matcher's searches, by its name in results.json. PLDA needs `held_out`."""
        measured = []
        for matcher in self.encoding.matchers:
            if matcher != "plda":
                measured.append(self._untrained(matcher))
            elif self.held_out:
                measured.append(self._plda(self.held_out))
        return {row.label: row for row in measured}

    def _untrained(self, matcher: str) -> Row:
        announce(f"{self.name}: searching by {LABELS[matcher]}")
        samples, name = self.screened.everyone, self.encoding.name_of(matcher)
        scores = score_samples(samples, matcher, self.encoding.rotations, self.seed)
        row = measure_matcher(name, self.options, scores, scores.matchers[0], search_alone(scores))
        return self._described(row, matcher, samples)

    def _plda(self, held_out: HeldOut) -> Row:
        """Each fold's people were searched by a model that was fitted without them."""
        name, everybody = self.encoding.name_of("plda"), self.screened.everyone.identities
        row = measure(
            name,
            self.options,
            held_out.searches,
            pairwise=replace(held_out.pairwise, label=name),
            galleries=[*self.options.forecast_gallery, everybody],
            retrieval=retrieval_of_people(held_out.ranks),
            everybody=everybody,
        )
        return self._described(row, "plda", self.screened.repeated)

    def _described(self, row: Row, matcher: str, samples: SampleSet) -> Row:
        assert row.searches
        offered = len(samples.probe_rows)
        return replace(
            row,
            description=self.encoding.label_of(matcher),
            is_uneven=is_uneven(samples),
            probes_offered=offered if len(row.searches.probes) < offered else None,
        )
