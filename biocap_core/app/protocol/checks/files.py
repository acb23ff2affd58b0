"""Checks of score files as they were read: whether they agree, and what their columns hide."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, with_ids
from biocap_core.app.protocol.checks.doubt import NOTABLE_SHARE, Doubt, Findings
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, Truth, own_entries
from biocap_core.app.reading.labels import Labels
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.tables import CodePage
from biocap_core.app.reading.tables.parquet import PARQUET_SUFFIXES
from biocap_core.evaluation.separation import chance_of_beating


@dataclass(frozen=True, eq=False)
class ScoreFiles:
    """The matchers, the truth and the labels of one run."""

    inputs: dict[str, Comparisons]
    truth: Truth | None
    labels: Mapping[str, Labels]
    request: Request

    @property
    def spellings(self) -> "Spellings":
        """The IDs and people of each file."""
        columns: dict[str, list[np.ndarray | None]] = {}
        for matcher in self.inputs.values():
            if matcher.has_ids:
                sides = matcher.probes, matcher.entries
                columns[matcher.source] = [ids for side in sides for ids in (side.ids, side.people)]
        if self.truth is not None and self.truth.has_ids:
            columns[self.truth.source] = [self.truth.probes, self.truth.mates]
        columns |= {table.source: [table.ids] for table in self.labels.values() if table.has_ids}
        return Spellings.of(columns, self.request.code_page)


@dataclass(frozen=True, eq=False)
class Spellings:
    """The names in each of several files that are meant to match."""

    names: dict[str, set[str]]
    code_page: CodePage

    @classmethod
    def of(cls, columns: Mapping[str, Collection], code_page: CodePage) -> "Spellings":
        """From each file's columns of names, of which any may be None."""
        # Files that share their very arrays cannot differ.
        if len({tuple(map(id, held)) for held in columns.values()}) < 2:
            return cls({}, code_page)
        names = {
            source: set().union(*(column for column in held if column is not None)) - {""}
            for source, held in columns.items()
        }
        return cls(names, code_page)


def unmatched_accents(files: Spellings) -> Findings:
    """A wrong guess at one file's code page leaves names with accents unmatched in both."""
    for first, second in combinations(files.names, 2):
        guessed = files.code_page.guessed_for.intersection([first, second])
        unmatched = [
            sorted(name for name in files.names[a] - files.names[b] if not name.isascii())
            for a, b in ((first, second), (second, first))
        ]
        if len(guessed) == 1 and all(unmatched):
            yield Doubt(
                f"{first} has {examples(unmatched[0])} and {second} has {examples(unmatched[1])}, "
                f"which match nothing in the other. {min(guessed)} was read as "
                f"{files.code_page.detected}; if wrongly, pass its own, as in --encoding cp1252"
            )


def similar_ids(files: Spellings) -> Findings:
    """Two files that seem to spell the same people or samples differently."""
    for (first, ids), (second, others) in combinations(files.names.items(), 2):
        if not ids.isdisjoint(others):  # Files that share no ID get a stop of their own.
            count = min(len(ids), len(others))
            yield from look_alikes(ids - others, others - ids, count, f"{first} and {second}")


def spelling(name: str) -> str:
    """A name without its case, the width of its letters, or a full stop after it."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def look_alikes(
    first: Iterable[str],
    second: Iterable[str],
    count: int,
    where: str,
    notable: float = NOTABLE_SHARE,
) -> Findings:
    """IDs that a spreadsheet or a typist may have split: 007 and 7.0, A1 and a1.

    ``first`` found no partner, out of ``count`` on a side, and may be meant for one of ``second``.
    """

    def plain(name: str) -> str:
        return spelling(name).removesuffix(".0").lstrip("0")

    by_plain = {plain(name): name for name in sorted(first) if name}
    twins = ((by_plain.get(plain(name), name), name) for name in second)
    pairs = sorted({(min(pair), max(pair)) for pair in twins if pair[0] != pair[1]})
    if not pairs:
        return
    example = " and ".join(map(repr, pairs[0]))
    if len(pairs) > notable * count:
        yield Doubt(
            f"{where}: IDs such as {example} differ only as by case, a leading zero or a final "
            f".0, for {len(pairs):,} of {count:,}; IDs are text, so spell them alike"
        )
    else:
        warning = f"{WARNING}IDs are text, so two that look alike are different people."
        yield with_ids(f"{warning} Is that meant?", example)


def parts_of_one_table(paths: list[Path]) -> Doubt:
    """The doubt about Parquet files that a wildcard has made into several inputs."""
    return Doubt(
        f"{paths[0].name} and {paths[1].name} look like parts of one table; if they are, give "
        f"their folder {str(paths[0].parent)!r} as the input"
    )


def parts_as_matchers(files: ScoreFiles) -> Findings:
    """Parquet files of one folder that share no comparison."""
    tables = {
        Path(matcher.source): matcher
        for matcher in files.inputs.values()
        if matcher.source.lower().endswith(PARQUET_SUFFIXES)
    }
    if len(tables) < 2 or len({path.parent for path in tables}) > 1:
        return
    first, second, *_ = tables.values()
    if first.has_ids and second.has_ids:
        # Most matchers share their very first pair, which spares a look at all the others.
        are_parts = not any(
            _pairs(first, rows).isin(_pairs(second, rows)).any() for rows in (9, None)
        )
    else:
        are_parts = all(part.name.startswith("part") for part in tables)
    if are_parts:
        yield parts_of_one_table(list(tables))


def _pairs(matcher: Comparisons, count: int | None) -> pd.MultiIndex:
    rows, columns = (side.flat[:count] for side in np.broadcast_arrays(*matcher.places))
    return pd.MultiIndex.from_arrays([matcher.probes.ids[rows], matcher.entries.ids[columns]])


def unmarked_attacks(files: ScoreFiles) -> Findings:
    """One input has lost its attacks, and another, which marks none, still has them."""
    marked = files.request.ignored.tables_with_attacks
    cleared = [matcher for matcher in files.inputs.values() if matcher.source in marked]
    for matcher in files.inputs.values() if cleared else ():
        extra = sorted(set(matcher.probes.ids) - set(cleared[0].probes.ids))
        if extra and matcher.source not in marked:
            yield Doubt(
                f"{matcher.source}: has probes that {cleared[0].source} lacks once its attacks are "
                f"left out, such as {examples(extra)}; mark the attacks in both files"
            )


def unnamed_label(files: ScoreFiles) -> Findings:
    """A column of flags fits the scores, where equal IDs, as of two numberings, do not."""
    request = files.request
    if files.truth or files.labels or request.pattern or not request.labelled:
        return
    for matcher in files.inputs.values():
        has_truth = matcher.mated is not None or matcher.probes.people is not None
        for name, flags in () if has_truth or not matcher.has_ids else matcher.other_flags.items():
            rows, entries = matcher.places
            is_own = own_entries(matcher)[rows] == entries
            fits = 0.15 < _separation(matcher.values[:], flags == 1) < 0.5
            if (
                fits
                and np.mean(is_own[flags == 1]) < 0.2
                and _separation(matcher.values[:], is_own) < 0.2
            ):
                yield Doubt(
                    f"{matcher.source}: column {name!r} seems to mark the mates, and equal IDs do "
                    f"not; if it does, pass {column_option('mated', name)}"
                )


def _separation(scores: np.ndarray, is_mate: np.ndarray) -> float:
    mated, others = (scores[side & ~np.isnan(scores)] for side in (is_mate, ~is_mate))
    return abs(chance_of_beating(mated, others) - 0.5) if len(mated) and len(others) else 0
