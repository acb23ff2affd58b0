"""Showing a report's text, tables and figures. Users' names pass through here, and stay text."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display
from matplotlib.axes import Axes

# A long list of stray files would bury the report. results.json has them all.
MAX_LISTED = 40

_ANSWER_STYLE = (
    "border-left:4px solid #0072B2;background:#0072B214;padding:.2em 1em;font-size:1.08em"
)


def _show(html: str, style: str = "") -> None:
    # The classes keep MathJax from typesetting a name with dollar signs.
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{html}</div>'))


def show_answer(sentences: Iterable[str]) -> None:
    """The box that opens a report, with one paragraph for each item."""
    _show("".join(f"<p>{escape(sentence)}</p>" for sentence in sentences), _ANSWER_STYLE)


def show_text(*paragraphs: str) -> None:
    """Plain paragraphs."""
    _show("".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs))


def show_table(table: pd.DataFrame) -> None:
    """A whole table, without its index."""
    _show(table.to_html(index=False, border=0, justify="left"), "overflow-x:auto")


def show_figure(ax: Axes, caption: str) -> None:
    """The figure that holds ``ax``, and the sentence that reads it."""
    figure = ax.get_figure(root=True)
    display(figure, metadata={"image/png": {"alt": f"{ax.get_ylabel()} / {ax.get_xlabel()}"}})
    plt.close(figure)
    show_text(caption)


def show_account(results: Mapping[str, Any]) -> None:
    """What was read, what was left out, and the notes, from the contents of results.json."""
    read = [f"{path} (SHA-256 {digest[:12]}…)" for path, digest in results["inputs"].items()]
    left_out = [f"{item['what']}: {item['why']}" for item in results["left_out"]]
    versions = ", ".join(f"{name} {number}" for name, number in results["versions"].items())
    sections = {
        "Read": read or ["No file: the data is simulated."],
        "Left out": left_out or ["Nothing."],
        "Notes": results["notes"],
        "To reproduce": [f"Seed {results['seed']}; {versions}."],
    }
    html = ""
    for title, items in sections.items():
        if len(items) > MAX_LISTED:
            items = [*items[:MAX_LISTED], f"…and {len(items) - MAX_LISTED:,} more in results.json."]
        if items:
            bullets = "".join(f"<li>{escape(item)}</li>" for item in items)
            html += f"<p><strong>{title}</strong></p><ul>{bullets}</ul>"
    _show(html, "overflow-wrap:anywhere")
