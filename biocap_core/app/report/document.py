"""A whole report: results.json, its two pages, its files to take away, and a notebook's outputs."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from biocap_core.app.messages import without_ids
from biocap_core.app.protocol.record import file_line
from biocap_core.app.report.answer import answer_of
from biocap_core.app.report.content import Figure, Heading, Lists, Piece, ReadAs, Top, page, text
from biocap_core.app.report.exports import csv_text, json_text
from biocap_core.app.report.notes import Level, Note, notes_of
from biocap_core.app.report.results import results_of
from biocap_core.app.report.sections import sections_of
from biocap_core.app.report.templating import slug
from biocap_core.app.study.panel import Study
from biocap_core.io.results_folder import (
    FIGURES,
    PAGE_FILE,
    PEOPLE_FILE,
    PROBE_FILE,
    RESULTS_FILE,
    TABLES,
)

_TITLES = {
    "capacity": "Capacity report: how many people can this data tell apart?",
    "evaluation": "Matcher report: how good is each matcher, and which is better?",
    "fusion": "Fusion report: is it worth combining these matchers?",
    "one matcher": "Matcher report: how well does this matcher recognise people?",
}
_ACCOUNT = "What was read, and what was left out"
_PEOPLE_TITLE = "The people and samples behind the report"
_CAUTION = f"This page names people and samples. {PAGE_FILE} does not, and can be sent without it."
_LINK = text(
    Markup(
        f'The IDs are in <a href="{PEOPLE_FILE}">{PEOPLE_FILE}</a>, if that came with this page.'
    )
)
_CLOSING = Markup(
    f"The numbers above are also in <code>{RESULTS_FILE}</code>. Beside this page, "
    f"<code>{FIGURES}</code> has each figure as SVG and PDF, and <code>{TABLES}</code> each table "
    "as CSV and LaTeX."
)
_APPLYING = Markup("<code>biocap apply MODEL FILE ... --out lists.csv</code> decides new probes.")


class Document:
    """What is told of one study."""

    def __init__(self, study: Study, parameters: Mapping[str, Any]) -> None:
        self._study = study
        self._sections = sections_of(study)
        self._notes = notes_of(study)
        self._answer, self.below_answer = answer_of(study)
        self._warnings = [note for note in self._notes if note.level is not Level.NOTE]
        answer = [*self._answer, *map(str, self._warnings)]
        self._json = json_text(results_of(study, parameters, answer, list(map(str, self._notes))))
        self.results: dict[str, Any] = json.loads(self._json)
        is_alone = study.kind != "capacity" and len(study.panels[0].matchers) == 1
        self.title = _TITLES["one matcher" if is_alone else study.kind]

    def files(self) -> dict[str, str | bytes]:
        """The contents of each file, by its name."""
        warnings, below = map(self._shareable, self._warnings), map(Note, self.below_answer)
        top = Top(
            self._answer,
            list(warnings),
            list(map(self._shareable, below)),
            self._main_figure,
            self._read_as,
        )
        named = {
            title: [piece for piece in pieces if piece.names_people]
            for title, pieces in self._parts.items()
        }
        files: dict[str, str | bytes] = {
            RESULTS_FILE: self._json,
            PAGE_FILE: page(self.title, top, {t: _anonymous(p) for t, p in self._parts.items()}),
            PEOPLE_FILE: page(
                _PEOPLE_TITLE, Top([_CAUTION]), {t: p for t, p in named.items() if p}
            ),
        }
        for title, pieces in self._sections.items():
            places: Counter[str] = Counter()
            for piece in pieces:
                for suffix, contents in piece.exports().items():
                    places[suffix] += 1
                    stem = slug(title) + f"-{places[suffix]}" * (places[suffix] > 1)
                    folder = FIGURES if isinstance(piece, Figure) else TABLES
                    files[f"{folder}/{stem}.{suffix}"] = contents
        if self.results["parameters"]["per_probe"]:
            files[PROBE_FILE] = csv_text(self._study.probe_table())
        return files

    @cached_property
    def opening(self) -> list[Piece]:
        """The answer and its figure, for a notebook."""
        warnings = list(map(str, self._warnings))
        return Top(
            self._answer, warnings, self.below_answer, self._main_figure, self._read_as
        ).pieces

    def pieces(self) -> Iterator[Piece]:
        """Everything below the title, for a notebook, which names people."""
        yield from self.opening
        for title, pieces in self._parts.items():
            yield Heading(title)
            yield from pieces

    @property
    def _read_as(self) -> ReadAs | None:
        protocols = self._study.protocols
        files = dict.fromkeys(file_line(file) for protocol in protocols for file in protocol.files)
        summary = " ".join(dict.fromkeys(protocol.summary for protocol in protocols))
        lines = [self._shareable(Note(line)) for line in files]
        return ReadAs(summary, lines) if protocols else None

    @cached_property
    def _main_figure(self) -> Figure | None:
        pieces = (piece for section in self._sections.values() for piece in section)
        return next((p for p in pieces if isinstance(p, Figure) and not p.names_people), None)

    @cached_property
    def _parts(self) -> dict[str, list[Piece]]:
        """What follows the answer and its figure, by heading."""
        above = text("The figure for this section is at the top, with the answer.")
        parts = {
            title: [above if piece is self._main_figure else piece for piece in pieces]
            for title, pieces in self._sections.items()
        }
        return parts | {_ACCOUNT: list(self._account())}

    def _account(self) -> Iterator[Piece]:
        """The record of the run, and the notes that do not stand beside the answer."""
        results = self.results
        read = [
            f"{self._shareable(Note(path))} (SHA-256 {digest[:12]}…)"
            for path, digest in results["inputs"].items()
        ]
        origin = "is simulated" if results["simulated"] else "was given in Python"
        reasons = Counter(without_ids(item["why"]) for item in results["left_out"])
        left_out = [f"{count:,}, for this reason: {why}." for why, count in reasons.items()]
        notes = (self._shareable(note) for note in self._notes if note.level is Level.NOTE)
        versions = ", ".join(f"{name} {number}" for name, number in results["versions"].items())
        yield Lists(
            {
                "Read": read or [f"No file: the data {origin}."],
                "Left out": left_out or ["Nothing."],
                "Notes": list(dict.fromkeys(notes)),
                "To reproduce": [f"Seed {results['seed']}; {versions}."],
            }
        )
        named = {
            "Notes that name people or samples": [str(note) for note in self._notes if note.ids],
            "Left out": [f"{item['what']}: {item['why']}" for item in results["left_out"]],
        }
        if any(named.values()):
            yield Lists(named, names_people=True)
        yield text(_CLOSING, _APPLYING if self._study.leading.model else "")

    def _shareable(self, note: Note) -> str:
        """The note without its IDs, and with each input's path cut to its file's name."""
        words = note.anonymous + f" See {PEOPLE_FILE}." * bool(note.ids)
        for path in sorted(self.results["inputs"], key=len, reverse=True):
            words = words.replace(path, PurePath(path).name or path)
        return words


def _anonymous(pieces: Iterable[Piece]) -> list[Piece]:
    """The pieces, with one link to people.html in place of all that hold IDs."""
    return list(dict.fromkeys(_LINK if piece.names_people else piece for piece in pieces))
