"""Checks of options, which papermill hands over with guessed types and with names unchecked.

Each check takes the parameter's name and value, and returns the value in the type that it needs.
"""

import ast
import difflib
import os
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

from biocap_core.errors import InputError


def assigned_names(source: str) -> list[str]:
    """The variables that a cell's source assigns."""
    nodes = ast.walk(ast.parse(source))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def check_parameter_names(given: Sequence[str], known: Sequence[str]) -> None:
    """Raise `InputError` for the first name in ``given`` that is not in ``known``."""
    for name in given:
        if name not in known:
            guess = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {guess[0]!r}?" if guess else f"these exist: {', '.join(known)}"
            raise InputError(f"there is no parameter {name!r}; {hint}")


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number of at least ``minimum``; 1e9 counts as one."""
    if not is_real_number(value) or value % 1 != 0 or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def whole_numbers(name: str, value: Any, minimum: int) -> list[int]:
    """None, one whole number or a list of them, as a list."""
    if value is None:
        return []
    values = value if is_collection(value) else [value]
    return [whole_number(name, item, minimum=minimum) for item in values]


def gallery_sizes(name: str, value: Any) -> list[int]:
    """None, one number of people or a list of them, as a list."""
    return whole_numbers(name, value, minimum=2)


def fraction(name: str, value: Any) -> float:
    """A number from 0 to 1."""
    if not is_real_number(value) or not 0 <= value <= 1:
        raise InputError(f"{name} must be a fraction from 0 to 1 (0.02 is 2%), not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Read a parameter as True or False.

    papermill's -p leaves ``false`` as text, which Python would take for true.

    Parameters
    ----------
    name : str
        The parameter's name, for the `InputError` that any other value raises.
    value : bool, int or str
        True, yes, on or 1; or false, no, off or 0. Case does not matter.

    Returns
    -------
    bool
        What the value means.
    Examples
    --------
    >>> flag("download", "false"), flag("download", "Yes")
    (False, True)
    """
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return word in ("true", "yes", "on", "1")


def is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def is_real_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def text(name: str, value: Any) -> str:
    """A non-empty string or path."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(
            f"{name} must be text, not {value!r}; put it in quotes or, under papermill, whose -p "
            f"turns 007 into 7, pass it with -r {name}"
        )
    if not str(value):
        raise InputError(f"{name} is empty")
    return str(os.fspath(value))
