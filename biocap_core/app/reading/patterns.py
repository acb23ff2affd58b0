"""The option --pattern: where the person is in a file's name, or in a sample's ID."""

import re
from collections.abc import Iterable, Sequence

from biocap_core.app.messages import option_text
from biocap_core.errors import InputError

PERSON = "{person}"
_LAST_FOLDER = "([^/]+)/[^/]*$"


def people_by_pattern(
    names: Sequence[str], pattern: str, source: object, *, spans_folders: bool = False
) -> list[str]:
    """The person in each name, or ``""`` if it does not fit.

    A pattern without a ``/`` looks at the last part of a path alone. With ``spans_folders``, a
    ``*`` stays within one part and the person may take several; otherwise it is the other way.
    """
    texts = [name.replace("\\", "/") for name in names]
    has_folders = "/" in pattern or (PERSON in pattern and "\\" in pattern)
    texts = texts if has_folders else [text.rpartition("/")[2] for text in texts]
    readings = {reading: _people(reading, texts) for reading in _readings(pattern, spans_folders)}
    # A reading that finds one person alone cannot be the one that is meant.
    plausible = [(reading, found) for reading, found in readings.items() if len(set(found)) > 1]
    (first, people), *others = plausible or list(readings.items())[:1]
    for second, other_people in others:
        # Two readings that sort the samples into the same people do no harm.
        pairs = list(zip(people, other_people, strict=True))
        if not len(set(pairs)) == len(set(people)) == len(set(other_people)):
            at = next(place for place, pair in enumerate(pairs) if pair[0] != pair[1])
            raise InputError(
                f"{source}: by {option_text('pattern', pattern)}, the person in {names[at]!r} "
                f"could be {people[at]!r} or {other_people[at]!r}; for the first pass "
                f"{option_text('pattern', _plain(first))}, and for the second "
                f"{option_text('pattern', _plain(second))}"
            )
    return people


def likely_patterns(names: Sequence[str]) -> list[str]:
    """Patterns that cut every name at one mark, and give most people several samples."""
    likely = []
    for mark in "/_-. ":
        at_start = f"{PERSON}{mark}*", f"^(.+)[{mark}][^{mark}]*$", f"^(.+?)[{mark}]"
        for pattern in (*at_start, _LAST_FOLDER if mark == "/" else f"*{mark}{PERSON}"):
            try:
                people = people_by_pattern(names, pattern, "")
            except InputError:
                continue
            if all(people) and 1 < len(set(people)) <= 0.75 * len(names):
                likely.append(pattern)
    return likely


def pattern_option(names: Iterable[str]) -> str:
    """--pattern with the likeliest value for these names; or bare, if none suits them."""
    likely = likely_patterns(sorted(names)[:2000])
    return option_text("pattern", likely[0]) if likely else "--pattern"


def _people(reading: re.Pattern[str], texts: list[str]) -> list[str]:
    group = reading.groupindex.get("person", 1)
    return [(match and match[group]) or "" for match in map(reading.search, texts)]


def _plain(reading: re.Pattern[str]) -> str:
    return reading.pattern.replace("?P<person>", "")


def _readings(pattern: str, spans_folders: bool) -> list[re.Pattern[str]]:
    """A regular expression as it is, or a template with the person as short and as long as fits."""
    if pattern.count(PERSON) == 1:
        pieces = re.split(r"(\{person\}|\*|\?)", pattern.replace("\\", "/"))
        in_person, in_star = (".", "[^/]") if spans_folders else ("[^/]", ".")
        # Only the * that ends a pattern runs on into further folders.
        last = max(place for place, piece in enumerate(pieces) if piece)
        readings = []
        for person, star in (("+?", "*"), ("+", "*?")):
            wild = {PERSON: f"(?P<person>{in_person}{person})", "*": "[^/]" + star, "?": "[^/]"}
            parts = [wild.get(piece, re.escape(piece)) for piece in pieces]
            parts[last] = in_star + star if pieces[last] == "*" else parts[last]
            readings.append(re.compile(f"^{''.join(parts)}$", re.IGNORECASE))
        parts_of_path = "".join(pieces).replace(PERSON, "*").split("/")
        if not spans_folders and all(part.count("*") < 2 for part in parts_of_path):
            del readings[1]  # Each wildcard has just one length that fits.
        if pieces[:3] == ["", "*", "/"] and not spans_folders:
            # Or the first * may stand for all the folders above.
            readings.append(re.compile(f"^.*{''.join(parts[2:])}$", re.IGNORECASE))
        return readings
    try:
        expression = re.compile(pattern)
        if expression.groups:
            return [expression]
    except re.error:
        pass
    raise InputError(
        f'--pattern {pattern} must hold {PERSON} once, as in "{PERSON}_*", or be a regular '
        "expression with a group around the person"
    )
