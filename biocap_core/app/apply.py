"""`biocap apply`: a saved model and new scores or samples in, candidate lists out."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from biocap_core.app.inputs import read_searches_or_trials
from biocap_core.app.messages import option_text
from biocap_core.app.options.commands import ApplyOptions
from biocap_core.app.options.field import refuse
from biocap_core.app.options.inputs import (
    NEEDS_SAMPLES,
    SampleFileOptions,
    ScoreFileOptions,
    ScoreOptions,
)
from biocap_core.app.options.values import SIDES
from biocap_core.app.protocol.checks import CHECKS
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.files import named_inputs
from biocap_core.app.reading.patterns import PERSON
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.reading.request import NO_CODE
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.report.exports import csv_text
from biocap_core.app.store.models import load_model
from biocap_core.app.study.model import FusionModel
from biocap_core.data import ScoreSet
from biocap_core.errors import InputError
from biocap_core.io.writing import check_writable, write_files
from biocap_core.trials import Trials

_MAX_GROWTH_OF_ENTRIES = 4


def apply_to_files(
    model_path: Path, files: Sequence[str], out: Path, options: ApplyOptions
) -> list[str]:
    """Write the candidate lists to ``out``, and return the lines to tell the user."""
    model, out = load_model(model_path), out.expanduser()
    inputs = [model_path, *named_inputs(files).values(), *named_inputs(options.gallery).values()]
    if out.resolve() in (path.resolve() for path in inputs):
        raise InputError(f"{out}: is also an input; choose another --out")
    check_writable(out.parent, [out.name])
    scores = _new_scores(model, files, options)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        # Every trial gets its decision, where a search only needs its best candidates.
        is_pairs = isinstance(scores, ScoreSet) and model.is_for_trials and scores.depth
        lists = model.rank(scores, sys.maxsize if is_pairs else options.top, options.accept)
    # The byte-order mark makes Excel read names as UTF-8.
    write_files(out.parent, {out.name: csv_text(lists).encode("utf-8-sig")})
    return [
        *scores.provenance.notes,
        *(f"By --accept {name}, {CHECKS[name].accepting}." for name in options.accept),
        *(str(warning.message) for warning in caught),
        *_outcome(model, scores, lists),
        f"{_contents(scores, lists)}, from {', '.join(model.matchers)}: {out}",
    ]


def _contents(scores: ScoreSet | TrialSet, lists: pd.DataFrame) -> str:
    if isinstance(scores, TrialSet):
        return f"All {len(lists):,} trials, in their order"
    return f"Candidate lists for {lists['probe'].nunique():,} of {len(scores.probe_ids):,} probes"


def _outcome(model: FusionModel, scores: ScoreSet | TrialSet, lists: pd.DataFrame) -> Iterator[str]:
    """What failed, and how many are accepted."""
    matchers = [
        output.as_matcher() if isinstance(output, Trials) else output for output in scores.matchers
    ]
    for matcher in matchers:
        if matcher.name in model.matchers and matcher.failed_comparisons:
            yield f"{matcher.name}: {matcher.failed_comparisons:,} of the comparisons failed."
    lost = len(scores.probe_ids) - lists["probe"].nunique() if isinstance(scores, ScoreSet) else 0
    if lost:
        yield f"Every comparison failed for {lost:,} of the probes."
    point = model.operating_point
    if point is None:
        yield (
            "This model has no threshold, so there is no column `accepted`. `biocap fuse` saves "
            "one if its data can support the --fpir, or for trials the first --fmr."
        )
    if point is None or "accepted" not in lists:
        return
    undecided = lists["accepted"].isna().sum()
    if undecided:
        yield (
            f"`accepted` is empty in {undecided:,} rows: a matcher failed there, and the model has "
            "no threshold for the others alone. Run `biocap fuse` on those, and apply that model."
        )
    accepted = lists["probe"][lists["accepted"].fillna(False)]
    if isinstance(scores, TrialSet) or model.is_for_trials:
        yield f"At an FMR of {point.fmr:g}, {len(accepted):,} of the pairs are accepted."
        return
    yield (
        f"Among {scores.gallery_size:,} people, the threshold is "
        f"{model.threshold_for(scores):.6g}. At an FPIR of {point.fpir:g}, a candidate is accepted "
        f"for {accepted.nunique():,} of the probes."
    )


def _new_scores(
    model: FusionModel, files: Sequence[str], options: ApplyOptions
) -> ScoreSet | TrialSet:
    """A model that was fitted on samples takes those, or scores that the user has computed."""
    are_samples = options.samples or options.gallery
    for_scores = options.given(ScoreFileOptions)
    if not are_samples and (for_scores or options.transpose or not model.recipes):
        return _read(model, files, options)
    try:
        refuse(for_scores, "is for scores, and not for images or embeddings")
        reading = {name: value for name, value in vars(options).items() if name != "gallery"}
        return model.score_samples(files, options.gallery or None, **reading)
    except InputError as as_samples:
        if are_samples:
            raise
        try:
            scores = _read(model, files, options)
        except InputError as as_scores:
            raise InputError(f"as samples: {as_samples}. As scores: {as_scores}") from None
        # Embeddings without their people look like a matrix of scores.
        sizes = [recipe.features for recipe in model.recipes.values()]
        features = {name for recipe in model.recipes.values() for name in recipe.feature_names}
        columns = scores.gallery_subjects if isinstance(scores, ScoreSet) else ()
        are_features = 2 * len(features.intersection(map(name_key, columns))) > len(columns)
        if are_features and len(columns) not in sizes:
            raise
        if len(columns) in sizes:
            raise InputError(
                f"{as_samples}. If these are probes alone, pass --gallery FILE; if they are "
                f"scores, pass --gallery-size {len(columns)}"
            ) from None
        return scores


def _read(model: FusionModel, files: Sequence[str], options: ApplyOptions) -> ScoreSet | TrialSet:
    refuse(options.given(SampleFileOptions) + ["encoder"] * bool(options.encoder), NEEDS_SAMPLES)
    remembered = Reading() if model.recipes else model.reading
    if options.transpose is not None:
        remembered = replace(remembered, transpose=False, first_column={})
    elif any(pair.startswith(SIDES) for pair in options.column):
        remembered = replace(remembered, first_column={})
    as_in_training = options.as_options(
        ScoreOptions,
        distance=[name for name, kind in model.matchers.items() if kind == "distances"],
        failed=[*_still_holding(model.failed, options.failed), *options.failed],
        transpose=bool(options.transpose),
        trials=model.is_for_trials,
    )
    scores = read_searches_or_trials(files, as_in_training, labelled=False, remembered=remembered)
    if remembered.pattern and not options.pattern and isinstance(scores, ScoreSet):
        _check_people(model, scores, remembered.pattern)
    return scores


def _check_people(model: FusionModel, scores: ScoreSet, pattern: str) -> None:
    """Stop if the pattern of training merges far more entries, as it would other kinds of ID."""
    point, size = model.operating_point, len(scores.gallery_subjects)
    as_in_training = point.as_people(size, scores.entries) if point else scores.entries or size
    if as_in_training > _MAX_GROWTH_OF_ENTRIES * size:
        raise InputError(
            f"the model's pattern makes {size:,} people of {scores.entries:,} entries; if that is "
            f"right, pass {option_text('pattern', pattern)}, and if each entry is a person, "
            f"{option_text('pattern', PERSON)}"
        )


def _still_holding(stored: Sequence[str], given: Sequence[str]) -> list[str]:
    """The model's failure codes, without those that ``none`` or ``NAME=none`` takes back."""
    if NO_CODE in given:
        return []
    return [code for code in stored if f"{code.rpartition('=')[0]}={NO_CODE}" not in given]
