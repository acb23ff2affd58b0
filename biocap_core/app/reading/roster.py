"""Who is in each sample: of a file of embeddings, or on one side of a file of scores."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.once import once_per_array
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables.ids import name_key, plain_settings

#: What a roster may know of each sample.
FACTS = ("people", "settings", "groups", "sides")
_MOST_CATEGORIES = 20


@dataclass(frozen=True, eq=False)
class Roster:
    """Some samples. Each array has a ``str`` for every one, or is None if nothing tells.

    Attributes
    ----------
    ids
        Distinct, except that a matrix repeats a gallery ID for a person with several entries.
    people
        ``""`` where the input leaves the person blank, and None where they were looked up in vain.
    settings, groups
        The values of the columns that --apart and --group name.
    sides
        ``"gallery"``, ``"probe"``, or ``""`` for a sample that takes no part.
    has_ids
        False if the samples have none, and the ``ids`` are their places from 0.
    categories
        For each column of a few values that has no role: its name, and a number for each value.
    """

    ids: np.ndarray
    people: np.ndarray | None = None
    settings: np.ndarray | None = None
    groups: np.ndarray | None = None
    sides: np.ndarray | None = None
    has_ids: bool = True
    categories: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def numbered(cls, count: int, people: np.ndarray | None = None) -> Self:
        """Samples without IDs, which get 0, 1, 2…"""
        return cls(np.arange(count).astype(str).astype(object), people, has_ids=False)

    @classmethod
    def of_roles(cls, roles: Roles, count: int) -> Self:
        """What the fields of a table or archive say of its ``count`` samples."""
        ids, settings = roles.texts("id"), roles.texts("setting")
        return replace(
            cls.numbered(count) if ids is None else cls(ids),
            people=roles.texts("person"),
            settings=None if settings is None else plain_settings(settings),
            groups=roles.texts("group"),
            sides=_sides(roles),
            categories=_categories(roles, count),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def index(self) -> pd.Index:
        """The IDs, for looking them up."""
        return _index(self.ids)

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the IDs are only positions, even if a file gave them."""
        return all(sample == str(place) for place, sample in enumerate(self.ids))

    @cached_property
    def is_counted(self) -> bool:
        """Whether the IDs are the numbers from 0 or from 1, in any order."""
        ids = set(self.ids)
        start = int("0" not in ids)
        return all(str(start + place) in ids for place in range(len(self)))

    @property
    def names(self) -> np.ndarray | None:
        """What the samples are called: their IDs, or else their people."""
        return self.ids if self.has_ids else self.people

    @property
    def facts(self) -> dict[str, Any]:
        """Those of `FACTS` that are known."""
        return {fact: getattr(self, fact) for fact in FACTS if getattr(self, fact) is not None}

    def take(self, which: np.ndarray) -> Self:
        """These samples alone."""
        facts = {fact: values[which] for fact, values in self.facts.items()}
        categories = {name: codes[which] for name, codes in self.categories.items()}
        return replace(self, ids=self.ids[which], categories=categories, **facts)

    def places_of(self, other: Roster) -> np.ndarray:
        """The place here of each of the other's samples, or −1. IDs that repeat name no sample."""
        return _places(self.ids, other.ids)

    def united(self, other: Roster) -> tuple[Roster, np.ndarray]:
        """These samples and then the other's new ones; and the place there of each of its own."""
        ids = np.append(self.ids, other.ids[~other.index.isin(self.index)])
        places = pd.Index(ids).get_indexer(other.ids)
        facts: dict[str, Any] = {}
        for fact in self.facts.keys() | other.facts.keys():
            facts[fact] = ids.copy() if fact == "people" else np.full(len(ids), "", object)
            for where, known in ((places, other), (slice(len(self)), self)):
                facts[fact][where] = known.facts.get(fact, facts[fact][where])
        return Roster(ids, **facts, has_ids=self.has_ids), places


@once_per_array
def _index(ids: np.ndarray) -> pd.Index:
    return pd.Index(ids, dtype=object, copy=True)


@once_per_array
def _places(known: np.ndarray, sought: np.ndarray) -> np.ndarray:
    index = _index(known)
    return index.get_indexer(_index(sought)) if index.is_unique else np.full(len(sought), -1)


def _categories(roles: Roles, count: int) -> dict[str, np.ndarray]:
    # Bits that were not chosen as features may be thousands, so text comes first.
    columns = sorted(roles.free, key=lambda column: (column.is_numeric, column.key))
    columns = [c for c in columns if c.shape == (count,) and contents.ids(c) and len(c.words) > 1]
    return {column.option_name: column.labels.codes for column in columns[:_MOST_CATEGORIES]}


def _sides(roles: Roles) -> np.ndarray | None:
    """The side of each sample; None if nothing tells, or all are on one."""
    column = roles.get("side")
    if column is None:
        splits = (
            column
            for column in roles.free
            if column.key in names.SPLIT_NAMES and len(column.words) > 1
        )
        column = next(splits, None)
        if column is None:
            return None
    words = column.labels.categories
    sides = [names.SIDE_OF_WORD.get(name_key(word)) for word in words]
    if column.key in names.SIDE_OF_FLAG and contents.both_flags(column):
        is_gallery = names.SIDE_OF_FLAG[column.key] == "gallery"
        sides = ["gallery" if contents.flag_of(word) == is_gallery else "probe" for word in words]
    if len(words) == 1 and sides[0] is not None:
        return None
    if None in sides or not {"gallery", "probe"} <= set(sides):
        raise roles.stop_at(
            column,
            f"splits the samples into {examples(sorted(words), 6)}",
            "for a protocol, write 'gallery' and 'probe', with 'train' for neither",
        )
    return np.array(sides, object)[column.labels.codes]
