"""Deciding the `Protocol` of scores. Options, names and which pairs are there decide; no score."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from biocap_core.app.messages import WARNING, counted_examples
from biocap_core.app.protocol.all_pairs import mirrored, mirroring
from biocap_core.app.protocol.exclusions import Persons, with_settings
from biocap_core.app.protocol.groups import with_probes_groups
from biocap_core.app.protocol.keys import with_labels
from biocap_core.app.protocol.people import People, people_by_links, renamed
from biocap_core.app.protocol.record import Mates, Protocol
from biocap_core.app.protocol.self_comparisons import (
    SAME_SAMPLE,
    could_be_one_sample,
    is_of_one_set,
    with_one_spelling,
)
from biocap_core.app.protocol.trial_set import person_numbers
from biocap_core.app.protocol.trials_or_search import FULL_SEARCH_COVERAGE, holds_trials
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, Truth, own_entries
from biocap_core.app.reading.names import MATCH_NAMES
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.errors import InputError


@dataclass(frozen=True, eq=False)
class Decided:
    """The ``protocol``, and the matchers with who is who, ready to be questioned and counted.

    Attributes
    ----------
    given
        The matchers before any was labelled by a key, or mirrored.
    names, persons
        For each matcher, the people in its probes and in its entries, by name and by number.
    """

    protocol: Protocol
    given: dict[str, Comparisons]
    inputs: dict[str, Comparisons]
    truth: Truth | None
    people: People
    names: dict[str, tuple[np.ndarray, np.ndarray]]
    persons: dict[str, Persons]
    request: Request

    @property
    def are_people_named(self) -> bool:
        """Whether anything says who is in the probes."""
        by_key = self.truth is not None and self.truth.person_of
        return bool(self.people.of_probe or self.people.mate_of or by_key)


def decide(inputs: dict[str, Comparisons], truth: Truth | None, request: Request) -> Decided:
    """The protocol of matchers whose people have been named, as far as anything names them."""
    given = {name: _without_decision(matcher, request) for name, matcher in inputs.items()}
    are_trials = holds_trials(given, truth, request)
    ids = chain.from_iterable(
        side.ids for matcher in given.values() for side in (matcher.probes, matcher.entries)
    )
    first_column = {
        name: matcher.first_column for name, matcher in given.items() if matcher.first_column
    }
    reading = replace(request.worth_remembering(ids), first_column=first_column, trials=are_trials)
    protocol = Protocol(
        tuple({file.source: file for file in request.readings}.values()),
        reading,
        _source_of_mates(given, truth, are_trials, request),
        apart=request.setting,
        accepted=tuple(request.accepted),
    )
    inputs = with_labels(given, truth, request) if are_trials and request.labelled else given
    inputs = with_settings(with_probes_groups(inputs, request, are_trials), request)
    if not are_trials:
        protocol, inputs, truth = _as_searches(protocol, inputs, truth, request)
    is_key = are_trials and truth is not None and truth.is_mate is not None
    people = People(inputs.values(), None if is_key else truth, request.notes)
    person_of = (truth.person_of if truth and are_trials else None) or {}
    names = {
        name: (
            renamed(people.of_probes(matcher), person_of),
            renamed(people.of_entries(matcher), person_of),
        )
        for name, matcher in inputs.items()
    }
    persons = {name: person_numbers(*sides) for name, sides in names.items()}
    decided = Decided(protocol, given, inputs, truth, people, names, persons, request)
    is_one = request.apart_by_id or (_selves_among_trials if are_trials else _selves_in_gallery)(
        decided
    )
    return replace(decided, protocol=replace(protocol, equal_ids_are_one_sample=is_one))


def _without_decision(matcher: Comparisons, request: Request) -> Comparisons:
    """A column such as ``match`` is the matcher's decision, if anything else gives the mates."""
    has_other_truth = request.has_truth or (matcher.has_ids and matcher.probes.people is not None)
    if (
        matcher.label_is_stated
        or matcher.is_keyed
        or name_key(matcher.label_name) not in MATCH_NAMES
    ):
        return matcher
    if has_other_truth:
        request.notes.append(
            f"{matcher.source}: column {matcher.label_name} was taken as the matcher's decision. "
            f"If it is the truth, pass {column_option('mated', matcher.label_name)}."
        )
    return replace(matcher, mated=None) if has_other_truth else matcher


def _source_of_mates(
    inputs: dict[str, Comparisons], truth: Truth | None, are_trials: bool, request: Request
) -> Mates:
    if not request.labelled:
        return "nothing"
    if truth is not None:
        return "truth"
    has_people = any(matcher.probes.people is not None for matcher in inputs.values())
    labelled = [matcher for matcher in inputs.values() if matcher.mated is not None]
    if any(are_trials or matcher.label_is_stated or not has_people for matcher in labelled):
        return "label"
    has_people = has_people or any(
        matcher.entries.people is not None for matcher in inputs.values()
    )
    return "people" if has_people else "equal IDs"


def _as_searches(
    protocol: Protocol, inputs: dict[str, Comparisons], truth: Truth | None, request: Request
) -> tuple[Protocol, dict[str, Comparisons], Truth | None]:
    """The searches with every pair that counts both ways, and with the truth in one form."""
    if protocol.mates == "label":
        truth = _truth_of_labels(inputs, request)
    if truth is None:
        inputs = {name: with_one_spelling(matcher, request) for name, matcher in inputs.items()}
    if not request.trials:  # New trials for a model are listed as they stand.
        inputs = _folded(inputs, request)
        ways = {name: mirroring(matcher, request) for name, matcher in inputs.items()}
        protocol = replace(protocol, mirrored={name: how for name, how in ways.items() if how})
        inputs |= {
            name: mirrored(inputs[name], how, request) for name, how in protocol.mirrored.items()
        }
        for matcher in inputs.values():
            if matcher.sides == "unknown":
                raise InputError(
                    f"{matcher.source}: holds searches, but its columns' names do not say which "
                    f"are the probes; pass {column_option('probe', 'NAME')} "
                    f"{column_option('gallery', 'NAME')}, or --trials if the rows are 1:1 trials"
                )
    if truth is not None and is_of_one_set(inputs, truth, request):
        return protocol, _with_linked_people(inputs, truth), None
    return protocol, inputs, truth


def possible_selves(decided: Decided) -> dict[str, Comparisons]:
    """The searches in which a probe and an entry with one ID could be one sample."""
    return {
        name: matcher
        for name, matcher in decided.inputs.items()
        # Where the gallery is named by person, an equal ID is no sample at all. A truth that is not
        # of one set has already said that the two sides are different samples.
        if (decided.truth is None or matcher.entries.people is not None)
        and not np.array_equal(matcher.entries.ids, decided.names[name][1])
        and could_be_one_sample(matcher, decided.persons[name])
    }


def _selves_in_gallery(decided: Decided) -> bool:
    is_denied = SAME_SAMPLE in decided.request.accepted
    return any(
        matcher.is_symmetric or (matcher.ids_are_shared and not is_denied)
        for matcher in possible_selves(decided).values()
    )


def _selves_among_trials(decided: Decided) -> bool:
    """Where most mated trials have equal IDs, the IDs name people, and no samples."""
    name, table = next(iter(decided.inputs.items()))
    (rows, columns), persons = table.places, decided.persons[name]
    mated = persons[0][rows] == persons[1][columns] if table.mated is None else table.mated == 1
    is_own = own_entries(table)[rows] == columns
    return table.has_ids and bool(2 * np.sum(is_own & mated) < mated.sum())


def _folded(inputs: dict[str, Comparisons], request: Request) -> dict[str, Comparisons]:
    """Tables that run through the whole gallery for one probe after another, as matrices.

    Most tables do, and as a matrix they need no copy and no search for their cells.
    """
    shapes = {(len(matcher.probes), len(matcher.entries)) for matcher in inputs.values()}
    if not request.labelled or request.gallery_size is not None or len(shapes) > 1:
        return inputs
    (shape,) = shapes
    folded = dict(inputs)
    grid = None
    for name, matcher in inputs.items():
        if matcher.cells is None or matcher.coverage != 1:
            continue
        rows, columns = (side.reshape(shape) for side in matcher.cells)
        # The matchers of one table share their cells.
        if matcher.cells is grid or (
            (rows == np.arange(shape[0])[:, None]).all() and (columns == np.arange(shape[1])).all()
        ):
            grid = matcher.cells
            mated = None if matcher.mated is None else matcher.mated.reshape(shape)
            folded[name] = replace(
                matcher,
                values=matcher.values[:].reshape(shape),
                cells=None,
                mated=mated,
                folds=None,
            )
    return folded


def _truth_of_labels(inputs: dict[str, Comparisons], request: Request) -> Truth:
    """The mates by the inputs' own labels."""
    has_people = any(matcher.probes.people is not None for matcher in inputs.values())
    labelled = [
        matcher
        for matcher in inputs.values()
        if matcher.mated is not None and (matcher.label_is_stated or not has_people)
    ]
    probes, mates = [], []
    for matcher in labelled:
        is_mate = np.asarray(matcher.mated) == 1
        rows, columns = (np.broadcast_to(side, is_mate.shape)[is_mate] for side in matcher.places)
        probes.append(matcher.probes.ids[rows])
        mates.append(matcher.entries.ids[columns])
    every_probe = set().union(*(matcher.probes.ids for matcher in labelled))
    rest = np.array(sorted(every_probe.difference(*probes)), object)
    unlisted = np.full(len(rest), "", object)
    are_lists = (_is_cut_short(matcher) and not mirroring(matcher, request) for matcher in labelled)
    if len(rest) and all(are_lists):
        # A list without a mate on it does not show that there is none.
        by_id = any((own_entries(matcher) >= 0).any() for matcher in labelled)
        is_own = by_id and all(map(np.array_equal, probes, mates))
        unlisted = rest if is_own else "the mate of " + rest
        what = f"{WARNING}probes with no mate on their list, so missed"
        request.notes.append(counted_examples(what, rest, "If some have no mate, give --truth."))
    source = labelled[0].source
    return Truth(source, np.concatenate([*probes, rest]), np.concatenate([*mates, unlisted]))


def _is_cut_short(comparisons: Comparisons) -> bool:
    """Whether a table holds lists, however much of a small gallery they cover."""
    if comparisons.cells is None or comparisons.coverage <= FULL_SEARCH_COVERAGE:
        return comparisons.cells is not None
    lengths = np.bincount(comparisons.cells[0])
    # A search among all the other samples lacks only the probe itself.
    is_own = own_entries(comparisons)[comparisons.cells[0]] == comparisons.cells[1]
    lacks_itself = (own_entries(comparisons) >= 0).any() and not is_own.any()
    is_short = lengths.max() < len(comparisons.entries) - lacks_itself
    return bool(is_short and np.mean(lengths == lengths.max()) >= 0.5)


def _with_linked_people(inputs: dict[str, Comparisons], truth: Truth) -> dict[str, Comparisons]:
    sides = [side for matcher in inputs.values() for side in (matcher.probes, matcher.entries)]
    person_of = people_by_links(np.concatenate([side.ids for side in sides]), truth)

    def named(side: Roster) -> Roster:
        return replace(side, people=np.array([person_of[sample] for sample in side.ids], object))

    return {
        name: replace(matcher, probes=named(matcher.probes), entries=named(matcher.entries))
        for name, matcher in inputs.items()
    }
