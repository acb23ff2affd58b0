"""Checks of options' values, which papermill hands over with guessed types.

Each takes the option's name and value, and returns the value in the type that the code expects.
"""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from biocap_core.errors import InputError
from biocap_core.parameters import fraction, is_collection, is_real_number, text

SIDES = ("probe", "gallery")
MATCHERS = ("cosine", "euclidean", "hamming", "plda")
SPLIT_ROLES = ("mated_score", "non_mated_score")
SCORE_ROLES = (
    *SIDES,
    "probe_subject",
    "gallery_subject",
    "score",
    "rank",
    "mated",
    "fold",
    "matcher",
    "count",
    *SPLIT_ROLES,
)
ROLES = (*SCORE_ROLES, "person", "id", "features", "side", "mask", "ignore")


def column(name: str, value: Any) -> str:
    """A column's name, or its number as text."""
    return str(value) if type(value) is int else text(name, value)


def path_or_data(name: str, value: Any) -> Any:
    """A path as text. A table or other collection is left for its reader to check."""
    return value if is_collection(value) else text(name, value)


def texts(name: str, value: Any) -> list[str]:
    """None, one string or a list of strings, as a list."""
    values = [] if value is None else value if is_collection(value) else [value]
    return [text(name, item) for item in values]


def codes(name: str, value: Any) -> list[str]:
    """None, one text or number, or a list of them, as a list of texts: -1 is ``"-1"``."""
    values = [] if value is None else value if is_collection(value) else [value]
    if isinstance(value, Mapping):
        values = [f"{key}={code}" for key in value for code in codes(name, value[key])]
    return [str(item) if is_real_number(item) else text(name, item) for item in values]


def roles(name: str, value: Any) -> list[str]:
    """``ROLE=NAME`` texts, from one, a list, or a dict from a role to its name or names."""
    pairs = [pair.partition("=") for pair in codes(name, value)]
    for role, _, column_name in pairs:
        if role.strip() not in ROLES or not column_name.strip():
            raise InputError(
                f"{name} must be ROLE=NAME, not {f'{role}={column_name}'.rstrip('=')!r}; "
                f"the roles are {', '.join(ROLES)}"
            )
    return [f"{role.strip()}={column_name.strip()}" for role, _, column_name in pairs]


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of ``choices``, in any case."""
    word = str(value).strip().lower()
    if word not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return word


def checks(name: str, value: Any) -> list[str]:
    """None, the name of one check or a list of them, as a list. The checks know their names."""
    return [check.strip().lower() for check in texts(name, value)]


def matchers(name: str, value: Any) -> list[str]:
    """``MATCHER`` or ``INPUT=MATCHER`` texts, from one, a list, or a dict by input."""
    parts = [wish.rpartition("=") for wish in codes(name, value)]
    return [whose + sign + choice(name, matcher, MATCHERS) for whose, sign, matcher in parts]


def labels(name: str, value: Any) -> Any:
    """A list of paths or ``SIDE=PATH``. Data, or a dict of it by side, is left for its reader."""
    if value is None or isinstance(value, str | os.PathLike):
        return texts(name, value)
    if isinstance(value, list | tuple) and len(value) <= len(SIDES):
        return texts(name, value)
    if isinstance(value, Mapping) and set(value) <= set(SIDES):
        is_paths = all(isinstance(source, str | os.PathLike) for source in value.values())
        return [f"{side}={text(name, value[side])}" for side in value] if is_paths else value
    return path_or_data(name, value)


def files_or_data(name: str, value: Any) -> Any:
    """A list of paths or ``NAME=PATH``. Data, or a dict of it by name, is left for its reader."""
    if isinstance(value, Mapping):
        is_paths = all(isinstance(source, str | os.PathLike) for source in value.values())
        return [f"{key}={text(name, value[key])}" for key in value] if is_paths else value
    is_data = is_collection(value) and not (
        isinstance(value, list | tuple) and all(isinstance(v, str | os.PathLike) for v in value)
    )
    return value if is_data else texts(name, value)


def rate(name: str, value: Any) -> float:
    """A fraction above 0."""
    checked = fraction(name, value)
    if checked == 0:
        raise InputError(f"{name} must be above 0, as no test can show a rate of 0")
    return checked


def rates(name: str, value: Any) -> list[float]:
    """One fraction above 0, or a list of them, as a list."""
    values = [] if value is None else value if is_collection(value) else [value]
    return [rate(name, item) for item in values]


def image_shape(value: Any) -> tuple[int, int]:
    """``(height, width)`` from such a pair, or from text such as ``"56x46"``."""
    spelled = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*[xX×]\s*([1-9]\d{0,8})\s*", spelled)
    if not match:
        raise InputError(f"--resolution must be HEIGHTxWIDTH, such as 56x46, not {value!r}")
    return int(match[1]), int(match[2])


def resolution(name: str, value: Any) -> str | list[int]:
    """What `image_shape` accepts, as text or as a pair like it."""
    shape = image_shape(value)
    return value if isinstance(value, str) else list(shape)
