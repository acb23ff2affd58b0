"""Which samples are enrolled, and which search, where the user or the file says so."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.protocol.checks import stop_unless_accepted
from biocap_core.app.protocol.record import Protocol
from biocap_core.app.reading.files import natural_key
from biocap_core.computed import ComputedRows, stacked
from biocap_core.data import OPTIONAL_BY_SAMPLE, Provenance, SampleSet, turns
from biocap_core.errors import InputError


@dataclass(frozen=True, eq=False)
class _Joined(SampleSet):
    """Samples from several sets. If they are many, their features are `ComputedRows` of those.

    A million distractors then stay in their mapped file, however their rows are chosen and ordered.
    """

    def __post_init__(self) -> None:
        if not isinstance(self.features, ComputedRows):  # Those were checked in their own sets.
            super().__post_init__()


def enrolled(
    samples: SampleSet,
    gallery: SampleSet | None,
    distractors: SampleSet | None,
    protocol: Protocol,
) -> SampleSet:
    """One set with the gallery's rows first. Unless one is stated, the samples as they are."""
    enrol, pool = protocol.enrol, protocol.pool
    _question_order([part for part in (samples, gallery, distractors) if part], protocol)
    if gallery is not None:
        if samples.is_enrolled is not None or gallery.is_enrolled is not None:
            raise InputError(
                f"{samples.name}: a column or array already says which samples are enrolled; leave "
                "--gallery out, or pass --column ignore=NAME for it"
            )
        samples = joined(samples, [_on_side(gallery, True), _on_side(samples, False)])
    if samples.is_enrolled is None and not (enrol or distractors is not None):
        return samples
    samples = with_first_enrolled(samples, enrol)
    if distractors is not None:
        rows = range(1, len(distractors.labels) + 1)
        names = np.array([f"distractor #{row} of its file" for row in rows])
        strangers = replace(distractors, labels=names, is_enrolled=np.ones(len(rows), bool))
        samples = joined(samples, [samples, strangers])
    samples = samples.take(np.append(samples.gallery_rows, samples.probe_rows))
    _check_mates(samples)
    if pool == "mean" and samples.settings is not None:
        raise InputError(
            "--apart leaves out single comparisons, and a mean holds several samples; pass "
            "--pool best"
        )
    return replace(samples, pool=pool or samples.pool)


def _question_order(parts: Sequence[SampleSet], protocol: Protocol) -> None:
    """An array beside the columns f1, f10, f2 may be in their order, or in that of the numbers."""
    for part in () if all(part.feature_names for part in parts) else parts:
        names = list(part.feature_names)
        is_series = len({name.rstrip(digits) for name in names}) == 1
        if is_series and names != sorted(names, key=natural_key):
            evidence = (
                f"{part.name}: its features run {examples(names, 4)}, and another file's have no "
                "names; put these in the order of their numbers"
            )
            stop_unless_accepted("feature-names", evidence, protocol.accepted)


def with_first_enrolled(samples: SampleSet, count: int | None) -> SampleSet:
    """With each person's first ``count`` enrolled, or with a stated gallery cut to so many."""
    if samples.is_enrolled is None:
        return replace(samples, is_enrolled=turns(samples.person) < (count or 1))
    if count is None:
        return samples
    entries = pd.Series(samples.is_enrolled).groupby(samples.person).cumsum().to_numpy()
    return samples.take(~samples.is_enrolled | (entries <= count))


def joined_provenance(
    sets: Sequence[SampleSet], notes: Sequence[str], compared: str = ""
) -> Provenance:
    """The provenance of all the sets, with these ``notes`` after their own."""
    sources = [samples.provenance for samples in sets]
    return Provenance(
        {path: digest for source in sources for path, digest in source.inputs.items()},
        tuple(dict.fromkeys([*(note for source in sources for note in source.notes), *notes])),
        tuple(item for source in sources for item in source.left_out),
        any(source.simulated for source in sources),
        compared,
        tuple(dict.fromkeys(protocol for source in sources for protocol in source.protocols)),
    )


def _on_side(samples: SampleSet, is_enrolled: bool) -> SampleSet:
    return replace(samples, is_enrolled=np.full(len(samples.labels), is_enrolled))


def joined(like: SampleSet, parts: Sequence[SampleSet]) -> SampleSet:
    """The rows of all the ``parts``, with the name and the order of features of one of them."""
    parts = [_with_features_of(like, part) for part in parts]
    optional: dict[str, Any] = {}
    for name in OPTIONAL_BY_SAMPLE:
        arrays = [getattr(part, name) for part in parts]
        if name == "masks" and len({array is None for array in arrays}) > 1:
            raise InputError(f"{like.name}: only some of its files have masks; give them in all")
        if any(array is not None for array in arrays):
            blank = np.False_ if name.startswith("is_") else np.array("", object)
            optional[name] = np.concatenate(
                [
                    np.full(len(part.labels), blank) if array is None else array
                    for part, array in zip(parts, arrays, strict=True)
                ]
            )
    features = stacked([part.features for part in parts])
    numbers = [
        np.arange(1, len(part.labels) + 1) if part.row_numbers is None else part.row_numbers
        for part in parts
    ]
    clause = "".join(part.provenance.compared for part in parts)
    given = {field.name: getattr(like, field.name) for field in fields(like)} | optional
    given |= {
        # Masks are applied to the whole array at once.
        "features": np.asarray(features) if "masks" in optional else features,
        "labels": np.concatenate([part.labels for part in parts]),
        "sample_names": _distinct_ids(parts) if like.sample_names else (),
        "row_numbers": np.concatenate(numbers),
        "provenance": joined_provenance(parts, (), clause),
    }
    return _Joined(**given)


def _distinct_ids(parts: Sequence[SampleSet]) -> tuple[str, ...]:
    ids = [part.ids.tolist() for part in parts]
    if len(set().union(*ids)) == sum(map(len, ids)):
        return tuple(name for names in ids for name in names)
    return tuple(f"{n}:{name}" for n, names in enumerate(ids, 1) for name in names)


def _with_features_of(like: SampleSet, part: SampleSet) -> SampleSet:
    wanted, given = like.feature_names, part.feature_names
    if part.features.shape[1] != like.features.shape[1] or part.image_shape != like.image_shape:
        raise InputError(
            f"{part.name} has {part.features.shape[1]:,} features, and {like.name} has "
            f"{like.features.shape[1]:,}; give both alike or, for images, pass --resolution"
        )
    if not (wanted and given) or wanted == given:
        return part
    if set(wanted) != set(given):
        raise InputError(
            f"{part.name} has the features {examples(given)}, and {like.name} has "
            f"{examples(wanted)}; give the columns the same names"
        )
    order = pd.Index(given).get_indexer(wanted)
    masks = None if part.masks is None else part.masks[:, order]
    return replace(part, features=part.features[:, order], masks=masks)


def _check_mates(samples: SampleSet) -> None:
    entries, probes = samples.labels[samples.gallery_rows], samples.labels[samples.probe_rows]
    if not len(probes):
        raise InputError(f"{samples.name}: every sample is enrolled; pass a smaller --enrol")
    if set(probes.tolist()).isdisjoint(entries):
        raise InputError(
            f"{samples.name}: no probe has a mate, as the probes show {examples(probes)} and the "
            f"gallery {examples(entries)}; name the people alike, with --pattern or --labels"
        )
