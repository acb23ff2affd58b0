"""A second process that draws the command's figures.

Matplotlib takes a second to load, and as long again to draw a report. The process loads it while
the input is read, and draws each figure while the rest of the report is worked out.
"""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from biocap_core.parallel import cores

if TYPE_CHECKING:
    from biocap_core.app.report.chart import Drawing
    from biocap_core.app.report.content import Figure

# A report seldom has more figures.
_MOST_WORKERS = 6
#: Within `painting`: the pipe to the process, and the figures that it has been given.
_painter: ContextVar[tuple[Connection, list[Figure]] | None] = ContextVar("painter", default=None)


@contextmanager
def painting() -> Iterator[None]:
    """Have the figures that are passed to `start_drawing` in the block drawn by its end.

    Enter it before any thread starts, as it forks. That is safe on Linux alone. Elsewhere, or if
    the process fails, each figure is drawn when it is first needed.
    """
    if sys.platform != "linux" or cores() == 1:
        yield
        return
    pipe, other_end = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_paint, args=(other_end, pipe))
    process.start()
    other_end.close()
    figures: list[Figure] = []
    token = _painter.set((pipe, figures))
    try:
        yield
        with suppress(EOFError, OSError):
            pipe.send(None)
            for figure, drawn in zip(figures, pipe.recv() if figures else (), strict=True):
                vars(figure)["drawn"] = drawn
    finally:
        _painter.reset(token)
        pipe.close()
        if not figures:  # It may still be loading, and a refusal should not wait for that.
            process.kill()


def start_drawing(figures: Sequence[Figure]) -> None:
    """Hand some of a report's figures to that process, if there is one."""
    painter = _painter.get()
    if painter and figures:
        pipe, given = painter
        given += figures
        with suppress(OSError):
            for figure in figures:
                pipe.send((figure.draw, figure.size, figure.widths, figure.title))


def _paint(pipe: Connection, commands_end: Connection) -> None:
    commands_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command answers Ctrl-C.
    import biocap_core.app.report.plotting  # noqa: F401

    # This loads the writers, the fonts, and the parser of the exponents on a logarithmic axis.
    _finished((lambda ax: ax.semilogx([1, 10]), None, (1,), ""))
    workers, context = min(cores(), _MOST_WORKERS), multiprocessing.get_context("fork")
    with suppress(EOFError, OSError), ProcessPoolExecutor(workers, context) as pool:
        pipe.send(list(pool.map(_finished, iter(pipe.recv, None))))


def _finished(task: tuple) -> Drawing:
    from biocap_core.app.report.drawing import drawing

    return drawing(*task).finished()
