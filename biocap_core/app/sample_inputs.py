"""From a user's images or embeddings to what is studied: the reading, and then the protocol."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from biocap_core.app.messages import examples
from biocap_core.app.options.commands import FusionOptions
from biocap_core.app.options.field import refuse
from biocap_core.app.options.inputs import EncodingOptions, ScoreFileOptions, ScoreOptions
from biocap_core.app.options.values import SCORE_ROLES
from biocap_core.app.protocol.checks import ask, questioned, questioned_input
from biocap_core.app.protocol.checks.files import Spellings
from biocap_core.app.protocol.checks.samples import SampleFiles
from biocap_core.app.protocol.encoding import Encoded, Input, encode_all, encoders_of
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.record import Enrolled, Protocol
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.files import one_path, sha256
from biocap_core.app.reading.names import SIDE_OF_WORD
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples import (
    ReadSamples,
    Sheet,
    by_sheet,
    named_sample_sources,
    read_sample_sets,
)
from biocap_core.app.reading.samples.reader import SampleReader
from biocap_core.app.reading.scores.truth import read_truth
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.capacity.screening import screen
from biocap_core.data import ScoreSet
from biocap_core.errors import InputError

_MORE_PARTS = ("gallery", "distractors")


def read_and_encode(
    data: object,
    options: EncodingOptions,
    max_matchers: int | None = None,
    for_trials: bool = False,
) -> list[Encoded]:
    """Each input under each of its encoders, with up to ``max_matchers`` that suit it."""
    encoders = encoders_of(options)
    # Images of any size will do for models that take one size.
    sizes = {encoder.input_shape for encoder in encoders}
    reader = SampleReader.of(options, sizes.pop() if len(sizes) == 1 else None, not for_trials)
    inputs, more = _sources(data, options, reader)
    sources, parts = dict(inputs), {}
    if for_trials or options.enrol or any(more.values()):
        parts = dict.fromkeys(inputs, "probe" if more["gallery"] else "both")
    for part, by_input in more.items():
        for name, source in by_input.items():
            sources[f"{name} ({part})"], parts[f"{name} ({part})"] = source, part
    read = read_sample_sets(sources, reader, parts)
    sets = {
        name: given.samples
        if parts.get(name) == "distractors"
        else questioned_input(given, options.accept)
        for name, given in read.items()
    }
    given: list[Input] = []
    for name in inputs:
        keys = [f"{name} ({part})" for part in _MORE_PARTS]
        files = [read[key] for key in (name, *keys) if key in read]
        protocol = _protocol(files, [key in read for key in keys], options, reader, for_trials)
        subjects: list[object] = [_spellings(files, reader)]
        subjects += (
            [] if given else [SampleFiles([*inputs.values()], [sets[key] for key in inputs])]
        )
        provenance = sets[name].provenance.with_notes(*ask(subjects, options.accept))
        given.append(
            Input(protocol, replace(sets[name], provenance=provenance), *map(sets.get, keys))
        )
        if not for_trials:
            protocol.announce()
    return encode_all(given, encoders, options, max_matchers)


def _sources(
    data: object, options: EncodingOptions, reader: SampleReader
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The inputs by name; and the gallery and the distractors of each."""
    named = named_sample_sources(data)
    inputs = by_sheet(named, reader)
    sheets = {
        SIDE_OF_WORD.get(name_key(title)): s for title, s in inputs.items() if isinstance(s, Sheet)
    }
    if len(named) == 1 and len(inputs) == 2 and sheets.keys() == {"gallery", "probe"}:
        (name,) = named
        distractors = _by_input(options.distractors, [name], "distractors")
        return {name: sheets["probe"]}, {
            "gallery": {name: sheets["gallery"]},
            "distractors": distractors,
        }
    return inputs, {
        part: _by_input(getattr(options, part), list(inputs), part) for part in _MORE_PARTS
    }


def _protocol(
    files: list[ReadSamples],
    has_parts: list[bool],
    options: EncodingOptions,
    reader: SampleReader,
    for_trials: bool,
) -> Protocol:
    """The protocol of one input, which is first among its ``files``."""
    samples, (has_gallery, has_distractors) = files[0].samples, has_parts
    enrolled: Enrolled = "first" if samples.is_enrolled is None else "by side"
    return Protocol(
        tuple(reading for file in files for reading in file.readings),
        replace(reader.worth_remembering(samples.labels), trials=for_trials),
        "truth" if for_trials else "people",
        enrolled=None if for_trials else "by file" if has_gallery else enrolled,
        enrol=options.enrol,
        pool=options.pool,
        distractors=has_distractors,
        apart=reader.setting,
        accepted=tuple(options.accept),
    )


def _spellings(files: list[ReadSamples], reader: SampleReader) -> Spellings:
    """The people of the probes and of the gallery, by the file that each was read from."""
    people = {
        file.readings[-1].source: [file.samples.labels.tolist()] for file in files if file.readings
    }
    return Spellings.of(people, reader.code_page)


def scores_of_samples(
    data: object, options: FusionOptions
) -> tuple[ScoreSet | TrialSet, dict[str, Recipe]]:
    """The searches or the trials of `fuse --samples`, and how each matcher scored them."""
    for_scores = [name for name in options.given(ScoreFileOptions, ScoreOptions) if name != "truth"]
    if options.truth is not None and "trials" in for_scores:
        for_scores.remove("trials")
    refuse(for_scores, "is for scores, and --samples reads images or embeddings")
    scores: ScoreSet | TrialSet
    if options.truth is None:
        encoded = read_and_encode(data, options, max_matchers=1)
        from biocap_core.app.protocol.sample_scores import score_inputs

        scores, recipes = score_inputs(encoded, options)
        reading = encoded[0][0][0].provenance.reading
    else:
        scores, recipes = _trials_of_samples(data, options)
        reading = scores.provenance.reading
    return replace(scores, provenance=replace(scores.provenance, reading=reading)), recipes


def _trials_of_samples(data: object, options: FusionOptions) -> tuple[TrialSet, dict[str, Recipe]]:
    enrolling = [name for name in options.given(EncodingOptions) if name in (*_MORE_PARTS, "enrol")]
    refuse(enrolling, "is for a search, and --truth lists the pairs to compare")
    of_samples = replace(options, column=_for_samples(options.column))
    encoded = read_and_encode(data, of_samples, max_matchers=1, for_trials=True)
    from biocap_core.app.protocol.sample_trials import score_trials

    # The other options have been spent on the samples.
    column = [pair for pair in options.column if pair not in of_samples.column]
    request = Request.of(
        replace(options, column=column, pattern=None, labels=None, transpose=False, trials=True)
    )
    source = one_path(options.truth) if isinstance(options.truth, str) else options.truth
    known = Roster(encoded[0][0][0].ids.astype(object))
    with request.checking_columns():
        key = read_truth(source, [Comparisons("the samples", known, known, np.empty(0))], request)
    for samples, _ in chain.from_iterable(encoded):
        if np.sum(np.bincount(samples.person) > 1) > 1:  # The people need not be named.
            screened = questioned(screen(samples, seek_outliers=False), options)
            request.notes.extend(screened.samples.provenance.notes)
    trials, recipes = score_trials(encoded, key, request)
    hashes = {str(source): sha256(source)} if isinstance(source, Path) else {}
    provenance = replace(
        trials.provenance,
        inputs={**trials.provenance.inputs, **hashes},
        reading=encoded[0][0][0].provenance.reading,
    )
    return replace(trials, provenance=provenance), recipes


def _for_samples(column: list[str]) -> list[str]:
    return [pair for pair in column if pair.partition("=")[0] not in SCORE_ROLES]


def _by_input(sources: Any, names: list[str], part: str) -> dict[str, Any]:
    """The files of --gallery or --distractors, by the name of the input that each goes with."""
    if isinstance(sources, list) and not sources:
        return {}
    named = named_sample_sources(sources)
    if len(named) == len(names) == 1:
        return dict(zip(names, named.values(), strict=True))
    if set(named) != set(names):
        raise InputError(
            f"--{part} takes one file for each of the inputs {examples(names, 9)}; name them, as "
            f"in --{part} {names[0]}=FILE"
        )
    return named
