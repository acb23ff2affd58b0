"""Who is in each sample of embeddings or images, and which samples are left out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import counted_examples, examples, option_text
from biocap_core.app.reading.junk_labels import placeholders
from biocap_core.app.reading.naming import checked_groups, groups_of, with_labels, with_pattern
from biocap_core.app.reading.patterns import pattern_option
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.folders import sides_in_paths
from biocap_core.app.reading.samples.reader import Contents, SampleReader
from biocap_core.app.reading.tables.ids import plain_whole_numbers
from biocap_core.data import SampleSet
from biocap_core.errors import InputError


def with_people(contents: Contents, reader: SampleReader) -> Contents:
    """The contents with a person in every sample. One of new probes may stand for its own."""
    roster, source, is_attack = contents.roster, contents.source, contents.is_attack
    if reader.labels is not None:
        roster, rows = with_labels(roster, reader.labels, f"samples of {source}", reader)
        if reader.labels.is_attack is not None:
            is_labelled_so = reader.labels.is_attack[rows] & (rows >= 0)
            is_attack = is_labelled_so if is_attack is None else is_attack | is_labelled_so
    fitted = with_pattern(roster, source, reader, reader.part == "probe")
    if fitted is roster and roster.has_ids and roster.people is not None and reader.pattern:
        # A column `identity` may hold the files' paths, beside another that was taken for the IDs.
        by_paths = replace(roster, ids=roster.people)
        if by_paths.index.is_unique:
            fitted = with_pattern(by_paths, source, reader, reader.part == "probe")
            fitted = roster if fitted is by_paths else fitted
    if reader.pattern and fitted is roster and roster.names is not None:
        if roster.people is None or pd.Index(roster.people).is_unique:
            raise InputError(
                f"{source}: {option_text('pattern', reader.pattern)} fits no ID; they are "
                f"{examples(roster.names)}"
            )
        reader.notes.append(f"--pattern fits no ID of {source}, and was not used on it.")
    people = fitted.people
    if reader.labelled and fitted is roster:
        _refuse_nameless(roster, source, reader)
    if people is None:
        numbers = np.arange(1, len(roster) + 1).astype(str).astype(object)
        people = roster.ids if roster.has_ids else numbers
    else:
        people = plain_whole_numbers(np.where(pd.isna(people), "", people))
        if not reader.labelled and not reader.part and roster.has_ids:
            # New probes may have a column for their people, who are unknown as yet.
            names = set(people) - {""}
            is_unnamed = (people == "") | (len(placeholders(names)) == len(names))
            people = np.where(is_unnamed, roster.ids, people)
    if fitted.sides is None and fitted.has_ids and reader.labelled and not reader.part:
        fitted = replace(fitted, sides=sides_in_paths(fitted.ids))
    return replace(contents, roster=replace(fitted, people=people), is_attack=is_attack)


def _refuse_nameless(roster: Roster, source: str, reader: SampleReader) -> None:
    may_all_differ = len(roster) <= 3 or reader.is_one_side
    if roster.people is not None and (may_all_differ or not pd.Index(roster.people).is_unique):
        return
    names = roster.ids if roster.people is None else roster.people
    if roster.names is None:
        raise InputError(
            f"{source}: does not say which samples show one person; pass --labels FILE, with a "
            f"line for each of its {len(roster):,} samples (in Python, labels=[...])"
        )
    raise InputError(
        f"{source}: does not say which samples show one person, as its names all differ "
        f"({examples(names)}); pass {pattern_option(names)}, --labels FILE with the "
        "person in each, or --column person=NAME"
    )


def is_distractor(people: np.ndarray) -> np.ndarray:
    """A mask of the samples whose label says that each is another enrolled person."""
    return pd.Index(people, dtype=object).str.fullmatch(r"(?i)distract[oe]rs?").astype(bool)


def kept_rows(contents: Contents, reader: SampleReader) -> tuple[np.ndarray, str]:
    """A mask of the rows that --ignore and --apart keep, and the report's clause on the rest."""
    roster, people = contents.roster, np.asarray(contents.roster.people)
    keep = ~reader.ignored.among(people, roster.ids if roster.has_ids else None)
    if contents.is_attack is not None:
        keep &= ~contents.is_attack
    clause = "" if keep.all() else f"; {np.sum(~keep):,} more left out by --ignore"
    if not keep.any():
        raise InputError(f"{contents.source}: --ignore leaves no sample")
    if roster.sides is not None and (roster.sides[keep] == "").any():
        clause += f"; {np.sum(roster.sides[keep] == ''):,} more are on neither side, and left out"
        keep &= roster.sides != ""
    if reader.part == "distractors":
        return keep, clause
    _refuse_blanks(contents, keep & (people == ""))
    if reader.setting is None:
        return keep, clause
    if roster.settings is None or (roster.settings[keep] == "").any():
        raise InputError(
            f"--apart {reader.apart}: {contents.source} does not give that for every sample; add "
            f"such a column, or pass --labels FILE with one"
        )
    if reader.part or roster.sides is not None:
        return keep, clause  # The protocol leaves out single comparisons, and not whole probes.
    rows = np.flatnonzero(keep & ~is_distractor(people))
    _, enrolled, person = np.unique(people[rows], return_index=True, return_inverse=True)
    is_alike = roster.settings[rows] == roster.settings[rows[enrolled]][person]
    is_alike[enrolled] = False
    keep[rows[is_alike]] = False
    alike = f"; {is_alike.sum():,} more left out, with the same {reader.apart} as the one enrolled"
    return keep, clause + alike if is_alike.any() else clause


def _refuse_blanks(contents: Contents, is_blank: np.ndarray) -> None:
    if not is_blank.any():
        return
    row, ids = int(np.argmax(is_blank)), contents.roster.ids
    remedy = "; name them, or remove the sample"
    if contents.roster.has_ids and ids[row]:
        options = " ".join(option_text("ignore", sample) for sample in ids[is_blank][:20])
        remedy = f". {counted_examples('Such samples', ids[is_blank])} Name them, or pass {options}"
    raise InputError(f"{contents.where(row)}: the person is not named{remedy}")


def with_roster(samples: SampleSet, roster: Roster, reader: SampleReader) -> SampleSet:
    """The samples with the people, groups and sides of a roster that has a row for each."""
    people = np.array(roster.people, object)
    groups = groups_of(roster, people, reader) if reader.group else roster.groups
    if groups is not None and reader.group:
        names = roster.ids if roster.has_ids else people
        groups = checked_groups(groups, names, samples.name, reader) if groups.any() else None
    for row in np.flatnonzero(is_distractor(people)):
        people[row] = f"{people[row]} #{row + 1}"
    settings = None if reader.part == "distractors" else roster.settings
    return replace(
        samples,
        labels=people,
        groups=groups,
        is_enrolled=samples.is_enrolled if roster.sides is None else roster.sides == "gallery",
        settings=samples.settings if settings is None else settings,
    )
