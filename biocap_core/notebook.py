"""What every notebook calls: a check of its parameters, and prose with computed numbers."""

import ast
import difflib
import inspect

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display

from biocap_core.errors import InputError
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


def assigned_names(source: str) -> list[str]:
    """The variables that a cell's source assigns."""
    nodes = ast.walk(ast.parse(source))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def check_parameter_names(given: list[str], known: list[str]) -> None:
    """Raise `InputError` for the first name in ``given`` that is not in ``known``."""
    for name in given:
        if name not in known:
            guess = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {guess[0]!r}?" if guess else f"it has: {', '.join(known)}"
            raise InputError(f"the notebook has no parameter {name!r}; {hint}")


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
