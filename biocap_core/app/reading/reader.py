"""What all the readers of one run share."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from biocap_core.app.messages import examples, option_text, with_ids
from biocap_core.app.options.inputs import PeopleOptions
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.columns import Columns
from biocap_core.app.reading.files import Unpacker
from biocap_core.app.reading.junk_labels import Ignored
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.reading.roles import FileReading, Roles, Usual
from biocap_core.app.reading.tables import CodePage, Notation, Opener, Table
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Reader:
    """The options that bear on every file, and the account of how each was read.

    Attributes
    ----------
    labelled
        False for new probes, whose people nobody need know.
    usual_pattern
        The --pattern of a model's training, which holds where it fits every ID.
    group_of_person
        From a table of labels that has a row for each person.
    """

    columns: Columns
    ignored: Ignored
    code_page: CodePage
    limits: Limits
    unpacker: Unpacker
    labelled: bool
    pattern: str | None
    apart: str | None
    group: str | None
    transpose: bool
    usual_pattern: str | None = None
    group_of_person: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    readings: list[FileReading] = field(default_factory=list)

    @classmethod
    def _of(
        cls, options: PeopleOptions, labelled: bool, remembered: Reading, /, **more: Any
    ) -> Self:
        """The reader for these options, or for what a model has ``remembered`` in their place."""
        label_column = getattr(options, "label_column", None)
        return cls(
            columns=Columns(options.column, remembered.column, label_column),
            ignored=Ignored(options.ignore, remembered.ignore),
            code_page=CodePage(options.encoding or remembered.encoding),
            limits=options.limits,
            unpacker=Unpacker(options.limits),
            labelled=labelled,
            pattern=options.pattern,
            usual_pattern=remembered.pattern
            if isinstance(options.labels, list) and not options.labels
            else None,
            apart=options.apart,
            group=options.group,
            **more,
        )

    @property
    def apart_by_id(self) -> bool:
        """Whether the user said that equal IDs are one sample."""
        return name_key(self.apart or "") == "id"

    @property
    def setting(self) -> str | None:
        """The column that --apart names, unless that is the ID."""
        return None if self.apart_by_id else self.apart

    @property
    def facts(self) -> list[Usual]:
        """The columns or arrays that --apart and --group name, for samples and their labels."""
        options = {"setting": self.setting, "group": self.group}
        keys = {role: name_key(name) for role, name in options.items() if name}
        return [
            Usual(role, spellings)
            for role, key in keys.items()
            for spellings in ({key}, {key + "s", key.removesuffix("s")})
        ]

    def opener(self, names: Collection[str], notation: Notation | None = None) -> Opener:
        """What opens the sources whose columns usually have these ``names``."""
        known = self.columns.names.union(
            names, filter(None, map(name_key, (self.setting or "", self.group or "")))
        )
        sheets = self.columns.ignored_sheets
        return Opener(
            known, self.code_page, self.limits, self.unpacker.read, sheets, notation or Notation()
        )

    def table(self, source: Path | pd.DataFrame, names: Collection[str], name: str) -> Table:
        """The one table in a source."""
        first, *others = self.opener(names).tables(source, name)
        if others:
            titles = [table.sheet for table in (first, *others)]
            ignoring = " ".join(option_text("column", f"ignore={title}") for title in titles[1:])
            raise InputError(
                f"{source}: has a table on each of the sheets {examples(titles, 12)}, where one is "
                f"needed; leave out the others, as in {ignoring}"
            )
        return first

    def account_for(self, roles: Roles, layout: str) -> None:
        """Record the role of each of a table's fields, and list those that have none."""
        reading = roles.reading(layout)
        self.readings.append(reading)
        self.notes.extend(roles.table.notes)
        if reading.unused:
            what = "arrays" if roles.table.is_archive else "columns"
            note = f"{reading.source}: {len(reading.unused):,} of its {what} were not used."
            self.notes.append(with_ids(note, examples(reading.unused, 20)))

    def worth_remembering(self, ids: Iterable[str]) -> Reading:
        """The options that suit a new file too, without any that holds one of these ``ids``."""
        return Reading(
            self.columns.worth_remembering(ids),
            self.transpose,
            self.code_page.given,
            self.pattern or self.usual_pattern,
            self.ignored.worth_remembering(),
        )

    @contextmanager
    def checking_columns(self) -> Iterator[None]:
        """Around all reading: a misspelt --column is an error, and may be behind any other."""
        try:
            yield
        except InputError as error:
            if not self.columns.unmatched:
                raise
            raise InputError(
                f"{error}. Note that {self.columns.unmatched} found no column"
            ) from None
        if self.columns.unmatched:
            raise InputError(
                f"{self.columns.unmatched}: no input has such a column or array, for that role"
            )
