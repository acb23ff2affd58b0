"""The run behind notebooks/capacity_report.ipynb."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from biocap_core import parameters as check
from biocap_core.capacity.comparison import Comparison, compare
from biocap_core.capacity.held_out import held_out_information
from biocap_core.capacity.published import ica_capacity, measure_channel, pca_capacity
from biocap_core.capacity.screening import Screened, screen
from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.evaluation.forecast import Forecast, forecast_rank1
from biocap_core.evaluation.intervals import hit_rate
from biocap_core.io.files import named_inputs
from biocap_core.io.limits import DEFAULT_LIMITS
from biocap_core.io.samples import read_samples
from biocap_core.parallel import show_progress
from biocap_core.report.capacity_results import (
    DatasetFindings,
    comparison_document,
    dataset_document,
    dataset_notes,
)
from biocap_core.report.capacity_wording import answer
from biocap_core.report.common import announce, results_frame, save_documents
from biocap_core.simulate.gaussian import gaussian_identities

DEMO_BETWEEN = np.geomspace(12, 0.2, 32)
# One FastICA iteration costs about M·n·(n + 100) steps. At this many, the curve takes minutes.
MAX_ICA_WORK = 4_000_000_000
_READING = ("resolution", "exclude", "pattern", "label_column", "encoding")


@dataclass(frozen=True, eq=False)
class CapacityReport:
    """The findings, and the parameters that gave them."""

    datasets: list[DatasetFindings]
    comparisons: list[Comparison]
    notes: list[str]
    parameters: dict[str, Any]

    @cached_property
    def results(self) -> dict[str, Any]:
        """The contents of results.json."""
        target = self.parameters["target_rank1"]
        notes = [note for found in self.datasets for note in dataset_notes(found, target)]
        opening = answer(self.datasets, self.comparisons, target)
        provenances = [_provenance(found) for found in self.datasets]
        return {
            **results_frame("capacity", self.parameters, provenances, opening, notes + self.notes),
            "datasets": [dataset_document(found, target) for found in self.datasets],
            "comparison": list(map(comparison_document, self.comparisons)) or None,
        }

    def save(self, out: str | Path) -> None:
        """Write results.json into the folder ``out``."""
        save_documents(check.text("out", out), {"results.json": self.results})


def capacity_report(
    data: Any = None,
    *,
    resolution: Any = None,
    components: Any = None,
    exclude: Any = None,
    pattern: Any = None,
    label_column: Any = None,
    target_rank1: Any = 0.95,
    encoding: Any = None,
    seed: Any = 0,
    max_cells: Any = None,
    max_pixels: Any = None,
    max_bytes: Any = None,
) -> CapacityReport:
    """Read the data sets and measure them. The arguments are the notebook's parameters."""
    limits = {"max_cells": max_cells, "max_pixels": max_pixels, "max_bytes": max_bytes}
    by_number = type(label_column) is int
    parameters: dict[str, Any] = {
        "data": check.paths("data", data),
        "resolution": resolution,
        "components": check.optional_whole_number("components", components),
        "exclude": check.texts("exclude", exclude),
        "pattern": check.optional_text("pattern", pattern),
        "label_column": check.optional_text(
            "label_column", str(label_column) if by_number else label_column
        ),
        "target_rank1": check.fraction("target_rank1", target_rank1),
        "encoding": check.optional_text("encoding", encoding),
        "seed": check.whole_number("seed", seed, minimum=0),
        **{name: check.optional_whole_number(name, value) for name, value in limits.items()},
    }
    with show_progress():
        screened = list(map(screen, _load(parameters)))
        datasets = [measure(s, parameters["components"], parameters["seed"]) for s in screened]
        comparisons, notes = _compare_all(datasets, parameters["seed"])
    announce("Writing the report")
    return CapacityReport(datasets, comparisons, notes, parameters)


def _load(parameters: dict[str, Any]) -> Iterator[SampleSet]:
    reading = {key: parameters[key] for key in _READING}
    if not parameters["data"]:
        if given := [name for name, value in reading.items() if value]:
            raise InputError(f"{given[0]} was given without any data")
        announce("Simulating 500 people")
        yield gaussian_identities(500, 4, DEMO_BETWEEN, seed=parameters["seed"])
    limits = DEFAULT_LIMITS.overridden(parameters)
    for name, path in named_inputs(parameters["data"]).items():
        announce(f"Reading {name}")
        yield read_samples(path, name=name, limits=limits, **reading)


def measure(screened: Screened, components: int | None = None, seed: int = 0) -> DatasetFindings:
    """Everything that the report says of one data set."""
    samples, missing = screened.samples, {}
    announce(f"{samples.name}: PCA and ICA")
    channel = measure_channel(samples, components)
    people, size = channel.templates.shape
    if components and components > size:
        raise InputError(f"{samples.name}: has {size:,} components; --components cannot be more")
    ica = ica_capacity(channel, seed) if people * size * (size + 100) <= MAX_ICA_WORK else None
    if ica is None:
        missing["ica"] = (
            f"ICA was skipped: it is too costly for {people:,} people and {size:,} components. "
            "A smaller --components brings it back."
        )
    announce(f"{samples.name}: held-out information")
    held_out, rank1, forecast = None, None, Forecast(())
    try:
        held_out = held_out_information(samples, seed)
    except InputError as error:
        missing["held_out"] = str(error).removeprefix(f"{samples.name}: ")
    else:
        rank1 = hit_rate(held_out.ranks.hits(), held_out.ranks.person, seed)
        forecast = forecast_rank1(held_out.ranks)
    pca = pca_capacity(channel)
    return DatasetFindings(screened, channel, pca, ica, held_out, rank1, forecast, missing)


def _compare_all(datasets: list[DatasetFindings], seed: int) -> tuple[list[Comparison], list[str]]:
    comparisons = []
    notes = ["With one data set, there is no comparison."] if len(datasets) == 1 else []
    for first, second in combinations(datasets, 2):
        announce(f"Comparing {first.name} with {second.name}")
        try:
            comparisons.append(compare(first.screened.samples, second.screened.samples, seed))
        except InputError as error:
            notes.append(f"{first.name} and {second.name} were not compared: {error}.")
    return comparisons, notes


def _provenance(found: DatasetFindings) -> Provenance:
    read = found.screened.samples.provenance
    single = [(f"person {person}", "has only one sample") for person in found.screened.single]
    left_out = tuple((f"{found.name}: {what}", why) for what, why in (*read.left_out, *single))
    return replace(read, left_out=left_out)
