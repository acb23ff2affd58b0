"""The options that say how inputs are read, and how samples become scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from biocap_core.app.options import values
from biocap_core.app.options.field import Option, Options
from biocap_core.app.options.limits import DEFAULT_LIMITS, Limits
from biocap_core.app.options.sources import (
    LabelSource,
    SampleSources,
    ScoreSource,
    Source,
    TruthSource,
)
from biocap_core.parameters import flag, text, whole_number

# What is subtracted from red, green and blue levels of 0 to 255, and what they are then divided by.
SCALINGS = {
    "0..1": ([0.0], [255.0]),
    "-1..1": ([127.5], [127.5]),
    "0..255": ([0.0], [1.0]),
    "imagenet": ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]),
}

NEEDS_SAMPLES = "is for images or embeddings, and needs --samples"

Flag: TypeAlias = Option[bool, bool]
Count: TypeAlias = Option[int | None, int | None]
Text: TypeAlias = Option[str | None, str | None]
Texts: TypeAlias = Option[Source | Sequence[Source] | None, list[str]]
NamedTexts: TypeAlias = Option[
    str | Sequence[str] | Mapping[str, str | Sequence[str]] | None, list[str]
]


def _limit(what: str, default: int) -> Count:
    return Option(whole_number, "N", f"The limit on {what}.", if_unset=f"{default:,}")


@dataclass(kw_only=True)
class FileOptions(Options):
    """For any input."""

    column: NamedTexts = Option(
        values.roles,
        "ROLE=NAME",
        "Which column or array is what, as in score=sim or ignore=age.",
        repeatable=True,
    )
    labels: Option["LabelSource | None", Any] = Option(
        values.labels,
        "FILE",
        "The person in each sample; probe=FILE and gallery=FILE if they differ.",
        repeatable=True,
    )
    pattern: Text = Option(
        text, "TEXT", 'Where the person is in an ID or a file\'s name, as in "{person}_*".'
    )
    ignore: Option[str | int | Sequence[str | int] | None, list[str]] = Option(
        values.codes,
        "LABEL",
        "A person or sample that is nobody, such as junk; or a kind of trial, such as spoof.",
        repeatable=True,
    )
    encoding: Text = Option(
        text, "NAME", "The encoding of text files that are not Unicode.", if_unset="detected"
    )
    accept: Texts = Option(
        values.checks, "CHECK", "Go on past this check, which stopped a run.", repeatable=True
    )
    max_cells: Count = _limit("the values in one input", DEFAULT_LIMITS.max_cells)
    max_bytes: Count = _limit("a file's unpacked size", DEFAULT_LIMITS.max_bytes)

    @property
    def limits(self) -> Limits:
        """The usual limits, with each that was given in its place."""
        given = {name: getattr(self, name, None) for name in vars(DEFAULT_LIMITS)}
        return replace(DEFAULT_LIMITS, **{name: limit for name, limit in given.items() if limit})


@dataclass(kw_only=True)
class PeopleOptions(FileOptions):
    """For an input whose people are known."""

    apart: Text = Option(
        text, "COLUMN", "A mated comparison counts only if this differs: camera, session."
    )
    group: Text = Option(
        text, "COLUMN", "Also give the rates by this column of the input or of the labels."
    )
    transpose: Flag = Option(
        flag,
        "",
        "The rows of scores are the gallery; samples are columns, or the last axis.",
        False,
    )


@dataclass(kw_only=True)
class TruthOptions(PeopleOptions):
    """For an input that a key may go with."""

    truth: Option["TruthSource | None", Any] = Option(
        values.path_or_data,
        "FILE",
        "Each probe's mate, or a key to which pairs are mated; with samples, the pairs to score.",
        if_unset="subject columns, or equal IDs",
    )


@dataclass(kw_only=True)
class SampleFileOptions(FileOptions):
    """For images or embeddings."""

    resolution: Option[str | tuple[int, int] | None, str | list[int] | None] = Option(
        values.resolution, "HxW", "Resize images to this height and width."
    )
    exclude: Texts = Option(values.texts, "GLOB", "Leave out these image files.", repeatable=True)
    label_column: Option[str | int | None, str | None] = Option(
        values.column,
        "NAME",
        "The name or number of a table's column for the person.",
        if_unset="found by its name",
    )
    max_pixels: Count = _limit("the pixels in one image", DEFAULT_LIMITS.max_pixels)


@dataclass(kw_only=True)
class SampleOptions(SampleFileOptions, PeopleOptions):
    """All that the reader of samples takes."""


@dataclass(kw_only=True)
class EncodingOptions(SampleOptions, TruthOptions):
    """With how the samples become scores."""

    gallery: Option["SampleSources | None", Any] = Option(
        values.files_or_data,
        "FILE",
        "The enrolled samples; also as INPUT=FILE. The inputs then hold probes alone.",
        if_unset="each person's first sample",
        repeatable=True,
    )
    distractors: Option["SampleSources | None", Any] = Option(
        values.files_or_data,
        "FILE",
        "More gallery entries, each another person; also as INPUT=FILE.",
        repeatable=True,
    )
    enrol: Count = Option(whole_number, "N", "Enrol each person's first N samples.")
    pool: Text = Option(
        partial(values.choice, choices=("best", "mean")),
        "HOW",
        "A person's enrolled samples score by their best, or as their mean.",
        if_unset="best",
    )
    matcher: NamedTexts = Option(
        values.matchers,
        "NAME",
        "cosine, euclidean, hamming or plda; also as INPUT=NAME.",
        if_unset="by the data",
        repeatable=True,
    )
    encoder: Texts = Option(
        values.texts,
        "NAME",
        "For images: pixels, lbp, iris, or the path of an ONNX model.",
        if_unset="pixels",
        repeatable=True,
    )
    scaling: Text = Option(
        partial(values.choice, choices=SCALINGS),
        "RANGE",
        f"The pixels that an ONNX model of floats takes: {', '.join(SCALINGS)}.",
    )
    onnx_output: Texts = Option(
        values.texts,
        "NAME",
        "The output that holds the embedding, if an ONNX model has several.",
        repeatable=True,
    )
    bgr: Flag = Option(flag, "", "An ONNX model takes blue first, and not red.", False)


@dataclass(kw_only=True)
class ScoreFileOptions(FileOptions):
    """For scores."""

    gallery_size: Count = Option(
        whole_number, "N", "The number of people searched, which candidate lists do not show."
    )
    failed: Option[
        str | float | Sequence[str | float] | Mapping[str, str | float] | None, list[str]
    ] = Option(
        values.codes,
        "VALUE",
        "A code for a failed comparison; NAME=VALUE for one matcher, or none.",
        repeatable=True,
    )


@dataclass(kw_only=True)
class ScoreOptions(ScoreFileOptions, TruthOptions):
    """All that the reader of scores takes."""

    non_mated: Option["ScoreSource | None", Any] = Option(
        values.files_or_data,
        "FILE",
        "The non-mated scores, where an input holds the mated alone; also as NAME=FILE.",
        repeatable=True,
    )
    distance: Texts = Option(
        values.texts,
        "NAME",
        "Lower is better for this matcher; may be a wildcard.",
        repeatable=True,
    )
    trials: Flag = Option(flag, "", "The scores are a list of 1:1 trials, and no search.", False)
