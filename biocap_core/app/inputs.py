"""From a user's inputs to what is studied: the reading, and then the protocol."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, counted_examples, errors_with_flags
from biocap_core.app.options.inputs import ScoreOptions
from biocap_core.app.options.limits import DEFAULT_LIMITS, Limits
from biocap_core.app.options.sources import LabelSource, ScoreSource, TruthSource
from biocap_core.app.protocol.checks import ask
from biocap_core.app.protocol.checks.files import ScoreFiles
from biocap_core.app.protocol.checks.scores import AllScored, Scored
from biocap_core.app.protocol.record import Protocol
from biocap_core.app.protocol.settle import settle
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.comparisons import Comparisons, sharing_ids
from biocap_core.app.reading.files import (
    load_npy,
    one_path,
    sha256,
)
from biocap_core.app.reading.labels import label_sources, read_labels
from biocap_core.app.reading.lazy_matrix import Values, changed, kept_if_small
from biocap_core.app.reading.remembered import NOTHING_REMEMBERED, Reading
from biocap_core.app.reading.request import NO_CODE, Request
from biocap_core.app.reading.scores import named_score_sources, read_comparisons
from biocap_core.app.reading.scores.row_order import in_one_order
from biocap_core.app.reading.scores.split import joined_inputs, paired_sources
from biocap_core.app.reading.scores.truth import (
    read_truth,
    with_sides_agreed,
    without_ignored_trials,
)
from biocap_core.app.reading.tables.parquet import is_parquet_folder
from biocap_core.data import Matcher, ScoreSet
from biocap_core.errors import InputError
from biocap_core.parallel import progress

Output = TypeVar("Output", Comparisons, Matcher)


def read_scores(
    sources: ScoreSource,
    *,
    truth: TruthSource | None = None,
    non_mated: ScoreSource | None = None,
    distance: str | Iterable[str] = (),
    gallery_size: int | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labelled: bool = True,
    column: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    labels: LabelSource | None = None,
    pattern: str | None = None,
    ignore: str | int | Sequence[str | int] | None = None,
    apart: str | None = None,
    group: str | None = None,
    failed: str | float | Sequence[str | float] | Mapping[str, str | float] | None = None,
    transpose: bool = False,
    accept: str | Sequence[str] = (),
) -> ScoreSet:
    """Read matchers' scores, and align them by ID.

    Parameters
    ----------
    sources
        A path or wildcard, a list of paths or ``NAME=PATH``, or a dict from names to paths, arrays
        of shape (probes, gallery) or DataFrames. A DataFrame is a long table, or a matrix with IDs.
        A `ScoreSet` is checked, and takes ``distance`` and ``gallery_size``.
    truth
        Each probe's mate, as a path, a dict or a DataFrame; for bare arrays, also the column of
        each row's mate, with −1 for none. By default, subject columns decide, or else equal IDs.
    non_mated
        The non-mated scores, where ``sources`` hold the mated ones alone. Together they are 1:1
        trials, which `fusion_report` takes.
    distance
        The matchers for which lower is better, by name or by a wildcard.
    gallery_size
        The number of people searched, which candidate lists do not reveal.
    encoding
        The encoding of the text files that are not Unicode. By default it is detected.
    limits
        On the size of an input.
    labelled
        False for new probes, whose mates are unknown.
    column, labels, pattern, ignore, apart, group, failed, transpose, accept
        As for `fusion_report`.

    Returns
    -------
    ScoreSet
        Each matcher has the shape (probes, gallery), or (probes, depth) for candidate lists.

    Raises
    ------
    InputError
        Also for a list of 1:1 trials, which holds no search: `fusion_report` takes those.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"probe": list("aabb"), "gallery": list("abab"), "face": [9, 2, 6, 5]})
    >>> scores = read_scores({"face": table})
    >>> scores.names, scores.mates.tolist(), scores.stacked().tolist()
    (('face',), [0, 1], [[[9.0, 2.0], [6.0, 5.0]]])
    """
    options = ScoreOptions(
        truth=truth,
        non_mated=non_mated,
        distance=list(distance) if isinstance(distance, Iterator) else distance,  # type: ignore[arg-type]
        gallery_size=gallery_size,
        encoding=encoding,
        column=column,
        labels=labels,
        pattern=pattern,
        ignore=ignore,
        apart=apart,
        group=group,
        failed=failed,
        transpose=transpose,
        accept=accept,
        max_cells=limits.max_cells,
        max_bytes=limits.max_bytes,
    )
    scores = read_searches_or_trials(sources, options, labelled=labelled)
    if isinstance(scores, TrialSet):
        raise InputError(
            f"these are 1:1 trials, and no search ({scores.provenance.compared[:-1]}); pass them "
            "to fusion_report or, if they are candidate lists, give gallery_size"
        )
    return scores


@errors_with_flags()
def read_searches_or_trials(
    sources: ScoreSource,
    options: ScoreOptions,
    *,
    labelled: bool = True,
    remembered: Reading = NOTHING_REMEMBERED,
) -> ScoreSet | TrialSet:
    """As `read_scores`, which refuses a list of trials. ``remembered`` is a model's reading."""
    distances, truth = options.distance, options.truth
    truth = one_path(truth) if isinstance(truth, str) else truth
    labels = label_sources(options.labels)
    request = Request.of(options, labelled, remembered)
    if isinstance(sources, ScoreSet):
        if not isinstance(options.non_mated, list) or options.non_mated:
            raise InputError("a ScoreSet holds its own non-mated scores; leave `non_mated` out")
        return _given_set(sources, distances, request)
    named, non_mated = paired_sources(named_score_sources(sources), options.non_mated, request)
    given = (*named.values(), *non_mated.values(), truth, *labels.values())
    paths = [source for source in given if isinstance(source, Path)]
    with ThreadPoolExecutor(1) as beside:
        # An error in hashing is one that the file's reader meets first, and explains better.
        hashes = {str(path): beside.submit(_hash_within_limit, path, request) for path in paths}
        scores, protocol = _settled(_read(named, non_mated, truth, labels, distances, request))
    inputs = {path: digest.result() for path, digest in hashes.items()}
    notes = tuple(dict.fromkeys(request.notes))
    protocol.announce()
    provenance = replace(scores.provenance, inputs=inputs, notes=notes, protocols=(protocol,))
    return replace(scores, provenance=provenance)


def _hash_within_limit(path: Path, request: Request) -> str:
    """A file past the limit is about to be refused, which should not wait for its hash."""
    if path.is_dir():
        return sha256(path) if is_parquet_folder(path) else ""
    is_mapped = path.suffix.lower() == ".npy"
    if is_mapped:
        load_npy(path, request.limits)
    return sha256(path) if is_mapped or path.stat().st_size <= request.limits.max_bytes else ""


def _read(
    named: dict[str, Any],
    non_mated: dict[str, Any],
    truth: Any,
    labels: dict[str, Any],
    distances: list[str],
    request: Request,
) -> ScoreFiles:
    """Each matcher, with its probes first, and the truth and the labels."""
    inputs: dict[str, Comparisons] = {}
    request.unpacker.expect(source for source in named.values() if isinstance(source, Path))
    with request.checking_columns():
        for name, source in progress(named.items(), "Reading", len(named)):
            for matcher in _matchers_of(name, source, non_mated.get(name), request):
                key = matcher.column or name
                if key in inputs:
                    raise InputError(
                        f"{inputs[key].source} and {matcher.source} both hold a matcher {key!r}; "
                        "rename one, or leave a column or sheet out with --column ignore=NAME"
                    )
                inputs[key] = sharing_ids(matcher, next(iter(inputs.values()), matcher))
        truth = None if truth is None else read_truth(truth, inputs.values(), request)
        labels = {side: read_labels(source, request) for side, source in labels.items()}
    inputs = _as_declared(in_one_order(inputs, truth, request), distances, request)
    if truth is not None:
        inputs = {name: without_ignored_trials(matcher, truth) for name, matcher in inputs.items()}
        inputs, truth = with_sides_agreed(inputs, truth)
    return ScoreFiles(_in_order_of_training(inputs, request), truth, labels, request)


def _settled(files: ScoreFiles) -> tuple[ScoreSet | TrialSet, Protocol]:
    request = files.request
    # Names in a code page that was guessed wrong match none in a Unicode file.
    detected = request.code_page.detected
    advice = f"Text that is not Unicode was read as {detected}; if wrongly, pass --encoding."
    try:
        scores, protocol = settle(files)
    except InputError as error:
        if not detected or "--encoding" in str(error):
            raise
        raise InputError(f"{error}. {advice}") from None
    if detected and request.labelled and isinstance(scores, ScoreSet):
        unmated = {name for name in scores.probe_subjects[scores.mates < 0] if not name.isascii()}
        if unmated:
            what = f"{WARNING}names with accents or in another script that found no mate"
            request.notes.append(counted_examples(what, sorted(unmated), advice))
    return scores, protocol


def _matchers_of(name: str, source: Any, non_mated: Any, request: Request) -> list[Comparisons]:
    if non_mated is None:
        return read_comparisons(name, source, request)
    return joined_inputs(partial(read_comparisons, name), (source, non_mated), request)


def _in_order_of_training(
    inputs: dict[str, Comparisons], request: Request
) -> dict[str, Comparisons]:
    """Turn files without a header round, if a model's had the other side first."""
    for name, first in request.remembered.first_column.items():
        if name in inputs and inputs[name].first_column not in (None, first):
            inputs[name] = inputs[name].transposed()
            request.notes.append(f"{inputs[name].source}: the {first} is first, as in training.")
    return inputs


def _given_set(scores: ScoreSet, distances: list[str], request: Request) -> ScoreSet:
    if request.has_truth:
        raise InputError("a ScoreSet holds its own mates; leave `truth` out")
    about_files = (request.columns.unmatched, request.has_labels, request.pattern, request.apart)
    if any((*about_files, request.ignored.labels, request.transpose, request.trials)):
        raise InputError(
            "a ScoreSet already says who is compared with whom; give column, labels, pattern, "
            "ignore, apart, transpose or trials with the files or arrays themselves"
        )
    if request.group and scores.groups is None:
        raise InputError("this ScoreSet has no groups; pass `group` to read_scores")
    size = request.gallery_size
    if size not in (None, scores.gallery_size) and not all(
        matcher.depth for matcher in scores.matchers
    ):
        raise InputError(
            "the ScoreSet has a full matrix, which shows the gallery_size; leave it out"
        )
    given = dict(zip(scores.names, scores.matchers, strict=True))
    matchers = _as_declared(given, distances, request)
    if scores.unmerged and set(request.failure_codes()) - {NO_CODE}:
        raise InputError("this ScoreSet has merged its gallery; pass `failed` to read_scores")
    # A set that a reader made has been checked, with what the user said there.
    is_settled = bool(scores.provenance.compared)
    scored = [
        Scored.of_search(matcher, scores, name, request, is_settled)
        for name, matcher in matchers.items()
    ]
    notes = [*scores.provenance.notes, *ask([AllScored(scored), *scored], request.accepted)]
    return replace(
        scores,
        matchers=tuple(matchers.values()),
        gallery_size=size or scores.gallery_size,
        provenance=replace(scores.provenance, notes=tuple(dict.fromkeys(notes))),
    )


def _as_declared(
    outputs: dict[str, Output], distances: list[str], request: Request
) -> dict[str, Output]:
    """With --distance and --failed applied. New probes may lack a matcher that those name."""
    meant = {wish: [wish] if wish in outputs else _meant_by(wish, outputs) for wish in distances}
    distances = [name for wish, names in meant.items() for name in names or [wish]]
    named = [("distance", name) for name in distances]
    named += [("failed", code.rpartition("=")[0]) for code in request.failed if "=" in code]
    for option, name in named if request.labelled else ():
        if name not in outputs:
            raise InputError(
                f"--{option} {name}: no matcher has that name; they are {list(outputs)}"
            )
    return {
        name: replace(
            output,
            values=_without_codes(output.values, request.failure_codes(name)),
            kind="distances" if name in distances and output.kind != "ranks" else output.kind,
        )
        for name, output in outputs.items()
    }


def _meant_by(wish: str, outputs: Mapping[str, Output]) -> list[str]:
    """The matchers that fit a wildcard, or whose only column has this name."""
    headed = [name for name, output in outputs.items() if getattr(output, "heading", "") == wish]
    return [name for name in outputs if fnmatchcase(name, wish)] or headed


def _without_codes(values: Any, codes: Iterable[str]) -> Values:
    """``values``, with NaN for each that is one of the numbers among ``codes``."""
    numbers = pd.to_numeric(pd.Series([c.replace(",", ".") for c in codes], dtype=object), "coerce")
    if numbers.isna().all():
        return values
    with np.errstate(over="ignore"):
        failures = numbers.to_numpy(np.result_type(values.dtype, np.float32))
    values = values if isinstance(values, Values) else values[:]
    return kept_if_small(changed(values, lambda v: np.where(np.isin(v, failures), np.nan, v)))
