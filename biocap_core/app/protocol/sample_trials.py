"""Samples under --truth: the listed pairs of samples, scored one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, with_ids
from biocap_core.app.protocol.checks import ask
from biocap_core.app.protocol.checks.samples import SameSamples
from biocap_core.app.protocol.checks.scores import Scored
from biocap_core.app.protocol.decide import decide
from biocap_core.app.protocol.encoding import Encoded
from biocap_core.app.protocol.enrolment import joined_provenance
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.same_samples import same_samples
from biocap_core.app.protocol.sample_scores import named_matchers, recipe_of
from biocap_core.app.protocol.trial_lists import trial_set
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import rows_by_id
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.matching.matchers import KINDS

# Past this share, the list is more likely for other samples than that so many failed.
_MAX_SHARE_WITHOUT_SAMPLES = 0.2


def score_trials(
    inputs: Sequence[Encoded],
    key: Truth,
    request: Request,
    names: Mapping[str, tuple[int, str]] | None = None,
) -> tuple[TrialSet, dict[str, Recipe]]:
    """Each matcher on the pairs of ``key``, and its recipe. ``names`` is as `named_matchers`."""
    encodings = [encoding for encoded in inputs for _, encoding in encoded]
    sets = same_samples([samples for encoded in inputs for samples, _ in encoded])
    request.notes.extend(ask([SameSamples(sets)], request.accepted))
    codes, ids = pd.factorize(np.concatenate([key.probes, key.mates]))
    rows = rows_by_id(sets[0].sample_names or _row_numbers(sets[0], ids, key, request), ids)
    first, second = np.split(rows[codes], 2)
    is_unscored = (first < 0) | (second < 0)
    _check_listed_samples(key, ids[rows < 0], is_unscored, sets[0], request)

    def by_id(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else np.append(values.astype(object), "")[rows]

    are_named = not np.array_equal(sets[0].labels, sets[0].ids)
    side = Roster(ids, by_id(sets[0].labels if are_named else None), by_id(sets[0].settings))
    probes, entries = np.split(codes, 2)
    groups = by_id(next((samples.groups for samples in sets if samples.groups is not None), None))
    tables, recipes = {}, {}
    for name, (place, matcher) in (names or named_matchers(inputs)).items():
        if matcher == "plda":
            raise InputError(
                "--matcher plda is trained on half of the people, and a list of trials needs "
                "them all; pass --matcher cosine"
            )
        samples = sets[place]
        recipes[name] = recipe_of(samples, encodings[place], matcher, None)
        scores = recipes[name].scores(samples.features, samples.features)[first, second]
        if samples.is_failed is not None:
            scores[samples.is_failed[first] | samples.is_failed[second]] = np.nan
        tables[name] = Comparisons(
            key.source,
            side,
            side,
            np.where(is_unscored, np.nan, scores),
            KINDS[matcher],
            (probes, entries),
            mated=None if key.is_mate is None else key.is_mate.astype(float),
            is_keyed=True,
            folds=key.folds,
            groups=None if groups is None else groups[probes],
        )
        request.notes.append(f"{name}: the matcher is {encodings[place].label_of(matcher)}.")
    people = replace(key, person_of=None if are_named else key.person_of)
    decided = decide(tables, None if key.is_mate is None else people, request)
    request.notes.extend(ask([decided], request.accepted))
    trials = trial_set(decided)
    # Our own matchers are the right way up and have no codes, but may meet copies of a sample.
    scored = [Scored.of_trials(matcher, key.source, request) for matcher in trials.matchers]
    request.notes.extend(
        ask([replace(s, codes_are_declared=True) for s in scored], request.accepted)
    )
    provenance = joined_provenance(sets, request.notes, trials.provenance.compared)
    return replace(trials, provenance=provenance), recipes


def _row_numbers(samples: SampleSet, ids: np.ndarray, key: Truth, request: Request) -> list[str]:
    """For samples without IDs, their rows as the key counts them: from 0 or from 1."""
    if samples.row_numbers is None or not all(map(str.isdecimal, ids)):
        return []
    if "0" not in ids and str(samples.row_numbers.max()) not in ids:
        raise InputError(
            f"{key.source}: its numbers could count the rows of {samples.name} from 0 or from 1; "
            "pass --labels FILE, with a column `id` that has each row's number"
        )
    first = int("0" not in ids)
    request.notes.append(f"The IDs of {key.source} were taken as rows of samples, from {first}.")
    return [str(number - 1 + first) for number in samples.row_numbers]


def _check_listed_samples(
    key: Truth, absent: np.ndarray, is_unscored: np.ndarray, samples: SampleSet, request: Request
) -> None:
    if not len(absent):
        return
    finding = (
        f"{is_unscored.sum():,} of the {len(is_unscored):,} trials of {key.source} name a sample "
        f"that {samples.name} lacks"
    )
    if is_unscored.mean() > _MAX_SHARE_WITHOUT_SAMPLES or request.ignored.labels:
        raise InputError(
            f"{finding}, such as {examples(absent)}, where it has the IDs "
            f"{examples(samples.sample_names) or 'of no column'}; name their column with --column "
            "id=NAME, or cut the list down"
        )
    request.notes.append(with_ids(f"{WARNING}{finding}. They count as failed.", examples(absent)))
