"""Which image files make up a data set, and the person in each."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from biocap_core.app.messages import WARNING, with_ids
from biocap_core.app.reading.files import natural_key
from biocap_core.app.reading.labels import Labels
from biocap_core.app.reading.names import PROTOCOL_WORDS, side_in
from biocap_core.app.reading.naming import rows_by_name
from biocap_core.app.reading.patterns import PERSON, pattern_option, people_by_pattern
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.images import has_image_suffix, is_image
from biocap_core.errors import InputError

if TYPE_CHECKING:
    from biocap_core.app.reading.samples.reader import SampleReader


@dataclass
class Listing:
    """The person in each image, by its path from ``root``, and an account of the other files."""

    root: Path
    people: dict[str, str] = field(default_factory=dict)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def not_excluded(self, names: Sequence[str], exclude: Sequence[str]) -> list[str]:
        """The names that no glob in ``exclude`` matches. The others are listed as left out."""
        dropped: dict[str, str] = {}
        for rule in exclude:
            hits = {
                name: with_ids("matches --exclude", rule) for name in names if matches(name, rule)
            }
            if not hits:
                self.notes.append(with_ids("An --exclude matches no file.", rule))
            dropped = hits | dropped
        self.left_out += [(name, dropped[name]) for name in names if name in dropped]
        return [name for name in names if name not in dropped]


def matches(name: str, rule: str) -> bool:
    """Whether a glob matches a relative path, its file name or a folder on the way to it."""
    path, rule = PurePosixPath(name), rule.replace("\\", "/").removeprefix("./").rstrip("/")
    ways = (name, *path.parts, *map(str, path.parents[:-1]))
    return any(fnmatchcase(way, rule) for way in ways)


def list_folder(root: Path, reader: "SampleReader") -> Listing:
    """The images under ``root`` in natural order, with the person by an option or their folder.

    Among new probes, images in no subfolder are each a person.
    """
    listing, labels, pattern = Listing(root), reader.labels, reader.pattern
    images = []
    for name in listing.not_excluded(list(walk(root)), reader.exclude):
        why = _why_stray(root / name)
        if why:
            listing.left_out.append((name, why))
        else:
            images.append(name)
    if not images:
        strays = "".join(f" ({name}: {why})" for name, why in listing.left_out[:1])
        raise InputError(f"{root}: holds no images to read{strays}")

    usual = reader.usual_pattern
    if (
        pattern is None
        and usual
        and all(people_by_pattern(images, usual, root, spans_folders=True))
    ):
        pattern = usual
    if pattern is None and labels is not None and labels.people is not None:
        people, why = _people_by_labels(root, images, labels), "has no person in --labels"
    elif pattern is None and not reader.labelled and not any("/" in name for name in images):
        people, why = {name: PurePosixPath(name).stem for name in images}, ""
    elif pattern is None:
        people, why = _people_by_folder(root, images), "is not directly in a person's folder"
    else:
        people, why = _people_by_pattern(listing, images, pattern), "does not match --pattern"
    listing.people = people
    listing.left_out += [(name, why) for name in images if name not in people]
    return listing


def suggest_exclude(odd: Sequence[str], names: Sequence[str]) -> str | None:
    """An --exclude option that leaves out the ``odd`` files, and few others among ``names``."""
    words = set.intersection(*(set(re.findall(r"[^\W\d_]{3,}", name)) for name in odd))
    folders = set.intersection(*(set(PurePosixPath(name).parts[:-1]) for name in odd))
    rules = [*map(glob.escape, sorted(folders)), *(f"*{word}*" for word in sorted(words))]
    counts = {rule: sum(matches(name, rule) for name in names) for rule in rules}
    if counts:
        best = min(counts, key=counts.__getitem__)
        if counts[best] <= 2 * len(odd) < len(names):
            return f'--exclude "{best}" (which matches {counts[best]:,})'
    if len(odd) <= 3:
        return " ".join(f'--exclude "{glob.escape(name)}"' for name in odd)
    return None


def walk(folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Each file's relative path. A hidden folder, or a link back up, is given but not entered."""
    above = (*above, folder.resolve())
    for name in sorted(os.listdir(folder), key=natural_key):
        path = folder / name
        if path.is_dir() and not _is_hidden(name) and path.resolve() not in above:
            yield from walk(path, f"{prefix}{name}/", above)
        else:
            yield prefix + name


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _why_stray(path: Path) -> str | None:
    if _is_hidden(path.name):
        return "is hidden"
    if path.exists() and not path.is_file():
        return "is not a file"
    if not has_image_suffix(path.name) and (has_image_suffix(path.stem) or path.name[-1] == "~"):
        return "its name, with more after the extension, marks it as set aside"
    return None if is_image(path) else "is not an image of a known type"


def _people_by_folder(root: Path, images: Sequence[str]) -> dict[str, str]:
    depth = Counter(name.count("/") for name in images).most_common(1)[0][0]
    example = next(name for name in images if name.count("/") == depth)
    if depth == 0:
        raise InputError(
            f"{root}: images such as {example} are in no person's subfolder; say where the "
            f"person is in their names with {pattern_option(images)}, or pass --labels FILE"
        )
    paths = [name for name in images if name.count("/") == depth]
    levels = list(zip(*(name.split("/")[:-1] for name in paths), strict=True))
    # A folder that holds them all, and the folders of a protocol, are nobody's.
    levels = [
        level for level in levels if len(set(level)) > 1 and _sides_of(level) is None
    ] or levels
    if len(levels) > 1:
        # person/session/1.png and train/person/1.png look alike.
        parts = example.split("/")
        choices = [
            f'--pattern "{"*/" * level}{PERSON}{"/*" * (depth - level)}" if it is {parts[level]}'
            for level in range(depth)
        ]
        raise InputError(
            f"{root}: images such as {example} lie {depth} folders deep, so the person is "
            f"unclear; pass {', or '.join(choices)}"
        )
    return dict(zip(paths, levels[0], strict=True))


def sides_in_paths(paths: Iterable[str]) -> np.ndarray | None:
    """Each sample's side, if its folder or file is called ``gallery`` or ``query`` or so."""
    levels = zip(*(path.replace("\\", "/").split("/") for path in paths), strict=False)
    return next((sides for sides in map(_sides_of, levels) if sides is not None), None)


def _sides_of(parts: Sequence[str]) -> np.ndarray | None:
    """The side of each of the parts that some paths have at one depth, if they tell of both."""
    distinct = set(parts)
    if not any(word in part.casefold() for part in distinct for word in PROTOCOL_WORDS):
        return None
    side_of = {part: side_in(part) for part in distinct}
    # Beside people or files of other names, these are names too.
    if set(side_of.values()) - {""} != {"gallery", "probe"}:
        return None
    return np.array([side_of[part] for part in parts], object)


def _people_by_labels(root: Path, images: Sequence[str], labels: Labels) -> dict[str, str]:
    rows = rows_by_name(Roster(np.array(images, dtype=object)), labels)
    if rows is None or labels.people is None:
        raise InputError(
            f"{labels.source}: needs a column `id` that names the files in {root}, such as "
            f"{images[0]}"
        )
    people = np.append(labels.people, "")[rows]
    return {name: person for name, person in zip(images, people, strict=True) if person}


def _people_by_pattern(listing: Listing, images: Sequence[str], pattern: str) -> dict[str, str]:
    persons = people_by_pattern(images, pattern, listing.root, spans_folders=True)
    if not any(persons):
        raise InputError(
            f"{listing.root}: --pattern {pattern} matches no image; one is {images[0]}"
        )
    nested = [person for person in persons if "/" in person]
    if nested:
        listing.notes.append(
            with_ids(
                f"{WARNING}by --pattern, a path of several folders is one person. For the first "
                f'folder alone, pass --pattern "{PERSON}{"/*" * images[0].count("/")}".',
                repr(nested[0]),
            )
        )
    return {name: person for name, person in zip(images, persons, strict=True) if person}
