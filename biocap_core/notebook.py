"""What every notebook calls: a check of its parameters, and prose with computed numbers."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display

from biocap_core.errors import InputError
from biocap_core.parameters import assigned_names, check_parameter_names
from biocap_core.ranges import Each as Each
from biocap_core.ranges import Span, check_range

RECORD_TYPE = "application/x-biocap-record+json"
_INJECTED_HEADER = "# Parameters\n"


def start(**ranges: Span | Each) -> None:
    """Make figures show, in the book's style, and stop at a parameter that does not exist.

    papermill only warns of one, and would run on with the default. Call this in any cell after
    the parameters cell. It also stops at a parameter that is outside its range.

    Parameters
    ----------
    **ranges : (least, most) or Each
        The range of each of the notebook's variables, by name. Whole ends ask for a whole number,
        and None means that there is no most. With any range, ``seed`` must be defined too, as a
        whole number from 0. `make check-parameters` runs each chapter at these ends.

    Examples
    --------
    >>> import matplotlib
    >>> people, seed = 10, 0
    >>> with matplotlib.rc_context():  # Only to undo the style afterwards.
    ...     start(people=(20, 5000))
    Traceback (most recent call last):
    biocap_core.errors.InputError: people must be a whole number from 20 to 5,000, not 10
    """
    shell = get_ipython()
    if shell and "" in sys.path:
        # Jupyter imports from the working folder early, where a stray numpy.py would hide NumPy.
        sys.path.append(sys.path.pop(sys.path.index("")))
    import matplotlib

    from biocap_core.plots import use_style

    # With MPLBACKEND=Agg, as on many servers, or with a desktop's, no figure would be shown.
    shows_in_notebook = re.search("inline|ipympl|widget|nb|notebook", matplotlib.get_backend())
    if shell and hasattr(shell, "kernel") and not shows_in_notebook:
        shell.enable_matplotlib("inline")
    use_style()
    cells = shell.user_ns["In"] if shell else []
    for previous, cell in zip(cells, cells[1:], strict=False):
        if cell.startswith(_INJECTED_HEADER) and not previous.startswith(_INJECTED_HEADER):
            check_parameter_names(assigned_names(cell), assigned_names(previous))
    variables = sys._getframe(1).f_globals
    for name, allowed in (ranges | ({"seed": (0, None)} if ranges else {})).items():
        check_range(name, variables[name], allowed)


def require(condition: bool, message: str) -> None:
    """Stop a chapter whose parameters do not suit one another.

    Parameters
    ----------
    condition : bool
        What must be true for the chapter to go on.
    message : str
        The text of the `InputError` that is raised otherwise. It should give the range.

    Examples
    --------
    >>> people, components = 20, 50
    >>> require(components < people, "components must be below people")
    Traceback (most recent call last):
    biocap_core.errors.InputError: components must be below people
    """
    if not condition:
        raise InputError(message)


def options_for(report: Callable[..., object], variables: Mapping[str, Any]) -> dict[str, Any]:
    """Pick, from a notebook's variables, the options that a report's function takes.

    Parameters
    ----------
    report : callable
        A function such as `capacity_report`. Its first parameter is the data, and is left out.
    variables : mapping
        Values by name, usually ``globals()``.

    Returns
    -------
    dict
        The keyword arguments for ``report``.

    Examples
    --------
    >>> def report(data, seed=0, fpir=0.01): ...
    >>> options_for(report, {"data": "faces.csv", "seed": 7, "colour": "red"})
    {'seed': 7}
    """
    options = list(inspect.signature(report).parameters)[1:]
    return {name: variables[name] for name in options if name in variables}


def say(text: str) -> None:
    """Show Markdown prose that holds computed numbers.

    Parameters
    ----------
    text : str
        Markdown, whose common indentation is removed. Never pass a user's text: a script in it
        would run.

    Examples
    --------
    A notebook shows the sentence. A terminal shows only the object.

    >>> say(f"Rank-1 is **{45 / 50:.0%}**.")
    <IPython.core.display.Markdown object>
    """
    # A sentence may wrap just before its last number, which Markdown would take for a list.
    display(Markdown(re.sub(r"(?<=[\w,])\n(?=\d+\. )", " ", inspect.cleandoc(text))))


def record(**figures: float | str | None) -> None:
    """Keep a notebook's headline figures, unseen, in its outputs, for `biocap sweep` to gather.

    Parameters
    ----------
    **figures : float, str or None
        Each figure, by name. Numbers are kept as plain floats.

    Examples
    --------
    A notebook shows nothing. A terminal shows what would be kept.

    >>> record(rank1=0.9, matcher="cosine")
    {'application/x-biocap-record+json': {'rank1': 0.9, 'matcher': 'cosine'}, 'text/plain': ''}
    """
    plain = {
        name: value if value is None or isinstance(value, str) else float(value)
        for name, value in figures.items()
    }
    display({RECORD_TYPE: plain, "text/plain": ""}, raw=True)
