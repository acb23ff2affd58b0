"""What every notebook calls: a check of its parameters, and prose with computed numbers."""

import inspect

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display

from biocap_core.parameters import assigned_names, check_parameter_names
from biocap_core.plots import use_style

RECORD_TYPE = "application/x-biocap-record+json"
_INJECTED_HEADER = "# Parameters\n"


def start() -> None:
    """Set the figure style, and stop if papermill was given a parameter that does not exist.

    papermill itself only warns, and would run on with the default. Call this in any cell after
    the parameters cell.
    """
    use_style()
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    for previous, cell in zip(cells, cells[1:], strict=False):
        if cell.startswith(_INJECTED_HEADER) and not previous.startswith(_INJECTED_HEADER):
            check_parameter_names(assigned_names(cell), assigned_names(previous))


def say(text: str) -> None:
    """Show Markdown prose that holds computed numbers. Never pass it a user's text."""
    display(Markdown(inspect.cleandoc(text)))


def record(**figures: float | str | None) -> None:
    """Keep a notebook's headline figures, unseen, in its outputs, for `biocap sweep` to gather."""
    plain = {
        name: value if value is None or isinstance(value, str) else float(value)
        for name, value in figures.items()
    }
    display({RECORD_TYPE: plain, "text/plain": ""}, raw=True)
