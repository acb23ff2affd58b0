"""The page that compares a sweep's runs, and links to each."""

from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from biocap_core.app.report.content import Figure, Link, Piece, Table, Top, page, text
from biocap_core.app.report.wording import Shown, counted
from biocap_core.app.sweep.plot import plot_sweep
from biocap_core.app.sweep.summary import MAX_PANELS, OWN_COLUMNS

# The rest of a long list is in the table.
_MAX_VALUES_LISTED = 6
# The others go below the answer.
_ANSWER_PARAGRAPHS = 2


def sweep_page(name: str, runs: pd.DataFrame, parameters: list[str], links: Sequence[str]) -> str:
    """The page for a sweep of the notebook ``name``.

    Parameters
    ----------
    runs
        From `sweep_table`.
    links
        The path from the page to each run's report or notebook, or ``""`` if it failed.
    """
    varied = [key for key in parameters if runs[key].map(str).nunique() > 1]
    recorded = [key for key in runs if key not in (*parameters, *OWN_COLUMNS)]
    recorded = [key for key in recorded if runs[key].notna().any()]
    numbers = list(runs[recorded].select_dtypes("number"))
    moving = [key for key in numbers if runs[key].nunique() > 1]
    figures = [_figure(runs, parameters, key) for key in (moving or numbers[:1])[:MAX_PANELS]]

    rows, failures = [], []
    for number, (run, link) in enumerate(zip(runs.to_dict("records"), links, strict=True), 1):
        called = f"Run {number}"
        settings = {key: str(run[key]) for key in varied}
        # The space keeps a parameter of the same name from taking the column.
        first = {"Run ": Link(called, link) if link else f"{called} failed"}
        rows.append(first | settings | {key: _recorded(run[key]) for key in recorded})
        if not link:
            failures.append({"Run ": called} | settings | {"Why it failed": run["error"]})

    reading = (
        "Each run that finished links to its report or notebook. The figures are as it recorded "
        "them, to four digits; sweep.csv has them in full. The best of many runs gains from luck."
    )
    sections: dict[str, Sequence[Piece]] = {
        "Each run": [Table(rows), text(reading)],
        "Runs that failed": [Table(failures)] if failures else [],
        "The other figures": figures[1:],
    }
    answer = list(_answer(runs, parameters, varied, numbers))
    return page(
        f"Sweep of {name}: how do the runs compare?",
        Top(
            answer[:_ANSWER_PARAGRAPHS], (), answer[_ANSWER_PARAGRAPHS:], next(iter(figures), None)
        ),
        {heading: pieces for heading, pieces in sections.items() if pieces},
    )


def _answer(
    runs: pd.DataFrame, parameters: list[str], varied: list[str], numbers: list[str]
) -> Iterator[str]:
    failed = int((runs.status == "failed").sum())
    finished = f"{len(runs) - failed:,} of {counted(len(runs), 'run')} finished"
    yield f"{finished}, and {failed:,} failed." if failed else f"{finished}."
    if varied:
        yield f"What varied: {'; '.join(f'{key} ({_values(runs[key])})' for key in varied)}."
    fixed = [f"{key} = {str(runs[key][0])}" for key in parameters if key not in varied]
    if fixed:
        yield f"In every run: {'; '.join(fixed)}."
    for key in sorted(numbers, key=lambda key: runs[key].nunique() == 1)[:MAX_PANELS]:
        yield _span(runs[key])
    if not numbers:
        yield "No run recorded a number."


def _values(column: pd.Series) -> str:
    values = list(dict.fromkeys(map(str, column)))
    return ", ".join(values) if len(values) <= _MAX_VALUES_LISTED else f"{len(values):,} values"


def _span(column: pd.Series) -> str:
    if column.nunique() == 1:
        return f"{column.name} is {_recorded(column.max())} wherever it was recorded."
    low, high = (
        f"{_recorded(column[n])} (run {n + 1})" for n in (column.argmin(), column.argmax())
    )
    return f"{column.name} goes from {low} to {high}."


def _figure(runs: pd.DataFrame, parameters: list[str], key: str) -> Figure:
    draw = partial(plot_sweep, runs, parameters, key, whole_names=True)
    caption = f"{key}, with a dot for each run that recorded it."
    return Figure(draw, caption, size=(6.6, 3.3), finding=_span(runs[key]))


def _recorded(value: Any) -> str:
    if pd.isna(value):
        return Shown("n/a")
    if not isinstance(value, Real):
        return str(value)
    number = float(value)
    return Shown(f"{number:,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}", number)
