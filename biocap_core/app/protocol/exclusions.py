"""The mated comparisons that do not count: a sample with itself, and those that --apart bars."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.protocol.people import by_id
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.tables.ids import plain_settings
from biocap_core.errors import InputError

#: The people in the probes and in the gallery's entries, from `person_numbers`.
Persons = tuple[np.ndarray, np.ndarray]


def with_settings(inputs: dict[str, Comparisons], request: Request) -> dict[str, Comparisons]:
    """Give every sample its value of the column that --apart names, from whichever input has it."""
    if request.setting is None:
        return inputs
    for role in ("probes", "entries"):
        sides = [(matcher.source, getattr(matcher, role)) for matcher in inputs.values()]
        known = by_id(sides, "settings")
        for name, matcher in inputs.items():
            side = getattr(matcher, role)
            settings = np.array([known.get(sample, "") for sample in side.ids], dtype=object)
            if (settings == "").any():
                raise InputError(
                    f"--apart {request.apart}: {matcher.source} has none for "
                    f"{examples(side.ids[settings == ''])}; give the table the columns "
                    f"probe_{request.apart} and gallery_{request.apart}, or pass --labels FILE "
                    f"with a column {request.apart}"
                )
            side = replace(side, settings=plain_settings(settings))
            inputs = inputs | {name: replace(matcher, **{role: side})}
    return inputs


def barred(
    comparisons: Comparisons, persons: Persons, drop_self: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of the self-comparisons, and of the others that --apart leaves out."""
    selves = alike = np.empty(0, np.intp)
    if drop_self:
        entries = np.arange(len(comparisons.entries))
        selves = comparisons.cells_where_equal(own_entries(comparisons), entries)
    if comparisons.probes.settings is not None and comparisons.entries.settings is not None:
        alike = comparisons.cells_where_equal(*_person_and_setting(comparisons, persons))
    return selves, np.setdiff1d(alike, selves, assume_unique=True)


def countable_mates(
    comparisons: Comparisons, persons: Persons, drop_self: bool
) -> tuple[np.ndarray, ...]:
    """For each probe, the entries of its person: all, all but itself, and those that count."""
    every = np.bincount(persons[1], minlength=persons[0].max() + 1)[persons[0]]
    own_entry = own_entries(comparisons)
    others = every - (drop_self & (own_entry >= 0) & (persons[0] == persons[1][own_entry]))
    if comparisons.probes.settings is None or comparisons.entries.settings is None:
        return every, others, others
    keys = _person_and_setting(comparisons, persons)
    return every, others, every - np.bincount(keys[1], minlength=keys[0].max() + 1)[keys[0]]


def _person_and_setting(comparisons: Comparisons, persons: Persons) -> list[np.ndarray]:
    settings = np.concatenate([comparisons.probes.settings, comparisons.entries.settings])
    keys, _ = pd.MultiIndex.from_arrays([np.concatenate(persons), settings]).factorize()
    return np.split(keys, [len(comparisons.probes)])
