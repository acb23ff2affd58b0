"""Score files, arrays and DataFrames, in any supported layout, as a `ScoreSet`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.data import Provenance, ScoreSet
from biocap_core.errors import InputError
from biocap_core.io.align import align
from biocap_core.io.cells import name_key
from biocap_core.io.comparisons import Comparisons
from biocap_core.io.direction import check_direction
from biocap_core.io.files import load_npy, load_npz, named_inputs, sha256
from biocap_core.io.limits import DEFAULT_LIMITS, Limits
from biocap_core.io.score_arrays import archive_comparisons, matrix_comparisons
from biocap_core.io.score_tables import KNOWN_NAMES, table_comparisons
from biocap_core.io.tables import read_table
from biocap_core.io.truth import TRUTH_NAMES, People, Truth, table_truth
from biocap_core.parallel import progress, thread_map


def read_scores(
    sources: Any,
    *,
    truth: Any = None,
    distance: str | Iterable[str] = (),
    gallery_size: int | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labelled: bool = True,
) -> ScoreSet:
    """Read matchers' scores, and align them by ID.

    Parameters
    ----------
    sources
        A path, a list of paths or ``NAME=PATH``, or a dict from names to paths, arrays of shape
        (probes, gallery) or DataFrames. A DataFrame is a long table, or a matrix with IDs.
    truth
        Each probe's mate, as a path, a dict or a DataFrame. By default, subject columns decide,
        or else equal IDs.
    distance
        The matchers for which lower is better.
    gallery_size
        The number of people searched, which candidate lists do not reveal.
    encoding
        That of the text files. By default it is detected.
    labelled
        False for new probes, whose mates are unknown.
    """
    named = _named(sources)
    notes: list[str] = []
    inputs: dict[str, Comparisons] = {}
    for name, source in progress(named.items(), "Reading", len(named)):
        for one in _read(name, source, encoding, limits, notes):
            if (key := one.column or name) in inputs:
                raise InputError(
                    f"{inputs[key].source} and {one.source} both hold a matcher {key!r}; rename one"
                )
            inputs[key] = one
    for name in [distance] if isinstance(distance, str) else distance or ():
        if name in inputs and inputs[name].kind != "ranks":
            inputs[name] = replace(inputs[name], kind="distances")
        elif name not in inputs and labelled:
            raise InputError(
                f"--distance {name}: no matcher has that name; they are {list(inputs)}"
            )

    truth = Path(truth).expanduser() if isinstance(truth, str | os.PathLike) else truth
    people = People(inputs.values(), _truth(truth, inputs, encoding, limits, notes), notes)
    scores = align(inputs, people, gallery_size, labelled, limits, notes)
    for matcher in scores.matchers:
        if doubt := check_direction(matcher, scores.mates, inputs[matcher.name].source):
            notes.append(doubt)
    paths = [source for source in (*named.values(), truth) if isinstance(source, Path)]
    hashes = dict(zip(map(str, paths), thread_map(sha256, paths, "Hashing"), strict=True))
    return replace(scores, provenance=Provenance(hashes, tuple(notes)))


def _named(sources: Any) -> dict[str, Any]:
    if isinstance(sources, np.ndarray | pd.DataFrame):
        return {"scores": sources}
    named = dict(sources) if isinstance(sources, Mapping) else named_inputs(sources)
    if not named:
        raise InputError("give the scores of at least one matcher")
    return {
        str(name): Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
        for name, source in named.items()
    }


def _read(
    name: str, source: Any, encoding: str | None, limits: Limits, notes: list[str]
) -> list[Comparisons]:
    if isinstance(source, pd.DataFrame):
        is_long = sum(name_key(str(column)) in KNOWN_NAMES for column in source.columns[:50]) >= 2
        if not is_long and (source.empty or source.dtypes.iloc[0].kind in "biuf"):
            source = source.rename_axis(index="", columns=None).reset_index(allow_duplicates=True)
    elif not isinstance(source, Path):
        return [matrix_comparisons(name, np.asanyarray(source))]
    elif source.suffix.lower() == ".npy":
        return [matrix_comparisons(str(source), load_npy(source, limits))]
    elif source.suffix.lower() == ".npz":
        return archive_comparisons(str(source), load_npz(source, limits), notes)
    table = read_table(source, names=KNOWN_NAMES, encoding=encoding, limits=limits, label=name)
    notes += table.notes
    return table_comparisons(table, notes)


def _truth(
    truth: Any,
    inputs: Mapping[str, Comparisons],
    encoding: str | None,
    limits: Limits,
    notes: list[str],
) -> Truth | None:
    if truth is None:
        return None
    if isinstance(truth, Mapping | pd.Series):
        return Truth.of_mapping(dict(truth))
    if not isinstance(truth, Path | pd.DataFrame):
        raise InputError("truth must be a path, a dict from probe to mate, or a DataFrame")
    table = read_table(truth, names=TRUTH_NAMES, encoding=encoding, limits=limits, label="truth")
    notes += table.notes
    return table_truth(table, set().union(*(one.probes for one in inputs.values())))
