"""Who is failed: counts for the report, and names for people.html."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from biocap_core.app.report.content import Piece, Table, Text, text
from biocap_core.app.report.results import MAX_FAILURES_LISTED
from biocap_core.app.report.wording import Shown, counted, percent
from biocap_core.app.study.panel import Panel

INTRODUCTION = "Errors are seldom spread evenly: a few people, or a few bad samples, bear many."
_READINGS = {
    "people": "These people are missed most often by {}. They are in order of the least rate that "
    "their number of attempts leaves likely. One with no score in any attempt is a failed "
    "enrolment: enrol them again.",
    "hardest": "These are the worst misses of {}. Look at the samples: a mate far down, or with a "
    "stranger's score, is often a spoilt capture or a wrong label. A row that stands for several "
    "misses is an enrolled sample that failed every time.",
    "confused": "These people were most often taken for one another by {}. If a pair scores as "
    "mates do, check whether it is one person under two names.",
}
_HEADINGS = {
    "gallery": "Compared with",
    "rank": "Mate's rank",
    "mate_score": "Mate's score",
    "rival": "Best other person",
    "rival_score": "Their score",
    "other": "Taken for",
    "times": "Times, either way",
    "unscored": "With no score",
    "least_rate": "At least",
}


def content(panel: Panel) -> Iterator[Piece]:
    """The errors of what the answer is about."""
    name, failures = panel.advised.called, panel.failures[panel.advised]
    people, misses = failures.people, failures.misses
    by_whom = f", by {counted(len(people), 'person', 'people')}" * bool(panel.people)
    if panel.has_searches:
        where = "not alone in first place" + ", or under the threshold" * failures.has_threshold
        what = f"The mate was {where} in {counted(misses, 'search', 'searches')}{by_whom}."
    elif failures.has_threshold:
        what = f"The threshold rejected {counted(misses, 'mated trial')}{by_whom}."
    else:
        what = "It has no threshold here, so no trial counts as an error."
    if len(people) and people.attempts.iloc[0] > 1:
        worst = people.iloc[0]
        what += f" One of them is missed in {worst.misses:,} of {worst.attempts:,} attempts."
    lost = int((people.unscored == people.attempts).sum())
    what += f" Failed enrolments, with no score in any attempt: {lost:,}." * bool(lost)
    confused = f"Pairs of people of whom one was taken for the other: {len(failures.confused):,}."
    yield text(f"These are the errors of {name}. {what} {confused}")
    for key, reading in _READINGS.items():
        records = getattr(failures, key)[:MAX_FAILURES_LISTED].to_dict("records")
        rows = [
            {_HEADINGS.get(key, key.capitalize()): _cell(key, value) for key, value in row.items()}
            for row in records
        ]
        if rows:
            yield Text(
                [reading.format(name + f" on {panel.name}" * bool(panel.name))], names_people=True
            )
            yield Table(rows, names_people=True)


def _cell(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return Shown("none", None)
    return percent(value) if key.endswith("rate") else Shown(f"{value:,.5g}", value)
