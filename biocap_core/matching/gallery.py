"""A gallery in which a person may have several samples, which rank as one entry."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biocap_core.computed import (
    ComputedRows,
    ComputedScores,
    Index,
    computed_rows,
    product_batches,
    rows_at,
)
from biocap_core.data import Matcher, SampleSet, ScoreSet, first_seen_codes
from biocap_core.matching.matchers import KINDS
from biocap_core.parallel import PRODUCT_CELLS, progress, row_blocks
from biocap_core.sample_ranks import SampleRanks
from biocap_core.trials import MAX_TRIALS, Trials

#: A matcher: from ``probes[sample, r]`` and ``gallery[sample, r]`` to their scores.
Scorer = Callable[[np.ndarray, np.ndarray], ComputedScores]
# Scores that fit in one block are kept, since they are read more than once.
MOST_SCORES_KEPT = PRODUCT_CELLS


def _as_matcher(name: str, matcher: str, scores: ComputedScores) -> Matcher:
    """The ``scores`` of one of the four matchers, under the name that a report gives it."""
    if scores.size > MOST_SCORES_KEPT:
        return Matcher(name, scores, kind=KINDS[matcher])
    probes, length = scores.probes.shape
    blocks = progress(row_blocks(probes, length, PRODUCT_CELLS), name)
    return Matcher(name, np.concatenate([scores[rows] for rows in blocks]), kind=KINDS[matcher])


@dataclass(frozen=True, eq=False, kw_only=True)
class _BestByPerson(ComputedScores):
    """Scores[probe, person], from those of entries that stand person by person from ``starts``.

    ``has_no_score(probes)`` is a mask[probe, entry], and ``best`` is `np.fmax` or `np.fmin`.
    """

    starts: np.ndarray
    has_no_score: Callable[[np.ndarray], np.ndarray]
    best: np.ufunc

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes), len(self.starts)

    def of_entries(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Each block of these probes, with its scores[probe, entry]."""
        entries = len(self.gallery_factor)
        for batch in product_batches(len(rows), entries):
            scores = super().__getitem__(rows[batch])
            for part in row_blocks(len(scores), entries, PRODUCT_CELLS):
                block = slice(batch.start + part.start, batch.start + part.stop)
                yield block, np.where(self.has_no_score(rows[block]), np.nan, scores[part])
            del scores  # Or two batches would be held at once.

    def __getitem__(self, index: Index | tuple[Index, Index]) -> np.ndarray:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        rows = np.arange(len(self.probes))[rows]
        width = (len(self.starts[columns]),) if isinstance(columns, slice) else ()
        found = np.empty((len(rows), *width), self.dtype)
        for block, of_entries in self.of_entries(rows):
            scores = self.best.reduceat(of_entries, self.starts, axis=1)
            if isinstance(columns, slice):
                found[block] = scores[:, columns]
            else:
                found[block] = scores[np.arange(len(scores)), columns[block]]
        return found


class Gallery:
    """The searches of ``probes`` among the people in ``entries``, each of whom has one column.

    Attributes
    ----------
    people : ndarray of str, shape (columns,)
    mates : ndarray of int, shape (probes,)
        −1 for a stranger, and for a probe whose mates all share its setting.
    left_out
        How many mated comparisons share a setting, and so are not made.
    """

    def __init__(self, probes: SampleSet, entries: SampleSet) -> None:
        if entries.identities < len(entries.labels):
            entries = entries.take(np.argsort(entries.person, kind="stable"))
        self.probes, self.entries = probes, entries
        self.people = entries.labels[entries.enrolled_rows]
        # Only the probes' names are looked up, since a gallery may have millions.
        searching = probes.labels[probes.enrolled_rows]
        places = {name: place for place, name in enumerate(searching.tolist())}
        numbers = np.full(len(searching), -1)
        for column, name in enumerate(self.people.tolist()):
            if name in places:
                numbers[places[name]] = column
        self._strangers = searching[numbers < 0]
        numbers[numbers < 0] = len(self.people) + np.arange(len(self._strangers))
        self._person = numbers[probes.person]
        is_enrolled = self._person < len(self.people)
        self.mates = np.where(is_enrolled, self._person, -1)
        self._captures: list[np.ndarray] = []
        self.left_out = 0
        if probes.settings is not None and entries.settings is not None:
            setting = first_seen_codes(np.append(entries.settings, probes.settings))
            pairs = np.append(entries.person, self._person) * (setting.max() + 1) + setting
            self._captures = np.split(first_seen_codes(pairs), [len(entries.labels)])
            alike = np.bincount(self._captures[0], minlength=len(pairs))[self._captures[1]]
            self.mates[alike == np.bincount(entries.person)[self.mates]] = -1
            self.left_out = int(alike.sum())
        self._without_mates = int(np.sum(is_enrolled & (self.mates < 0)))

    @property
    def is_merged(self) -> bool:
        """Whether a column may hold something other than one comparison that counts."""
        has_several = len(self.entries.labels) > len(self.people) and self.entries.pool == "best"
        return has_several or self.left_out > 0

    def matcher(self, name: str, matcher: str, scorer: Scorer) -> Matcher:
        """Scores[probe, person] by ``scorer``, which is the one that ``matcher`` names."""
        output = _as_matcher(name, matcher, self._scores(matcher, scorer))
        return replace(output, left_out=self._without_mates)

    def trials(self, name: str, matcher: str, scorer: Scorer) -> Trials:
        """The comparisons of samples in a gallery that `is_merged`, thinned to `MAX_TRIALS`."""
        scores = self._scores(matcher, scorer)
        assert isinstance(scores, _BestByPerson)
        people = self._person.astype(np.int32), self.entries.person.astype(np.int32)
        probes, entries = map(len, people)
        step = -(-probes * entries // MAX_TRIALS)
        groups = () if self.probes.groups is None else (self.probes.groups,)
        parts, ranks = [], []
        for block, values in scores.of_entries(np.arange(probes)):
            rows, columns = np.arange(probes)[block], np.arange(entries)
            is_mated = people[0][rows, None] == people[1]
            counted = np.broadcast_to(~self._are_alike(rows), values.shape)
            searches = zip(values, is_mated, counted, strict=True)
            ranks.append(SampleRanks.of((row[kept], mate[kept]) for row, mate, kept in searches))
            counted = counted & (is_mated | (rows[:, None] % step == columns % step))
            output, cells = Matcher(name, values, kind=KINDS[matcher]), (rows[:, None], columns)
            parts.append(Trials.of_cells(output, cells, people, counted, groups, ranks[-1]))
        names = np.append(self.people, self._strangers)
        whole = replace(Trials.joined(parts), thinning=step, people=names)
        return replace(whole, sample_ranks=SampleRanks.joined(ranks))

    def score_set(self, matchers: Sequence[Matcher], unmerged: Sequence[Trials] = ()) -> ScoreSet:
        """These searches, by the ``matchers`` of this gallery or of others on the same samples."""
        has_several = self.is_merged and len(self.entries.labels) > len(self.people)
        return ScoreSet(
            matchers=tuple(matchers),
            probe_ids=self.probes.ids,
            probe_subjects=self.probes.labels,
            # Every rule's trials name the people, and as objects they share one copy of the text.
            gallery_subjects=self.people.astype(object),
            mates=self.mates,
            gallery_size=len(self.people),
            provenance=self.probes.provenance,
            unmerged={trials.name: trials for trials in unmerged},
            groups=self.probes.groups,
            entries=len(self.entries.labels) if has_several else None,
        )

    def _scores(self, matcher: str, scorer: Scorer) -> ComputedScores:
        entries = self.entries
        if entries.pool == "mean":
            entries = _means(entries, of_unit_length=matcher == "cosine")
        scores = scorer(self.probes.features, entries.features)
        failed_probes, failed_entries = map(_failures, (self.probes, entries))
        if not (self.is_merged or failed_probes.any() or failed_entries.any()):
            return scores

        def has_no_score(rows: np.ndarray) -> np.ndarray:
            return failed_probes[rows, None] | failed_entries | self._are_alike(rows)

        usable = np.sum(~failed_probes) * len(np.unique(entries.person[~failed_entries]))
        failures = scores.failures + len(failed_probes) * len(self.people) - int(usable)
        return _BestByPerson(
            **vars(replace(scores, failures=failures)),
            starts=entries.enrolled_rows,
            has_no_score=has_no_score,
            best=np.fmax if KINDS[matcher] == "scores" else np.fmin,
        )

    def _are_alike(self, rows: np.ndarray) -> np.ndarray:
        """A mask[probe, entry] of the mates that share their setting."""
        if not self.left_out:
            return np.zeros((len(rows), 1), bool)
        return self._captures[1][rows, None] == self._captures[0]


def _failures(samples: SampleSet) -> np.ndarray:
    return np.zeros(len(samples.labels), bool) if samples.is_failed is None else samples.is_failed


def _means(entries: SampleSet, of_unit_length: bool) -> SampleSet:
    """One template for each person, from entries that stand person by person."""
    is_usable, sizes = ~_failures(entries), np.bincount(entries.person)
    counts = np.bincount(entries.person, is_usable)

    def of_people(people: np.ndarray) -> np.ndarray:
        starts = np.cumsum(sizes[people]) - sizes[people]
        rows = np.repeat(entries.enrolled_rows[people] - starts, sizes[people])
        rows += np.arange(len(rows))
        features = rows_at(entries.features, rows).astype(float)
        if of_unit_length:
            lengths = np.linalg.norm(features, axis=1, keepdims=True)
            features /= np.where(lengths > 0, lengths, 1)
        features *= is_usable[rows, None]
        if len(rows) == len(people):  # As for distractors.
            return features
        return np.add.reduceat(features, starts) / np.maximum(counts[people], 1)[:, None]

    means = computed_rows(len(sizes), of_people, not isinstance(entries.features, ComputedRows))
    return replace(entries.take(entries.enrolled_rows), features=means, is_failed=counts == 0)
