"""Checks of images and embeddings."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.protocol.bits import is_evenly_spread, valid_share
from biocap_core.app.protocol.checks.doubt import Doubt, Findings
from biocap_core.app.protocol.checks.files import look_alikes, parts_of_one_table, spelling
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.samples import ReadSamples
from biocap_core.app.reading.tables.parquet import PARQUET_SUFFIXES
from biocap_core.capacity.screening import Screened
from biocap_core.data import SampleSet, first_seen_codes

_PEOPLE_CHECKED = 300


@dataclass(frozen=True, eq=False)
class SampleFiles:
    """The sources of one run, and the samples of each."""

    sources: Sequence[object]
    sets: Sequence[SampleSet]


@dataclass(frozen=True, eq=False)
class Unencoded:
    """Embeddings, and the matchers that the user named for them."""

    samples: SampleSet
    matchers: Sequence[str]


@dataclass(frozen=True, eq=False)
class Features:
    """Screened samples, and whether the user named their features."""

    screened: Screened
    are_stated: bool


@dataclass(frozen=True, eq=False)
class SameSamples:
    """Several inputs in one order, each with stand-ins for the samples that it lacks."""

    sets: Sequence[SampleSet]


def names_in_two_spellings(read: ReadSamples) -> Findings:
    """People such as ``Ann`` and ``ann``."""
    names = pd.Series(np.unique(read.samples.labels), dtype=object)
    spellings = names.map(spelling)
    is_variant, firsts = spellings.duplicated(), names[spellings.duplicated(keep="last")]
    # A person who is split in two costs a few of their probes, and not all.
    yield from look_alikes(firsts, names[is_variant], len(names), read.samples.name, notable=0.05)


def samples_in_columns(read: ReadSamples) -> Findings:
    """An array's shape cannot tell, and the labels fit its last axis far better."""
    if read.square is None:
        return
    features, person = read.square[0], first_seen_codes(read.square[1])
    if not 1 < person.max() + 1 < len(person):
        return

    def excess(samples: np.ndarray) -> float:
        """The share of the variance that lies between people, less the share by chance."""
        centred = samples.reshape(len(person), -1) - samples.mean(axis=0).ravel()
        sums = np.zeros((person.max() + 1, centred.shape[1]))
        np.add.at(sums, person, centred)
        between = np.sum(sums**2 / np.bincount(person)[:, None]) / (np.sum(centred**2) or 1)
        return float(between - person.max() / (len(person) - 1))

    as_rows, as_columns = excess(features), excess(np.moveaxis(features, -1, 0))
    if as_columns > 2 * max(as_rows, 0) + 3 / len(person):
        yield Doubt(
            f"{read.samples.name}: has as many columns as rows, and the labels fit the columns far "
            "better; if each column is a sample, pass --transpose"
        )


def shared_names(read: ReadSamples) -> Findings:
    """One name on two people, as when each site numbers its people from 1."""
    people = [file.roles["person"] for file in read.readings if "person" in file.roles]
    for column, codes in read.categories.items():
        if _are_strangers_across(read.samples, codes):
            way = "add it to their names"
            if people:
                options = (column_option("person", name) for name in (*people[0], column))
                way = f"pass {' '.join(options)}"
            yield Doubt(
                f"{read.samples.name}: one person's samples are alike within each {column!r}, and "
                "as unlike as strangers' from one to another; if a name is somebody else in each, "
                f"{way}"
            )


def _are_strangers_across(samples: SampleSet, category: np.ndarray) -> bool:
    """Whether people who have two samples in each of two categories match only within them."""
    table = pd.DataFrame({"person": samples.person, "category": category})
    twos = table.groupby(["person", "category"]).head(2)
    twos = twos[twos.duplicated(keep=False)].sort_values(["person", "category"], kind="stable")
    fours = twos.groupby("person").head(4)
    fours = fours[fours.groupby("person").person.transform("size") == 4].head(4 * _PEOPLE_CHECKED)
    if len(fours) < 4 * 5:
        return False
    features = pd.DataFrame(np.asarray(samples.features[fours.index], float))
    # A category may shift its samples, or be a cluster of them. Each centring clears one of those.
    for centre in (features.groupby(fours.category.to_numpy()).transform("mean"), features.mean()):
        vectors = (features - centre).to_numpy(copy=True)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
        vectors = vectors.reshape(-1, 4, vectors.shape[1])
        cosines = vectors @ vectors.transpose(0, 2, 1)
        within = min(cosines[:, 0, 1].mean(), cosines[:, 2, 3].mean())
        across = cosines[:, :2, 2:].mean(axis=(1, 2))
        error = cosines[:, :2, 2:].std() / math.sqrt(len(across))
        is_at_chance = across.mean() * math.sqrt(len(across)) < 3 * across.std(ddof=1)
        if not (is_at_chance and across.mean() < min(within / 5, within - 4 * error)):
            return False
    return True


def parts_as_data_sets(files: SampleFiles) -> Findings:
    """Numbered Parquet files of one folder, with different samples."""
    paths = [p for p in files.sources if isinstance(p, Path) and p.suffix in PARQUET_SUFFIXES]
    series = {(path.parent, re.split(r"\d", path.name)[0]) for path in paths}
    are_alike = all(np.array_equal(samples.labels, files.sets[0].labels) for samples in files.sets)
    if len(paths) == len(files.sets) and len(series) == 1 and not are_alike:
        yield parts_of_one_table(paths)


def packed_bits(given: Unencoded) -> Findings:
    """Whole numbers that spread evenly over all the values of their width, as bits do."""
    samples = given.samples
    if not given.matchers and samples.masks is None and is_evenly_spread(samples.features):
        yield Doubt(
            f"{samples.name}: looks like bits packed into whole numbers; if it is a binary code, "
            "pass --matcher hamming"
        )


def mask_polarity(given: Unencoded) -> Findings:
    """Masks that leave few bits valid may mark the noise instead."""
    share = valid_share(given.samples)
    if share < 0.5:
        yield Doubt(
            f"{given.samples.name}: its masks leave only {share:.0%} of the bits valid; if they "
            "mark the bits to leave out, invert them"
        )


def duplicates(features: Features) -> Findings:
    """A rate on n probes is uncertain by up to √n of them, so far fewer copies cannot matter."""
    samples, groups = features.screened.everyone, features.screened.duplicates
    copies = sum(len(group) - 1 for group in groups)
    harmless = max(2, math.sqrt(len(samples.probe_rows)) / 2)
    if copies > harmless:
        yield Doubt(
            f"{samples.name}: {copies:,} of its {len(samples.labels):,} samples are duplicates, "
            f"such as {examples(groups[0], 2)}, and a sample finds its own copy; remove them"
        )
    elif (copies := _near_copies(samples)) > harmless:
        yield Doubt(
            f"{samples.name}: about {copies:,} of its {len(samples.labels):,} samples are "
            "duplicates but for rounding, and a sample finds its own copy; remove them"
        )


def _near_copies(samples: SampleSet) -> int:
    """How many samples lie a hundred times nearer to one of their person's than is usual."""
    rows = np.flatnonzero(samples.person < _PEOPLE_CHECKED)[: 20 * _PEOPLE_CHECKED]
    size = samples.features.shape[1]
    values = np.asarray(samples.features[rows, :: max(1, size // 128)], float)
    # Few features, or features in whole steps, come close by chance.
    if size < 8 or not (values % 1).any():
        return 0
    values /= values.std(axis=0).clip(1e-300)
    # Copies come together when a person's samples are sorted along any one direction.
    order = np.lexsort((values @ np.cos(np.arange(values.shape[1])), samples.person[rows]))
    steps = np.linalg.norm(np.diff(values[order], axis=0), axis=1)
    is_pair = (np.diff(samples.person[rows][order]) == 0) & (steps > 0)
    if not is_pair.any():
        return 0
    # Beside rows on a far larger scale, all the others would seem near. Their own size tells.
    sizes = np.linalg.norm(values[order[1:]] - np.median(values, axis=0), axis=1)
    near = np.sum(is_pair & (steps < np.minimum(sizes, np.quantile(steps[is_pair], 0.75)) / 100))
    return round(near * len(samples.labels) / len(rows))


def label_feature(features: Features) -> Findings:
    """A feature that numbers the rows or the people."""
    samples, places = features.screened.everyone, features.screened.telltales
    if not places or samples.image_shape or features.are_stated:
        return
    names = [samples.feature_names[at] if samples.feature_names else at + 1 for at in places]
    yield Doubt(
        f"{samples.name}: feature {names[0]} numbers the rows or the people, which would inflate "
        f"the answer; pass {' '.join(column_option('ignore', name) for name in names[:9])} to "
        "leave it out"
    )


def missing_samples(inputs: SameSamples) -> Findings:
    """An input that lacks most of the samples was more likely run on a part of them."""
    for samples in inputs.sets:
        if samples.is_failed is not None and samples.is_failed.mean() > 0.5:
            yield Doubt(
                f"{samples.name} lacks {samples.is_failed.sum():,} of the {len(samples.labels):,} "
                "samples, which would count as its failures; give every input the same samples"
            )
