"""From a user's images or embeddings to what is studied: the reading, and then the protocol."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from biocap_core.app.messages import examples
from biocap_core.app.options.commands import CapacityOptions, FusionOptions
from biocap_core.app.options.field import refuse
from biocap_core.app.options.inputs import (
    EncodingOptions,
    SampleOptions,
    ScoreFileOptions,
    ScoreOptions,
)
from biocap_core.app.options.limits import DEFAULT_LIMITS, Limits
from biocap_core.app.options.sources import LabelSource, SampleSource
from biocap_core.app.options.values import SCORE_ROLES
from biocap_core.app.protocol.checks import ask, questioned, questioned_input
from biocap_core.app.protocol.checks.files import Spellings
from biocap_core.app.protocol.checks.samples import SampleFiles
from biocap_core.app.protocol.encoding import (
    Encoded,
    Encoding,
    Input,
    StudiedInput,
    encode_all,
    encoders_of,
)
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.record import Enrolled, Protocol
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.files import named_inputs, one_path, sha256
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
from biocap_core.capacity.screening import Screened, screen
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.errors import InputError
from biocap_core.resample import Shape
from biocap_core.simulate.gaussian import demo_people

_MORE_PARTS = ("gallery", "distractors")


def read_samples(
    source: SampleSource,
    *,
    name: str | None = None,
    resolution: str | Shape | None = None,
    exclude: str | Sequence[str] = (),
    pattern: str | None = None,
    label_column: str | int | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    column: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    labels: LabelSource | None = None,
    ignore: str | int | Sequence[str | int] | None = None,
    apart: str | None = None,
    group: str | None = None,
    transpose: bool = False,
    accept: str | Sequence[str] = (),
) -> SampleSet:
    """Read aligned images or embeddings, with the person in each.

    Parameters
    ----------
    source : path, DataFrame, SampleSet or ndarray
        A folder of images, a manifest of image files, a table or DataFrame of embeddings, a .npz
        or .mat file, or an array or .npy file with ``labels``. A `SampleSet` can be renamed,
        resized or cut down. An array has the shape (samples, features), or (samples, height,
        width) for grey images.
    name : str, optional
        What reports call the set; by default the stem of its path.
    resolution : str or tuple of int, optional
        ``"HxW"`` or ``(height, width)`` to resize images to.
    exclude : str or sequence of str, optional
        Wildcards for image files or folders to leave out.
    pattern : str, optional
        Where the person is in a sample's ID or an image's name, such as ``"{person}_*"``. For
        images it is the subfolder by default.
    label_column : str or int, optional
        The name of the table's column for the person, or its number from 1.
    encoding : str, optional
        The encoding of a text file that is not Unicode. By default it is detected.
    limits : Limits, optional
        The most values, pixels in one image and bytes in one file to accept.
    column : str, sequence of str or dict, optional
        Which column or array has which role, as ``"ignore=age"`` or ``{"ignore": "age"}``.
    labels : path, DataFrame or array_like of shape (samples,), optional
        The person in each sample, in the samples' order or in a table with their IDs.
    ignore : str, int or sequence of them, optional
        The people or sample IDs to leave out.
    apart : str, optional
        A column such as the session. A probe is left out if it has the same value there as its
        person's enrolled sample.
    group : str, optional
        The column, of the input or of the labels, that gives each sample's group.
    transpose : bool
        Whether the samples are an array's columns, or its last axis.
    accept : str or sequence of str, optional
        The checks to go on past.

    Returns
    -------
    SampleSet
        ``features`` of shape (samples, features) and ``labels`` of shape (samples,). An image is
        one row of pixels. ``provenance`` has notes on how the input was read.

    Raises
    ------
    InputError
        If the input cannot be read, passes a limit, or does not say who is in each sample.

    Examples
    --------
    >>> import pandas as pd
    >>> from biocap_core import read_samples
    >>> table = pd.DataFrame(
    ...     {
    ...         "person": ["ann", "ann", "bob", "bob"],
    ...         "f1": [0.1, 0.2, 0.9, 0.8],
    ...         "f2": [0.7, 0.6, 0.3, 0.4],
    ...     }
    ... )
    >>> samples = read_samples(table)
    >>> samples.features.shape
    (4, 2)
    >>> samples.labels.tolist()
    ['ann', 'ann', 'bob', 'bob']
    """
    options = SampleOptions(
        resolution=resolution,
        exclude=exclude,
        pattern=pattern,
        label_column=label_column,
        encoding=encoding,
        column=column,
        labels=labels,
        ignore=ignore,
        apart=apart,
        group=group,
        transpose=transpose,
        accept=accept,
        **vars(limits),
    )
    if isinstance(source, str | os.PathLike):
        ((stem, source),) = named_inputs(one_path(source)).items()
        name = name or stem
    name = name or (source.name if isinstance(source, SampleSet) else "samples")
    (read,) = read_sample_sets({name: source}, SampleReader.of(options)).values()
    return questioned_input(read, options.accept)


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
    for_scores = options.given(ScoreFileOptions, ScoreOptions)
    if options.truth is not None and "trials" in for_scores:
        for_scores.remove("trials")
    refuse(for_scores, "is for scores, and --samples reads images or embeddings")
    if options.truth is None:
        encoded = read_and_encode(data, options, max_matchers=1)
        from biocap_core.app.protocol.sample_scores import score_inputs

        return score_inputs(encoded, options)
    encoded, key, request = _samples_and_key(data, options, max_matchers=1)
    for samples, _ in chain.from_iterable(encoded):
        if np.sum(np.bincount(samples.person) > 1) > 1:  # The people need not be named.
            screened = questioned(screen(samples, seek_outliers=False), options)
            request.notes.extend(screened.samples.provenance.notes)
    from biocap_core.app.protocol.sample_trials import score_trials

    return score_trials(encoded, key, request)


def samples_for_capacity(data: object, options: CapacityOptions) -> list[StudiedInput]:
    """Each input, screened under each of its encoders, and scored on any list of trials."""
    if options.truth is None:
        inputs = read_and_encode(demo_people(options.seed) if data is None else data, options)
        return [StudiedInput(_screened(encoded, options)) for encoded in inputs]
    inputs, key, request = _samples_and_key(data, options, max_matchers=None)
    from biocap_core.app.protocol.sample_trials import score_trials

    studied = []
    for encoded in inputs:
        samples = encoded[0][0]
        if samples.identities == len(samples.labels):
            raise InputError(
                f"{samples.name}: capacity needs the person in each sample; pass --labels or "
                "--pattern or, for the rates on the trials alone, run `biocap evaluate --samples`"
            )
        names = {how.name_of(m): (i, m) for i, (_, how) in enumerate(encoded) for m in how.matchers}
        trials, _ = score_trials([encoded], key, replace(request, notes=[*request.notes]), names)
        studied.append(StudiedInput(_screened(encoded, options), trials))
    return studied


def _screened(encoded: Encoded, options: CapacityOptions) -> list[tuple[Screened, Encoding]]:
    return [(questioned(screen(samples), options), how) for samples, how in encoded]


def _samples_and_key(
    data: object, options: EncodingOptions, max_matchers: int | None
) -> tuple[list[Encoded], Truth, Request]:
    """The inputs and the trials of --truth, with the options that those were read under."""
    enrolling = [name for name in options.given(EncodingOptions) if name in (*_MORE_PARTS, "enrol")]
    refuse(enrolling, "is for a search, and --truth lists the pairs to compare")
    of_samples = replace(options, column=_for_samples(options.column))
    encoded = read_and_encode(data, of_samples, max_matchers, for_trials=True)
    # The other options have been spent on the samples.
    column = [pair for pair in options.column if pair not in of_samples.column]
    of_key = options.as_options(ScoreOptions)
    request = Request.of(
        replace(of_key, column=column, pattern=None, labels=None, transpose=False, trials=True)
    )
    source = one_path(options.truth) if isinstance(options.truth, str) else options.truth
    known = Roster(encoded[0][0][0].ids.astype(object))
    with request.checking_columns():
        key = read_truth(source, [Comparisons("the samples", known, known, np.empty(0))], request)
    hashes = {str(source): sha256(source)} if isinstance(source, Path) else {}

    def keyed(samples: SampleSet) -> SampleSet:
        (protocol,), inputs = samples.provenance.protocols, {**samples.provenance.inputs, **hashes}
        protocol = replace(protocol, files=(*protocol.files, *request.readings))
        provenance = replace(samples.provenance, inputs=inputs, protocols=(protocol,))
        return replace(samples, provenance=provenance)

    encoded = [[(keyed(samples), how) for samples, how in of_input] for of_input in encoded]
    for of_input in encoded:
        of_input[0][0].provenance.protocols[0].announce()
    return encoded, key, request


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
