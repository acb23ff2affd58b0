"""Who is failed: the people who are missed most, the worst misses, and the pairs confused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biocap_core.app.study.row import Row, in_own_units
from biocap_core.data import Kind
from biocap_core.evaluation.intervals import rate_band

_SHARED_COLUMNS = ["probe", "person", "group", "has_mate"]


@dataclass(frozen=True, eq=False)
class Failures:
    """Three tables, worst first, with scores in the matcher's own units.

    Attributes
    ----------
    people
        Each ``person`` who was missed: their ``attempts``, ``misses``, those ``unscored``, the
        ``rate``, and the ``least_rate`` that so many attempts leave likely, which orders them.
    hardest
        The missed probes or trials. An enrolment that failed in all of its attempts has one row,
        with the number of ``misses`` that it stands for.
    confused
        Pairs of a ``person`` and an ``other``, in either order, by ``times`` and best ``score``.
    misses
        How many probes or trials were missed.
    """

    people: pd.DataFrame
    hardest: pd.DataFrame
    confused: pd.DataFrame
    misses: int
    has_threshold: bool


def failures_of(row: Row, people_are_named: bool) -> Failures:
    """The errors of a matcher or rule at its own threshold."""
    if row.trials is None:
        table = _probe_outcomes(row)
        has_threshold, mated = "found" in table, table[table.has_mate]
        is_lost = mated["rank"] != 1
        missed = mated.assign(is_missed=is_lost | (mated.get("found", 1) < 1), is_lost=is_lost)
        missed = missed.assign(enrolment=missed.person, unscored=missed["rank"].isna())
        keys, rising = ["rank", "mate_score", "probe"], [False, True, True]
        missed = missed.sort_values(keys, ascending=rising, na_position="first")
        shown = ["probe", "person", "rank", "mate_score", "rival", "rival_score"]
        wrong = table[((table["rank"] > 1) | table.get("false_alarm", False)) & (table.rival != "")]
        confused = _most_confused(wrong.person, wrong.rival, wrong.rival_score)
    else:
        table = _trial_outcomes(row)
        has_threshold, accepted = "accepted" in table, table.get("accepted", np.False_)
        missed = table.assign(is_missed=~accepted, is_lost=~accepted & has_threshold)[table.mated]
        missed = missed.assign(enrolment=missed.gallery, unscored=missed.score.isna())
        missed = missed.sort_values("score", na_position="first", kind="stable")
        shown = ["probe", "gallery", "score"]
        wrong = table[~table.mated & accepted]
        confused = _most_confused(wrong.person, wrong.gallery_person, wrong.score)
    can_tell = people_are_named and (has_threshold or row.trials is None)
    return Failures(
        _most_missed(missed if can_tell else missed[:0]),
        _own_scores(_one_row_an_enrolment(missed)[[*shown, "misses"]], row.kind),
        _own_scores(confused, row.kind),
        int(missed.is_missed.sum()),
        has_threshold,
    )


def probe_table(rows: Mapping[str, Row]) -> pd.DataFrame:
    """A row for each probe, with each of these matchers' outcomes in columns under its name."""
    tables = []
    for name, row in rows.items():
        outcomes = _own_scores(_probe_outcomes(row), row.kind)
        # Sample numbers that start again for each person may repeat an ID.
        outcomes["repeat"] = outcomes.groupby(_SHARED_COLUMNS).cumcount()
        tables.append(outcomes.set_index([*_SHARED_COLUMNS, "repeat"]).add_prefix(f"{name}: "))
    joined = pd.concat(tables, axis=1).reset_index().drop(columns="repeat")
    joined = joined.sort_values("probe", key=lambda ids: ids.str.zfill(20), kind="stable")
    return joined if joined.group.any() else joined.drop(columns="group")


def trial_table(rows: Sequence[Row], deciding: Sequence[Row]) -> pd.DataFrame:
    """A row for each trial that these rows share, with each score, and the decisions of some."""
    table = _trial_outcomes(rows[0]).drop(columns=["score", "accepted"], errors="ignore")
    for groups in rows[0].trials.groups[:1] if rows[0].trials else ():
        table["group"] = groups.names[groups.codes]
    levels = {row.label: row.threshold for row in deciding}
    for row in rows:
        scores = _trial_outcomes(row).score
        table[f"{row.label}: score"] = in_own_units(scores, row.kind)
        if levels.get(row.label) is not None:
            table[f"{row.label}: accepted"] = scores >= levels[row.label]
    return table


def _probe_outcomes(row: Row) -> pd.DataFrame:
    """`Searches.probes`, with the mate's ``rank`` and ``mate_score`` where it has a score.

    ``found`` is the probe's share of a hit at the threshold, and ``false_alarm`` whether its best
    non-mate reaches that.
    """
    assert row.searches
    ranks, table = row.searches.ranks, pd.DataFrame(vars(row.searches.probes))
    mated = table.index[table.has_mate]
    scores = pd.Series(row.searches.mate_scores, mated).where(ranks.tied > 0)
    table["rank"] = pd.Series(ranks.above + (ranks.tied + 1) / 2, mated).where(ranks.tied > 0)
    table["mate_score"] = scores
    threshold = row.threshold
    if threshold is not None:
        table["found"] = ranks.hits() * (scores >= threshold)
        table["false_alarm"] = table.rival_score >= threshold
    table["rival"] = table.pop("rival")
    table["rival_score"] = table.pop("rival_score").replace(-np.inf, np.nan)
    return table


def _trial_outcomes(row: Row) -> pd.DataFrame:
    """`Trials.names`, with whether each is ``mated``, its ``score``, and if it is ``accepted``."""
    trials, level = row.trials, row.threshold
    assert trials
    table = pd.DataFrame(trials.names).assign(mated=trials.mated, score=trials.read().astype(float))
    return table if level is None else table.assign(accepted=table.score >= level)


def _most_missed(mated: pd.DataFrame) -> pd.DataFrame:
    """By the low end of each person's interval, so that one miss in one attempt does not lead."""
    people = mated.groupby("person", observed=True).agg(
        attempts=("is_missed", "size"), misses=("is_missed", "sum"), unscored=("unscored", "sum")
    )
    people = people[people.misses > 0].reset_index()
    rates = (people.misses / people.attempts).to_numpy(float)
    people = people.assign(rate=rates, least_rate=rate_band(rates, people.attempts.to_numpy())[0])
    return people.sort_values(["least_rate", "unscored"], ascending=False, kind="stable")


def _one_row_an_enrolment(mated: pd.DataFrame) -> pd.DataFrame:
    """The misses. Those of an enrolled sample that never wins are one finding, with their count."""
    by_enrolment = mated.groupby("enrolment", observed=True).is_lost
    never_wins = by_enrolment.transform("all").astype(bool)
    counted = mated.assign(misses=by_enrolment.transform("size").where(never_wins, 1))
    return counted[mated.is_missed & ~(never_wins & mated.enrolment.duplicated())]


def _most_confused(people: pd.Series, rivals: pd.Series, scores: pd.Series) -> pd.DataFrame:
    first, second = np.sort(np.array([people, rivals], dtype=object), axis=0)
    errors = pd.DataFrame({"person": first, "other": second, "score": scores.to_numpy()})
    pairs = errors.groupby(["person", "other"]).score.agg(times="size", score="max").reset_index()
    return pairs.sort_values(["times", "score"], ascending=False, kind="stable")


def _own_scores(rows: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    return rows.assign(**{c: in_own_units(rows[c], kind) for c in rows if c.endswith("score")})
