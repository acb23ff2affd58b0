"""The scores of new samples, made as a saved model's matchers made theirs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.options.commands import ApplyOptions
from biocap_core.app.options.inputs import SampleOptions
from biocap_core.app.options.values import MATCHERS
from biocap_core.app.protocol.bits import as_bits
from biocap_core.app.protocol.checks import ask, questioned_input, stop_unless_accepted
from biocap_core.app.protocol.checks.samples import Unencoded
from biocap_core.app.protocol.encoding import encoder_called
from biocap_core.app.protocol.enrolment import joined_provenance, with_first_enrolled
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.same_samples import same_samples
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.files import sha256
from biocap_core.app.reading.labels import label_sources
from biocap_core.app.reading.onnx_encoder import OnnxEncoder
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.reading.samples import named_sample_sources, read_sample_sets
from biocap_core.app.reading.samples.reader import SampleReader
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.errors import InputError
from biocap_core.matching.encoders import Encoder, IrisCode
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.matchers import is_binary
from biocap_core.matching.searches import with_masks_applied
from biocap_core.resample import at_resolution


def score_new_samples(
    recipes: Mapping[str, Recipe],
    used: list[str],
    probes: Any,
    gallery: Any,
    options: ApplyOptions,
    remembered: Reading,
) -> ScoreSet:
    """The matchers ``used``, on sources by input name, read as in training where no option differs.

    Without a ``gallery``, each person's first sample among ``probes`` is enrolled.
    """
    recipes = _with_files(dict(recipes), options.encoder)
    encoded = partial(_encoded, remembered=remembered, labelled=gallery is None)
    needed = {name: recipes[name] for name in used}
    inputs = {recipe.input: False for recipe in recipes.values()}
    inputs |= {recipe.input: True for recipe in needed.values()}
    transpose = remembered.transpose if options.transpose is None else options.transpose
    of_samples = options.as_options(SampleOptions, transpose=transpose)
    recipe = next(iter(needed.values()))
    # A threshold holds for people who are enrolled as they were in training.
    count = recipe.enrol if recipe.pool else 1
    if gallery is None:
        if count is None and recipe.pool == "mean":
            raise InputError(
                "the model was fitted on the means of a stated gallery, and these files do not "
                "say which samples to average; give the gallery apart"
            )
        count = count or 1
        sets = encoded(needed, _by_input(probes, inputs, "samples"), of_samples)
        sets = [with_first_enrolled(samples, recipe.enrol) for samples in sets]
        if not len(sets[0].probe_rows):
            raise InputError(f"{sets[0].name}: nobody has a sample to spare; pass --gallery FILE")
        searching = [samples.take(samples.probe_rows) for samples in sets]
        enrolled = [samples.take(samples.gallery_rows) for samples in sets]
    else:
        # Only the gallery needs its people, so options that name them are for that.
        labels = label_sources(options.labels)
        of_gallery = replace(of_samples, labels=labels.get("gallery", labels.get("")))
        enrolled = encoded(needed, _by_input(gallery, inputs, "--gallery"), of_gallery)
        for name, known in zip(list(needed), enrolled, strict=True):
            names = needed[name].feature_names or known.feature_names
            needed[name] = replace(needed[name], feature_names=names)
        of_probes = replace(of_gallery, labels=labels.get("probe"), pattern=None)
        searching = encoded(needed, _by_input(probes, inputs, "probes"), of_probes)
    matchers = []
    for name, probe_set, entries in zip(needed, searching, enrolled, strict=True):
        entries = replace(entries, is_enrolled=np.ones(len(entries.labels), bool))
        entries = replace(with_first_enrolled(entries, count), pool=recipe.pool or "best")
        searches = Gallery(probe_set, entries)
        matchers.append(searches.matcher(name, needed[name].matcher, needed[name].scores))
    scores = searches.score_set(matchers)
    which = {None: "Every sample", 1: "The first sample"}.get(
        count, f"Each of the first {count} samples"
    )
    where = "the files" if gallery is None else "the gallery"
    note = f"{which} of each of the {scores.gallery_size:,} people in {where} was enrolled."
    return replace(
        scores,
        probe_subjects=scores.probe_ids,
        mates=np.full(len(scores.mates), -1),
        provenance=joined_provenance([*searching, *enrolled], [note]),
    )


def _by_input(sources: Any, inputs: Mapping[str, bool], role: str) -> dict[str, Any]:
    """The sources by input name. ``inputs`` says, of each known input, whether it is needed."""
    named = named_sample_sources(sources)
    if len(named) == len(inputs) == 1:
        return dict(zip(inputs, named.values(), strict=True))
    unknown = [name for name in named if name not in inputs]
    if unknown:
        raise InputError(
            f"the model knows no input {unknown[0]!r}, only {examples(inputs, 9)}; name each "
            "file with NAME=PATH, and put several images in one folder"
        )
    missing = [name for name, is_needed in inputs.items() if is_needed and name not in named]
    if missing:
        raise InputError(f"the model also needs {role} for the input {missing[0]!r}")
    return named


def _encoded(
    recipes: Mapping[str, Recipe],
    sources: Mapping[str, Any],
    options: SampleOptions,
    remembered: Reading,
    labelled: bool,
) -> list[SampleSet]:
    """The features for each recipe, with the samples in one order."""
    shapes = {recipe.input: recipe.image_shape for recipe in recipes.values()}
    usual = set(filter(None, shapes.values()))
    reader = SampleReader.of(
        options, usual.pop() if len(usual) == 1 else None, labelled, remembered
    )
    read = read_sample_sets({name: sources[name] for name in shapes}, reader)
    sets = [questioned_input(given, options.accept) for given in read.values()]
    ask([Unencoded(samples, MATCHERS) for samples in sets], options.accept)
    by_input = dict(zip(shapes, same_samples(sets), strict=True))
    return [
        _as_in_training(by_input[recipe.input], recipe, options.accept)
        for recipe in recipes.values()
    ]


def _with_files(recipes: dict[str, Recipe], files: Sequence[str]) -> dict[str, Recipe]:
    """The recipes, with each ONNX model moved to the file of --encoder that has its hash."""
    by_hash = {sha256(Path(file).expanduser()): file for file in files}
    for digest in by_hash.keys() - {recipe.sha256 for recipe in recipes.values()}:
        raise InputError(
            f"--encoder {by_hash[digest]}: is not a file that the model was fitted with"
        )
    return {
        name: replace(recipe, encoder=by_hash.get(recipe.sha256 or "", recipe.encoder))
        for name, recipe in recipes.items()
    }


def _encoder(recipe: Recipe) -> Encoder:
    if recipe.sha256 is None:
        return IrisCode(recipe.wavelength) if recipe.wavelength else encoder_called(recipe.encoder)
    path = Path(recipe.encoder).expanduser()
    expected = {path: recipe.sha256}
    expected |= {
        path.parent / name: digest for name, digest in (recipe.weights_sha256 or {}).items()
    }
    for file, digest in expected.items():
        if not file.is_file() or sha256(file) != digest:
            fault = (
                "is not the file that the model was fitted with" if file.is_file() else "is missing"
            )
            raise InputError(
                f"{file}: {fault}; pass --encoder with the place of that {path.name} and any "
                "weights beside it, or run `biocap fuse` again"
            )
    outputs = [recipe.output] if recipe.output else None
    return OnnxEncoder.load(recipe.encoder, recipe.scaling, recipe.bgr, outputs)


def _as_in_training(samples: SampleSet, recipe: Recipe, accept: Collection[str]) -> SampleSet:
    encoder = _encoder(recipe)
    if recipe.image_shape and samples.image_shape not in (None, recipe.image_shape):
        samples = at_resolution(samples, recipe.image_shape)
    samples = encoder.encode(samples)
    is_packed = samples.features.shape[1] * 8 <= recipe.features and not recipe.image_shape
    if is_packed and recipe.matcher == "hamming":
        samples = as_bits(samples, recipe.features)
    size = samples.features.shape[1]
    if size != recipe.features:
        extra = [name for name in samples.feature_names if name not in recipe.feature_names]
        advice = "look for two swapped files"
        if recipe.feature_names and len(extra) == size - recipe.features:
            advice = f"if {extra[0]!r} is no feature, pass {column_option('ignore', extra[0])}"
        raise InputError(
            f"{samples.name}: has {size:,} features, and the model was fitted on "
            f"{recipe.features:,}; {advice}"
        )
    if recipe.feature_names and samples.feature_names:
        samples = _in_order_of(recipe.feature_names, samples, accept)
    if samples.masks is not None:
        return as_bits(samples)
    if recipe.matcher == "hamming" and not (is_packed or is_binary(samples.features)):
        raise InputError(f"{samples.name}: is no binary code, as it was in training")
    if recipe.matcher == "hamming" and is_binary(samples.features):
        # As ±1, these go with other files of any two values, and with those that have masks.
        return with_masks_applied(replace(samples, masks=np.ones(samples.features.shape, bool)))
    return samples


def _in_order_of(trained: Sequence[str], samples: SampleSet, accept: Collection[str]) -> SampleSet:
    """The samples, with their features matched by name, whatever the case or spacing."""
    for spelling in (str, name_key):
        wanted, given = (list(map(spelling, names)) for names in (trained, samples.feature_names))
        if wanted == given:
            return samples
        if set(wanted) == set(given) and len(set(given)) == len(given):
            order = pd.Index(given).get_indexer(wanted)
            masks = None if samples.masks is None else samples.masks[:, order]
            features = samples.features[:, order]
            return replace(samples, features=features, masks=masks, feature_names=tuple(trained))
    evidence = (
        f"{samples.name}: has the features {examples(samples.feature_names)}, where the model has "
        f"{examples(trained)}; give the columns those names, or look for two swapped files"
    )
    stop_unless_accepted("feature-names", evidence, accept)
    return samples
