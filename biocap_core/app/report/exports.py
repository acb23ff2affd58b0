"""Results as JSON, CSV and LaTeX text."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

GENERATOR = "biocap"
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
    """A ``tabular`` for the package booktabs, with the cells as the page words them."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    lines = [
        rf"% Written by {GENERATOR}. It needs \usepackage{{booktabs}}.",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        line(headings),
        r"\midrule",
        *(line(row.get(heading, "") for heading in headings) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    # TeX would join hyphens into a dash.
    return re.sub(r"-(?=-)", "-{}", "\n".join(lines)) + "\n"
