"""What a figure is to show, and the finished picture, as plain data that processes can pass on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Look:
    """What styles a line: its place among the matchers, if it is one, and if it is advised."""

    matcher: int | None = None
    is_advised: bool = False


class Chart:
    """The function of `plotting` with this ``name``, and its arguments other than the axes."""

    def __init__(self, name: str, **arguments: Any) -> None:
        self._name, self._arguments = name, arguments

    def __call__(self, *axes: Any) -> None:
        from biocap_core.app.report import plotting  # Only whoever draws needs Matplotlib.

        getattr(plotting, self._name)(*axes, **self._arguments)


@dataclass(frozen=True)
class Drawing:
    """One figure.

    Attributes
    ----------
    wide, narrow
        Data addresses of the picture without its legend. The narrow one has its panels stacked.
    pixels
        The width at which to show the wide one.
    legends
        For each panel that has one, its `legend_entry` for each line.
    files
        Gives the picture with its legends, by the suffix of each type of file.
    description
        A description of the axes, in words.
    """

    wide: str
    narrow: str
    pixels: int
    legends: list[list[tuple[str, str]]]
    files: Callable[[], dict[str, str | bytes]]
    description: str

    def finished(self) -> "Drawing":
        """The drawing with its files made, so that it can go to another process."""
        return replace(self, files=self.files().copy)
