"""The pieces of a page: text, lists, tables and figures, in which users' names stay text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

import pandas as pd

from biocap_core.app.report.exports import csv_text, latex_table
from biocap_core.app.report.templating import macros, templates
from biocap_core.app.report.wording import Shown

if TYPE_CHECKING:
    from biocap_core.app.report.chart import Drawing

_PNG = "data:image/png;base64,"
# A long list of stray files would bury the report. results.json has them all.
MAX_LISTED = 40
#: A table's row: its cells by heading.
Cells = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Piece(ABC):
    """A part of a section. One that ``names_people`` goes on people.html."""

    names_people: bool = field(default=False, kw_only=True)

    @property
    @abstractmethod
    def html(self) -> str:
        """The whole piece, for a page."""

    @property
    def outputs(self) -> list[dict[str, dict]]:
        """The ``data`` and ``metadata`` of each output that shows it in a notebook."""
        return [_output(self.html)]

    def exports(self) -> Mapping[str, str | bytes]:
        """The piece as files to take away, by suffix."""
        return {}


@dataclass(frozen=True, eq=False)
class Text(Piece):
    """Paragraphs. Only those that are `Markup` may hold HTML."""

    paragraphs: Sequence[str]
    style: str = ""

    @property
    def html(self) -> str:
        return macros().paragraphs(self.paragraphs, self.style)


def text(*paragraphs: str) -> Text:
    """The paragraphs that are not empty."""
    return Text(list(filter(None, paragraphs)))


@dataclass(frozen=True, eq=False)
class Heading(Piece):
    """A section's title in a notebook."""

    words: str

    @property
    def html(self) -> str:
        return macros().heading(self.words)


@dataclass(frozen=True, eq=False)
class Lists(Piece):
    """Each list that has items, under its title."""

    titled: Mapping[str, Sequence[str]]

    @property
    def html(self) -> str:
        def cut(items: Sequence[str]) -> list[str]:
            more = len(items) - MAX_LISTED
            return [*items[:MAX_LISTED], *[f"…and {more:,} more in results.json."] * (more > 0)]

        return macros().lists({title: cut(items) for title, items in self.titled.items()})


@dataclass(frozen=True, eq=False)
class ReadAs(Piece):
    """Who was compared with whom, which opens to a line on each file."""

    summary: str
    files: Sequence[str]

    @property
    def html(self) -> str:
        return macros().read_as(self)


class Link(str):
    """Words in a cell that lead to a file, by its ``path`` from the page."""

    path: str

    def __new__(cls, words: str, path: str) -> Self:
        link = super().__new__(cls, words)
        link.path = path
        return link


@dataclass(frozen=True, eq=False)
class Table(Piece):
    """A table, of which the page has the ``folded`` rows under a ``summary`` that opens them."""

    rows: Sequence[Cells]
    folded: Sequence[Cells] = ()
    summary: str = "The other rules"

    @property
    def headings(self) -> list[str]:
        """Those of every row, in the order in which they first appear."""
        return list(dict.fromkeys(key for row in (*self.rows, *self.folded) for key in row))

    @property
    def html(self) -> str:
        return macros().table(self)

    def exports(self) -> Mapping[str, str | bytes]:
        rows = [*self.rows, *self.folded]
        numbers = pd.DataFrame(map(_with_numbers, rows), dtype=object)
        return {"csv": csv_text(numbers), "tex": latex_table(self.headings, rows)}


def _with_numbers(row: Cells) -> dict[str, object]:
    """The row for a spreadsheet, with a column for each number in a cell. Rates are fractions."""
    cells: dict[str, object] = {}
    for heading, cell in row.items():
        if not isinstance(cell, Shown):
            cells[heading] = cell
            continue
        if cell.number is not None or None in cell.more.values() or not cell.more:
            cells[heading] = cell.number
        cells |= {f"{heading}: {ending}": value for ending, value in cell.more.items()}
    return cells


@dataclass(frozen=True, eq=False)
class Figure(Piece):
    """What ``draw(*axes)`` draws on panels of these relative ``widths``, once it is needed.

    Attributes
    ----------
    title
        Whose figure it is, where a section has several alike.
    finding
        What it shows, for someone who cannot see it.
    """

    draw: Callable[..., object]
    caption: str
    size: tuple[float, float] | None = None
    widths: tuple[float, ...] = (1,)
    title: str = ""
    finding: str = ""

    @cached_property
    def drawn(self) -> Drawing:
        """The picture in each of its forms."""
        from biocap_core.app.report.drawing import drawing

        return drawing(self.draw, self.size, self.widths, self.title)

    @property
    def description(self) -> str:
        """The text for someone who cannot see it."""
        parts = self.title and f"{self.title}.", self.drawn.description, self.finding
        return " ".join(filter(None, parts))

    @property
    def html(self) -> str:
        return macros().figure(self)

    @property
    def outputs(self) -> list[dict[str, dict]]:
        # The picture is SVG where a name in it needs a reader's font.
        picture = _output(macros().image(self))
        if self.drawn.wide.startswith(_PNG):
            png = self.drawn.wide.removeprefix(_PNG)
            picture = {
                "data": {"image/png": png, "text/plain": self.description},
                "metadata": {"image/png": {"alt": self.description, "width": self.drawn.pixels}},
            }
        return [picture, _output(macros().caption(self))]

    def exports(self) -> Mapping[str, str | bytes]:
        return self.drawn.files()


def _output(html: str) -> dict[str, dict]:
    return {"data": {"text/html": str(html)}, "metadata": {}}


@dataclass(frozen=True)
class Top:
    """The first screen of a page: the ``answer``, the ``warnings`` beside it, and what follows."""

    answer: Sequence[str]
    warnings: Sequence[str] = ()
    below: Sequence[str] = ()
    figure: Figure | None = None
    read_as: ReadAs | None = None

    @property
    def pieces(self) -> list[Piece]:
        """The same for a notebook, which has no style sheet."""
        box = "border-left:4px solid {0};background:{0}14;padding:.2em 1em;font-size:1.05em"
        texts = (
            Text(self.answer, box.format("#0072B2")),
            Text(self.warnings, box.format("#D55E00")),
            Text(self.below),
        )
        pieces = self.read_as, *(part for part in texts if part.paragraphs), self.figure
        return [piece for piece in pieces if piece]


def page(title: str, top: Top, sections: Mapping[str, Iterable[Piece]]) -> str:
    """The page of a report or a sweep. ``sections`` are by heading."""
    return templates().get_template("page.html").render(title=title, top=top, sections=sections)
