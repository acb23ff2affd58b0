"""Work on an array of IDs that is done once, however many matchers and checks ask for it."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def once_per_array(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Remember each result for as long as the arrays that it was given live.

    Arrays are told apart by identity, and keyword arguments not at all. Neither the arrays nor the
    result may be changed afterwards, and the result must not hold the arrays.
    """
    results: dict[tuple, Result] = {}

    @wraps(function)
    def remembering(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        key = tuple(id(given) if isinstance(given, np.ndarray) else given for given in arguments)
        if key not in results:
            results[key] = function(*arguments, **keywords)
            for given in arguments:
                if isinstance(given, np.ndarray):
                    weakref.finalize(given, results.pop, key, None)
        return results[key]

    return remembering
