"""The option --column: which column of a table, or array of an archive, is what."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from biocap_core.app.messages import option_text
from biocap_core.app.reading.names import SCORE_HEADER_NAMES
from biocap_core.app.reading.tables.ids import id_text, name_key

_IN_EVERY_FILE = ("probe", "gallery", "score", "rank")


class Columns:
    """The ``ROLE=NAME`` pairs of a run. One file may lack a name that another has.

    The pairs that a model has ``remembered`` serve the other roles, and need match nothing.
    ``label_column`` is the person's column, whose heading may be a number.
    """

    def __init__(
        self, pairs: Iterable[str], remembered: Iterable[str] = (), label_column: str | None = None
    ) -> None:
        self._pairs = [(role, name) for role, _, name in (pair.partition("=") for pair in pairs)]
        self._unmatched = dict.fromkeys(self._pairs)
        stated = {role for role, _ in self._pairs} - {"ignore"}
        earlier = [(role, name) for role, _, name in (pair.partition("=") for pair in remembered)]
        self._remembered = [
            pair for pair in earlier if pair[0] not in stated and pair not in self._pairs
        ]
        self._pairs += self._remembered
        self._sheets: set[str] = set()
        self.label_column = label_column

    def ignored_sheets(self, titles: Sequence[str]) -> list[str]:
        """The sheets that are to be left out. A title such as ``2`` is then no column's number."""
        ignored = [title for title in titles if ("ignore", title) in self._pairs]
        ignored += [titles[place] for place in self.places("ignore", titles, by_number=False)]
        for title in ignored:
            self._unmatched.pop(("ignore", title), None)
        self._sheets.update(ignored)
        return ignored

    def places(self, role: str, header: Sequence[str], *, by_number: bool = True) -> list[int]:
        """The columns given this role: by name, by a wildcard, or by their number from 1."""
        columns: dict[int, None] = {}
        for pair in self._pairs:
            if pair[0] != role:
                continue
            name = id_text(pair[1])
            if name.isdecimal():
                # A position from training must not overrule the names of a new file.
                is_old = pair in self._remembered and SCORE_HEADER_NAMES & set(
                    map(name_key, header)
                )
                is_sheet = role == "ignore" and name in self._sheets
                is_place = by_number and not (is_old or is_sheet) and 1 <= int(name) <= len(header)
                places = [int(name) - 1] if is_place else []
            else:
                places = places_named(name, header)
            if places:
                columns |= dict.fromkeys(places)
                self._unmatched.pop(pair, None)
        return list(columns)

    def worth_remembering(self, ids: Iterable[str]) -> tuple[str, ...]:
        """The pairs that suit a new file: no position of a column that it may lack, and no ID."""
        private = {name for _, name in self._pairs}.intersection(ids) if self._pairs else ()
        return tuple(
            f"{role}={name}"
            for role, name in self._pairs
            if (role.startswith(_IN_EVERY_FILE) if name.isdecimal() else name not in private)
        )

    @property
    def names(self) -> set[str]:
        """Every name given, as `name_key` spells it. They help to find a table's header."""
        given = [name for _, name in self._pairs] + [self.label_column or ""]
        return {name_key(name) for name in given if not name.isdigit()} - {""}

    @property
    def unmatched(self) -> str:
        """The options that have named nothing so far, or ``""``."""
        return " ".join(column_option(*pair) for pair in self._unmatched)


def column_option(role: str, name: object) -> str:
    """``--column ROLE=NAME``, ready to paste."""
    return option_text("column", f"{role}={name}")


def places_named(name: str, header: Sequence[str]) -> list[int]:
    """The columns with this heading, or that fit it as a wildcard, whatever its case or spacing."""
    exact = [place for place, heading in enumerate(header) if id_text(heading) == name]
    if exact:
        return exact
    if "*" in name or "?" in name:
        pattern = name.casefold()
        return [at for at, heading in enumerate(header) if fnmatchcase(heading.casefold(), pattern)]
    alike = [at for at, heading in enumerate(header) if name_key(heading) == name_key(name) != ""]
    # A column of vectors has been spread over name_0, name_1 and so on.
    spread = re.compile(rf"{re.escape(name)}_\d+")
    return alike or [place for place, heading in enumerate(header) if spread.fullmatch(heading)]
