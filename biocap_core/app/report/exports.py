"""Results as JSON, CSV and LaTeX text."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from biocap_core.app.report.names import wrapped
from biocap_core.io.results_folder import GENERATOR

# In letters. A line of a paper holds about the first.
_MAX_LATEX_WIDTH, _HEADING_WIDTH = 80, 14
# A user's name must stay text. TeX would also read [ or * after a line break as its argument.
_LATEX = str.maketrans(
    {chr(code): " " for code in (*range(32), 127)}
    | {letter: "\\" + letter for letter in "&%$#_{}"}
    | {letter: "{" + letter + "}" for letter in "[*`"}
    | {letter: f"${letter}$" for letter in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"≥": r"$\geq$", "≤": r"$\leq$", "±": r"$\pm$", "“": "``", "”": "''"}
    | {"\N{NO-BREAK SPACE}": "~"}
)


def json_text(document: Mapping[str, Any]) -> str:
    """Strict JSON, marked as biocap's: NaN and infinity are errors."""
    return json.dumps({"generator": GENERATOR, **document}, indent=1, allow_nan=False) + "\n"


def spreadsheet_safe(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if is_formula else value


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV in which text is quoted, and stays text in a spreadsheet."""
    safe = table.rename(columns=spreadsheet_safe)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(spreadsheet_safe)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def latex_table(headings: Sequence[str], rows: Iterable[Mapping[str, str]]) -> str:
    """A ``tabular`` for the package booktabs, with the cells as the page words them.

    A table too wide for a paper has its headings wrapped, and its intervals below their rates.
    """
    body = [[row.get(heading, "") for heading in headings] for row in rows]
    width = sum(2 + max(map(len, column)) for column in zip(headings, *body, strict=True))
    is_wide = width > _MAX_LATEX_WIDTH

    def stacked(parts: Sequence[str], align: str) -> str:
        words = r" \\ ".join(part.translate(_LATEX) for part in parts)
        return (
            rf"\begin{{tabular}}[{align}]{{@{{}}r@{{}}}}{words}\end{{tabular}}"
            if parts[1:]
            else words
        )

    def cell(words: str) -> str:
        has_lines = is_wide and hasattr(words, "lines")
        return stacked(re.split(r" (?=\(|at )", words) if has_lines else [words], "t")

    def heading(words: str) -> str:
        return stacked(wrapped(words, _HEADING_WIDTH) if is_wide else [words], "b")

    lines = [
        rf"% Written by {GENERATOR}. It needs \usepackage{{booktabs}}.",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        " & ".join(map(heading, headings)) + r" \\",
        r"\midrule",
        *(" & ".join(map(cell, cells)) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    # TeX would join hyphens into a dash.
    return re.sub(r"-(?=-)", "-{}", "\n".join(lines)) + "\n"
