"""The one resolver, which gives a role to each column or array of any input.

--column decides first. A table without a header then takes the first `Layout` that fits, and any
other takes the usual names. Only names and types count, never how well anything scores.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from string import digits
from typing import Literal

import numpy as np
import pyarrow as pa

from biocap_core.app.messages import examples
from biocap_core.app.options.values import SPLIT_ROLES
from biocap_core.app.reading import contents
from biocap_core.app.reading.columns import Columns, column_option
from biocap_core.app.reading.names import words
from biocap_core.app.reading.tables import Field, Table
from biocap_core.data import first_seen_codes
from biocap_core.errors import InputError

Test = Callable[[Field], bool]
_OF_PEOPLE = ("person", "probe_subject", "gallery_subject")
_MAY_REPEAT = ("score", "rank", *SPLIT_ROLES, *_OF_PEOPLE, "features", "mask", "ignore")


@dataclass(frozen=True)
class Usual:
    """A field takes this ``role`` if it has one of the ``names``, or a ``word``, and ``holds``.

    Attributes
    ----------
    if_several
        Where several fit: stop; take them ``"all"``; take ``"any"`` one; take one if they
        ``"agree"`` on which rows go together, and else stop; or take ``"none"``.
    """

    role: str
    names: Collection[str] | None = None
    holds: Test = contents.anything
    if_several: Literal["stop", "all", "any", "agree", "none"] = "stop"
    word: frozenset[str] | None = None

    def fits(self, candidate: Field) -> bool:
        """Whether a field has the name and the type."""
        if self.names is not None and candidate.key not in self.names:
            return False
        has_word = self.word is None or not self.word.isdisjoint(
            words(candidate.name.rstrip(digits))
        )
        return has_word and self.holds(candidate)


@dataclass(frozen=True)
class Layout:
    """A table without a header: a ``role:type`` for each column, where ``-`` is of no use.

    The types are the functions of `contents`.
    """

    name: str
    columns: str

    @property
    def slots(self) -> list[tuple[str, Test]]:
        """The role and the test of each column."""
        parts = (column.partition(":") for column in self.columns.split())
        return [(role, getattr(contents, kind)) for role, _, kind in parts]


@dataclass(frozen=True)
class Vocabulary:
    """What one kind of input may hold.

    Attributes
    ----------
    stated
        The roles that --column may give there.
    by_number
        Those that it may give by position; all, if None. Most positions are the main input's.
    """

    stated: Sequence[str]
    usual: Sequence[Usual]
    layouts: Sequence[Layout] = ()
    by_number: Collection[str] | None = None

    def with_first(self, *usual: Usual) -> "Vocabulary":
        """With more usual names, such as that of --group, which take precedence."""
        return replace(self, usual=(*usual, *self.usual))


@dataclass(frozen=True)
class FileReading:
    """How one input was read: its ``layout``, the fields in each role, and those with none."""

    source: str
    layout: str
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    unused: tuple[str, ...] = ()


@dataclass(eq=False)
class Roles:
    """The places of a table's fields, by role.

    Attributes
    ----------
    stated
        The roles that --column gave.
    layout
        The name of the `Layout`, if one gave roles.
    """

    table: Table
    places: dict[str, list[int]] = field(default_factory=dict)
    stated: set[str] = field(default_factory=set)
    layout: str = ""

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def all(self, role: str) -> list[Field]:
        """The fields in a role."""
        return [self.table.fields[place] for place in self.places.get(role, ())]

    def get(self, role: str) -> Field | None:
        """The field in a role that only one can have, or None."""
        return next(iter(self.all(role)), None)

    def __getitem__(self, role: str) -> Field:
        return self.table.fields[self.places[role][0]]

    def texts(self, role: str) -> np.ndarray | None:
        """The cells of the field in a role, or None."""
        return self[role].texts if role in self else None

    @property
    def free(self) -> list[Field]:
        """The fields that have no role yet."""
        taken = {place for places in self.places.values() for place in places}
        return [candidate for candidate in self.table.fields if candidate.place not in taken]

    def give(self, role: str, fields: Iterable[Field]) -> None:
        """Add fields to a role."""
        for candidate in fields:
            self.places.setdefault(role, []).append(candidate.place)

    def follow(self, usual: Iterable[Usual]) -> None:
        """Give free fields the roles that are still open, by each rule in turn."""
        keys = {candidate.key for candidate in self.table.fields}
        # A matrix has thousands of columns, and hardly any of the names.
        for rule in (rule for rule in usual if rule.names is None or keys.intersection(rule.names)):
            if rule.role in self.stated or (rule.role in self and rule.if_several != "all"):
                continue
            fitting = list(filter(rule.fits, self.free))
            if len(fitting) > 1 and rule.if_several != "all":
                fitting = self._one_of(fitting, rule)
            self.give(rule.role, fitting)

    def _one_of(self, fitting: list[Field], rule: Usual) -> list[Field]:
        if rule.if_several == "none":
            return []
        if rule.if_several == "any" or (
            rule.if_several == "agree"
            and len({first_seen_codes(column.labels.codes).tobytes() for column in fitting}) == 1
        ):
            # Names are preferred to numbers, and the order of the columns must not matter.
            return [min(fitting, key=lambda column: (column.is_numeric, column.key))]
        options = (column_option(rule.role, column.option_name) for column in fitting[:6])
        raise InputError(
            f"{self.table.name}: which of "
            f"{examples((column.option_name for column in fitting), 6)} is the "
            f"{rule.role.replace('_', ' ')}? Pass {' or '.join(options)}"
        )

    def stop_at(self, column: Field, could_be: str, *options: str) -> InputError:
        """The stop for a field that could change the answer, and has no role."""
        ways = "".join(f"{option}; or, " for option in options)
        return InputError(
            f"{self.table.name}: {column.title} {could_be}; {ways}to leave it out, pass "
            f"{column_option('ignore', column.option_name)}"
        )

    def reading(self, layout: str) -> FileReading:
        """The record of these roles, in a table or archive of this ``layout``."""

        def titles(fields: Sequence[Field]) -> tuple[str, ...]:
            return tuple(column.name or f"column {column.place + 1}" for column in fields)

        unused = sorted(
            [*self.free, *self.all("ignore"), *self.all("-")], key=lambda column: column.place
        )
        used = {role: titles(self.all(role)) for role in self.places if role not in ("ignore", "-")}
        layout = f"{layout}, in {self.layout} layout" if self.layout else layout
        return FileReading(self.table.name, layout, used, titles(unused))


def resolve(table: Table, vocabulary: Vocabulary, columns: Columns) -> Roles:
    """The roles that --column, a layout and the usual names give to a table's fields."""
    if table.fault:
        raise InputError(table.fault)
    if not table.is_archive and not table.height:
        raise InputError(f"{table.name}: has no rows below its header")
    roles = Roles(table)
    for role in ("ignore", *vocabulary.stated):
        by_number = vocabulary.by_number is None or role in vocabulary.by_number
        places = columns.places(role, table.header, by_number=by_number)
        places = [
            place
            for place in places
            if role == "ignore" or place not in roles.places.get("ignore", ())
        ]
        if len(places) > 1 and role not in _MAY_REPEAT:
            both = " and ".join(table.fields[place].title for place in places[:2])
            raise InputError(f"--column {role} names both {both}, and only one can have that role")
        if places:
            roles.places[role] = places
            roles.stated.add(role)
    for role in _OF_PEOPLE:
        if roles.all(role)[1:]:
            roles.table = _with_joined(roles.table, roles.all(role))
    if not any(table.header):
        _follow_layout(roles, vocabulary.layouts)
    roles.follow(vocabulary.usual)
    return roles


def _with_joined(table: Table, parts: Sequence[Field]) -> Table:
    """The table with ``ann/left`` in the first of the columns that together name an identity."""
    first, *others = parts
    if any(len(part.cells) != len(first.cells) for part in others):
        raise InputError(f"{table.name}: {examples(part.name for part in parts)} differ in length")
    texts = first.texts
    for part in others:
        texts = np.where(texts == "", "", texts + "/" + part.texts)
    array = None if first.array is None else texts
    joined = Field(
        first.name, first.place, pa.chunked_array([pa.array(texts)]), first.notation, array
    )
    return replace(table, fields=tuple(joined if part is first else part for part in table.fields))


def _follow_layout(roles: Roles, layouts: Sequence[Layout]) -> None:
    """Take the first layout that has the stated roles, and fits the other columns in order."""
    stated = {role: roles.places[role][0] for role in roles.stated - {"ignore"}}
    ignored = roles.all("ignore")

    def is_out_of_place(layout: Layout) -> bool:
        return any(stated.get(role, at) != at for at, (role, _) in enumerate(layout.slots))

    for fields in (sorted(roles.free + ignored, key=lambda column: column.place), roles.free):
        for layout in sorted(layouts, key=is_out_of_place):
            slots = [slot for slot in layout.slots if slot[0] not in stated]
            if len(slots) != len(fields) or len(slots) + len(stated) != len(layout.slots):
                continue
            pairs = list(zip(slots, fields, strict=True))
            if all(
                role == "-" if column in ignored else holds(column)
                for (role, holds), column in pairs
            ):
                for (role, _), column in pairs:
                    roles.give(role, [] if column in ignored else [column])
                roles.layout = layout.name
                return
