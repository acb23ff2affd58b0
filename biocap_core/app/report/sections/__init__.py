"""The sections of a report, in order. Each is written once, for every command.

A section is a function that yields pieces, and is left out where it yields none. Most take one
`Panel`, and run on each input in turn.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from biocap_core.app.report.content import Figure, Piece, Text
from biocap_core.app.report.painter import start_drawing
from biocap_core.app.report.sections import (
    comparisons,
    failures,
    forecast,
    fusion,
    groups,
    information,
    large_gallery,
    planning,
    searches,
    verification,
)
from biocap_core.app.study.panel import Panel, Study

Section = Callable[[Study], Iterable[Piece]]


def _each_panel(introduction: str, content: Callable[[Panel], Iterable[Piece]]) -> Section:
    def section(study: Study) -> Iterator[Piece]:
        contents = {panel.name: list(content(panel)) for panel in study.panels}
        if any(contents.values()):
            yield Text([introduction])
        for name, pieces in contents.items():
            if pieces and len(contents) > 1:
                yield Text([name], "font-weight:bold")
                pieces = [replace(p, title=name) if isinstance(p, Figure) else p for p in pieces]
            yield from pieces

    return section


_LARGER_GALLERY = "With a larger gallery"
SECTIONS: dict[str, Section] = {
    "One data set against another": comparisons.of_inputs,
    "Each matcher": _each_panel(searches.CLOSED_SET, searches.closed_set),
    "Searches for people who are not enrolled": _each_panel(searches.OPEN_SET, searches.open_set),
    _LARGER_GALLERY: _each_panel(forecast.INTRODUCTION, forecast.content),
    "One sample against one": _each_panel(verification.INTRODUCTION, verification.content),
    "Which matcher is better": _each_panel(comparisons.INTRODUCTION, comparisons.of_matchers),
    "The verdict, rate by rate": _each_panel(fusion.VERDICTS, fusion.verdicts),
    "Which matchers to buy": _each_panel(fusion.SUBSETS, fusion.subsets),
    "For a very large gallery (a model)": _each_panel(
        large_gallery.INTRODUCTION, large_gallery.content
    ),
    "Ways to combine them": _each_panel(fusion.RULES, fusion.rules),
    "What each matcher adds": _each_panel(fusion.CONTRIBUTIONS, fusion.contributions),
    "Group by group": _each_panel(groups.INTRODUCTION, groups.content),
    "Who is failed": _each_panel(failures.INTRODUCTION, failures.content),
    "How many samples to enrol": _each_panel(planning.ENROLMENT, planning.enrolment),
    "How small a template can be": _each_panel(planning.TEMPLATE_SIZE, planning.template_size),
    "Identity information, on people the model has not seen": information.held_out,
    "The paper's figures (in-sample)": information.published,
}


def sections_of(study: Study) -> dict[str, list[Piece]]:
    """The pieces of each section that has any, by title. The first figure goes by the answer."""
    titles = list(SECTIONS)
    if study.kind == "capacity":  # Its question is how many people.
        titles.insert(1, titles.pop(titles.index(_LARGER_GALLERY)))
    contents = {}
    for title in titles:
        contents[title] = list(SECTIONS[title](study))
        start_drawing([piece for piece in contents[title] if isinstance(piece, Figure)])
    return {title: pieces for title, pieces in contents.items() if pieces}
