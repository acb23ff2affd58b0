"""Checks of a matcher's scores: the wrong way up, mostly empty, or too good."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from biocap_core.app.messages import WARNING, examples, option_text
from biocap_core.app.protocol.checks.doubt import NOTABLE_SHARE, Doubt, Findings
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.request import NO_CODE, Request
from biocap_core.data import Matcher, ScoreSet
from biocap_core.evaluation.cmc import count_rivals
from biocap_core.evaluation.separation import chance_of_beating
from biocap_core.parallel import row_blocks, thread_map
from biocap_core.trials import Trials

_PROBES_CHECKED = 300
_VALUES_CHECKED = 5_000_000
# By chance, one matcher in 160 that knows nothing ranks its mates this many deviations too low.
_DEVIATIONS_TO_STOP = 2.5
# A gap where this many scores are expected is empty by chance once in 150 times.
_EXPECTED_IN_GAP = 5
_MOST_IDS_LISTED = 50


@dataclass(frozen=True, eq=False)
class Scored:
    """A matcher as it will be counted, and some or all of its scores, with higher as better.

    Attributes
    ----------
    mates, probe_ids
        For a search: the column of each probe's mate, and the probe of each mated score.
    is_settled
        Whether it was checked when it was first read, or is of new probes, which have no rates.
    codes_are_declared
        Whether the user has said that none of its values is a code.
    heading
        What --column calls the column of its values.
    finds_itself
        Tells whether --apart id would find each probe among its person's entries.
    """

    matcher: Matcher | Trials
    source: str
    scores: np.ndarray
    is_mate: np.ndarray
    is_settled: bool
    codes_are_declared: bool
    mates: np.ndarray | None = None
    probe_ids: np.ndarray | None = None
    finds_itself: Callable[[], bool] = bool
    heading: str = "NAME"

    @classmethod
    def of_search(
        cls, matcher: Matcher, searches: ScoreSet, source: str, request: Request, is_settled: bool
    ) -> Self:
        """One of the matchers of ``searches``."""
        rows = slice(None, None, -(-matcher.values.size // _VALUES_CHECKED))
        columns = (
            np.arange(matcher.values.shape[1]) if matcher.columns is None else matcher.columns[rows]
        )
        mates = searches.mates[rows, None]
        is_mate = (columns == mates) & (mates >= 0)
        return cls(
            matcher,
            source,
            matcher.read(rows, copy=False),
            is_mate,
            is_settled or not request.labelled,
            is_settled or NO_CODE in request.failure_codes(matcher.name),
            searches.mates,
            searches.probe_ids[rows][np.flatnonzero(is_mate) // is_mate.shape[1]],
        )

    @classmethod
    def of_trials(cls, trials: Trials, source: str, request: Request) -> Self:
        """A matcher's list of trials."""
        are_declared = NO_CODE in request.failure_codes(trials.name)
        return cls(trials, source, trials.read(), trials.mated, False, are_declared)

    @cached_property
    def extremes(self) -> tuple[np.floating, np.floating]:
        """The best and the worst of the scores."""
        return np.fmax.reduce(self.scores, axis=None), np.fmin.reduce(self.scores, axis=None)


@dataclass(frozen=True, eq=False)
class AllScored:
    """Every matcher, so that one stop can name all that need the same option."""

    matchers: Sequence[Scored]


def wrong_way_up(every: AllScored) -> Findings:
    """Mates that score worse than chance."""
    wrong = []
    leans = thread_map(_lean, every.matchers, "Checking")
    for scored, (offset, deviations) in zip(every.matchers, leans, strict=True):
        # A set that was checked as it was read may since have been given a --distance.
        is_plain = deviations > 4 and offset > 0.1
        if is_plain if scored.is_settled else deviations > _DEVIATIONS_TO_STOP:
            wrong.append(scored)
        if deviations >= 2:
            yield f"{WARNING}{_worse_than_chance([scored])}."
    if wrong:
        yield Doubt(f"{wrong[0].source}: {_worse_than_chance(wrong)}")


def _worse_than_chance(wrong: Sequence[Scored]) -> str:
    def options(kind: str, spelled: Callable[[Scored], str]) -> str:
        return " ".join(spelled(s) for s in wrong if s.matcher.kind == kind)

    as_distances = options("scores", lambda scored: option_text("distance", scored.matcher.name))
    as_scores = options("ranks", lambda scored: column_option("score", scored.heading))
    remedies = {
        "scores": f"if lower is better, pass {as_distances}",
        "distances": "if higher is better, drop its --distance, and name no column 'distance'",
        "ranks": f"rank 1 must be the best; if these are scores, pass {as_scores}",
    }
    remedy = "; ".join(remedies[kind] for kind in sorted({s.matcher.kind for s in wrong}))
    if wrong[0].mates is None:
        remedy += ", and if the labels mark the non-mated trials, turn them round"
    names = ", ".join(scored.matcher.name for scored in wrong)
    return f"{names} rank{'s' * (len(wrong) == 1)} the mates worse than chance; {remedy}"


def _lean(scored: Scored) -> tuple[float, float]:
    """How far below the middle the mates lie, from −0.5 to 0.5, and that in standard errors."""
    if isinstance(scored.matcher, Matcher) and scored.mates is not None:
        return _lean_of_ranks(scored.matcher, scored.mates)
    is_scored = ~np.isnan(scored.scores)
    mated, others = (scored.scores[side & is_scored] for side in (scored.is_mate, ~scored.is_mate))
    if not len(mated) or not len(others):
        return 0, 0
    offset = 0.5 - chance_of_beating(mated, others)
    return offset, offset / np.sqrt((1 / len(mated) + 1 / len(others)) / 12)


def _lean_of_ranks(matcher: Matcher, mates: np.ndarray) -> tuple[float, float]:
    mated = np.flatnonzero(mates >= 0)
    checked = max(_PROBES_CHECKED, _VALUES_CHECKED // 5 // matcher.values.shape[1])
    mated = mated[:: max(1, len(mated) // checked)]
    offsets, variance = [], 0.0
    for block in row_blocks(len(mated), matcher.values.shape[1]):
        rows = mated[block]
        values = matcher.read(rows, copy=False)
        if matcher.columns is None:
            mate = values[np.arange(len(rows)), mates[rows]]
        else:
            is_mate = matcher.columns[rows] == mates[rows, None]
            mate = np.fmax.reduce(np.where(is_mate, values, np.nan), axis=1)
        above, tied = count_rivals(values, mate)
        failed = np.bincount(np.flatnonzero(np.isnan(values)) // values.shape[1], None, len(rows))
        scored = (values.shape[1] - failed)[tied > 0]
        # By chance, a mate's place on a scale of 0 to 1 is uniform about one half.
        offsets += list((above + tied / 2)[tied > 0] / scored - 0.5)
        variance += np.sum(1 - 1 / scored**2) / 12
    return (float(np.mean(offsets)), sum(offsets) / np.sqrt(variance)) if variance else (0, 0)


def ids_as_scores(scored: Scored) -> Findings:
    """Whole numbers that know nothing of the mates, and look like the names of candidates."""
    matcher, scores = scored.matcher, scored.scores
    if scored.is_settled or scored.mates is None or matcher.kind != "scores":
        return
    if len(scores) < 10 or scores.shape[1] < 3 or not np.all(scores[:, 0] % 1 == 0):
        return
    offset, deviations = _lean(scored)
    if offset <= -0.3 or abs(deviations) >= 3:
        return
    # Search libraries pad a short list with -1.
    ordered = np.sort(np.where(scores >= 0, scores, np.nan), axis=1)
    steps = np.diff(ordered, axis=1)
    if np.isnan(ordered).mean() > 0.5 or np.any(steps % 1 > 0):
        return
    # Entries are listed once each, and people again for each of their samples. Numbers that name
    # either recur, or fill their range evenly, where scores thin out towards its ends.
    values, counts = np.unique(ordered[~np.isnan(ordered)], return_counts=True)
    in_tenths = np.histogram(values, min(10, len(values)), weights=counts)[0]
    is_even = len(values) >= 10 and in_tenths.min() > in_tenths.mean() / 3
    never_tie = not np.any(steps == 0) and 2 * len(values) < counts.sum()
    if is_even or never_tie:
        yield Doubt(
            f"{scored.source}: {matcher.name} has whole numbers that look like IDs, and puts the "
            "mates no higher than chance; if they name the candidates, give a row to each, under "
            "the header probe,candidate,rank"
        )


def _zeros_for_pairs_left_out(scored: Scored) -> Findings:
    """Mostly zeros, beside scores with both tails. A matcher's own cut would leave only one."""
    if scored.is_settled or scored.codes_are_declared or scored.scores.all():
        return
    rivals = scored.scores[~scored.is_mate]
    others = rivals[np.abs(rivals) > 0]
    share = np.mean(rivals == 0) if len(others) >= 50 else 0
    if share <= 0.5 or not (others % 1).any():
        return
    least, quartile, median, most = np.quantile(others, [0, 0.25, 0.5, 1])
    stand_apart = least > (most - least) / 4 and quartile - least > 1.6 * (median - quartile)
    if stand_apart or least < 0 < most:
        yield Doubt(
            f"{scored.source}: {share:.0%} of {scored.matcher.name} is 0; if those pairs were not "
            f"compared, pass {option_text('failed', 0)} --trials"
        )


def empty_cells(scored: Scored) -> Findings:
    """Rivals that were never compared cannot beat the mate, which makes rank-1 far too high."""
    matcher, is_mate = scored.matcher, scored.is_mate
    if not isinstance(matcher, Matcher) or matcher.depth or matcher.kind == "ranks":
        return
    yield from _zeros_for_pairs_left_out(scored)
    is_empty = np.isnan(scored.scores)
    if not is_empty.any():
        return
    # A probe or an entry without any score did fail.
    is_rival = ~(is_mate | is_empty.all(axis=0) | is_empty.all(axis=1, keepdims=True))
    empty = np.count_nonzero(is_empty & is_rival)
    share = empty / max(1, int(np.count_nonzero(is_rival)))
    spares_mates = share > 0.25 and is_mate.any() and 2 * is_empty[is_mate].mean() < share
    advice = "if only chosen pairs were compared, rank-1 is far too high: pass --trials"
    if empty >= 20 and (share > 0.5 or spares_mates) and not scored.is_settled:
        yield Doubt(f"{scored.source}: {share:.0%} of {matcher.name} is empty; {advice}")
    elif 2 * (np.count_nonzero(is_empty) - matcher.left_out) > is_empty.size:
        yield f"{WARNING}most of {matcher.name} is empty, and counts as failed; {advice}."


def perfect_scores(scored: Scored) -> Findings:
    """Copies of enrolled samples share the best score."""
    name, scores, probes = scored.matcher.name, scored.scores, scored.probe_ids
    if scored.matcher.kind == "ranks":
        return
    mate_scores, (best, worst) = scores[scored.is_mate], scored.extremes
    is_copy = _are_copies(mate_scores, scored)
    if is_copy.any() and not scored.is_settled:
        if probes is None:
            remedy = "remove those trials"
        elif scored.finds_itself():
            remedy = "pass --apart id"
        elif is_copy.sum() <= _MOST_IDS_LISTED and not is_copy.all():
            remedy = "pass " + " ".join(option_text("ignore", probe) for probe in probes[is_copy])
        else:
            remedy = f"remove those probes, such as {examples(probes[is_copy])}"
        yield Doubt(
            f"{scored.source}: {is_copy.sum():,} of the {len(is_copy):,} mated comparisons get the "
            f"best score that {name} gives, and no other comes near; if each compares a sample "
            f"with itself, {remedy}"
        )
    mate_scores = mate_scores[~np.isnan(mate_scores)]
    if len(mate_scores) < 5 or best == worst:
        return
    if np.mean(mate_scores >= best - 1e-4 * (best - worst)) >= 0.95:
        yield (
            f"{WARNING}{name} is too good to be true: its mates all get the best score that it "
            "gives. Is each probe itself in the gallery, or is this a column of labels?"
        )


def _are_copies(mate_scores: np.ndarray, matcher: Scored) -> np.ndarray:
    """Which mates share the best score, if it stands apart. At a matcher's ceiling it does not."""
    nobody = np.zeros(len(mate_scores), dtype=bool)
    scores, (best, worst) = matcher.scores, matcher.extremes
    if not np.isfinite([best, worst]).all():
        return nobody
    # A sample's cosine with itself is 1 only to within rounding.
    floor = best - 1e-5 * (best - worst)
    is_best = mate_scores >= floor
    count, scored = int(is_best.sum()), np.count_nonzero(~np.isnan(mate_scores))
    if (
        count < max(5, 2 * NOTABLE_SHARE * scored)
        or np.count_nonzero(scores >= floor) > 1.1 * count
    ):
        return nobody
    lower = np.unique(scores[scores < floor])
    # Decisions, and scores in a few steps, show nothing.
    if len(lower) < 8:
        return nobody
    gap = best - lower[-1] - np.diff(lower).min()
    rest = mate_scores[mate_scores < floor]
    if len(rest) < 5:
        return is_best if gap > 0 and count >= 0.95 * scored else nobody
    # Were the mates normal and cut off at a ceiling, about this many would lie in the gap.
    share = count / scored
    spread = rest.std() / (1 - 0.8 * min(share, 0.6))
    expected = scored * NormalDist().pdf(NormalDist().inv_cdf(share)) * gap
    return is_best if expected > _EXPECTED_IN_GAP * spread else nobody
