"""The options of the reports and of `biocap apply`.

The Python functions, the command and results.json read these classes as they run. `make reference`
writes the notebooks' parameter cells and the manual's tables from them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from biocap_core.app.options import values
from biocap_core.app.options.field import Option, Options
from biocap_core.app.options.inputs import (
    Count,
    EncodingOptions,
    Flag,
    SampleFileOptions,
    ScoreFileOptions,
    ScoreOptions,
    Text,
    Texts,
)
from biocap_core.app.options.sources import SampleSources, ScoreSource
from biocap_core.defaults import DEFAULT_FMRS, DEFAULT_FPIR, DEFAULT_MARGIN, DEFAULT_P_TARGET
from biocap_core.errors import InputError
from biocap_core.io.results_folder import codec_file
from biocap_core.parameters import flag, fraction, gallery_sizes, whole_number, whole_numbers

# 1:1 errors are often far below DEFAULT_MARGIN, so their margin is a share of the best matcher's.
MARGIN_SHARE_OF_ERROR = 0.1
CRITERIA_OF_SEARCHES, CRITERIA_OF_TRIALS = ("rank1", "fnir"), ("eer", "fnmr")
CRITERIA = CRITERIA_OF_SEARCHES + CRITERIA_OF_TRIALS


def _prior(name: str, value: Any) -> float:
    prior = fraction(name, value)
    if prior in (0, 1):
        raise InputError(f"{name} must be above 0 and below 1, not {prior:g}")
    return prior


@dataclass(kw_only=True)
class ReportOptions(Options):
    """What every report measures."""

    verdict_on: Text = Option(
        partial(values.choice, choices=CRITERIA),
        "RATE",
        "What decides: rank1, fnir, eer or fnmr.",
        if_unset="rank1; for trials, eer",
    )
    per_probe: Flag = Option(
        flag, "", "Also write probes.csv, with a row for each probe or trial.", False
    )
    fpir: Option[float, float] = Option(
        values.rate,
        "X",
        "The share of searches for a stranger that may raise an alarm.",
        DEFAULT_FPIR,
    )
    target_rank1: Option[float, float] = Option(
        fraction, "X", "The rank-1 for which to find the largest gallery.", 0.95
    )
    target_hit_rate: Option[float, float] = Option(
        fraction, "X", "How often a candidate list should hold the mate.", 0.95
    )
    forecast_gallery: Option[int | Sequence[int] | None, list[int]] = Option(
        gallery_sizes, "N", "A gallery size to answer for, such as 100000.", repeatable=True
    )
    fmr: Option[float | Sequence[float] | None, list[float]] = Option(
        values.rates,
        "X",
        "An FMR at which to give the FNMR.",
        if_unset=", ".join(map(str, DEFAULT_FMRS)),
        repeatable=True,
    )
    p_target: Option[float, float] = Option(
        _prior, "X", "The prior of a mated trial in the detection cost.", DEFAULT_P_TARGET
    )
    seed: Option[int, int] = Option(
        partial(whole_number, minimum=0),
        "N",
        "The seed of the folds, the intervals and every other use of chance.",
        0,
    )

    @property
    def fmrs(self) -> Sequence[float]:
        """The FMRs at which to give the FNMR. A threshold for trials is set for the first."""
        return self.fmr or DEFAULT_FMRS


@dataclass(kw_only=True)
class CapacityOptions(ReportOptions, EncodingOptions):
    """The arguments of `capacity_report`."""

    data: "SampleSources | None" = field(default=None, kw_only=False)
    components: Count = Option(
        whole_number, "N", "The components for the paper's figures.", if_unset="all"
    )
    template_bytes: Option[int | Sequence[int] | None, list[int]] = Option(
        partial(whole_numbers, minimum=1),
        "N",
        "A template size to answer for, and to save a codec of.",
        repeatable=True,
    )


@dataclass(kw_only=True)
class EvaluationOptions(ReportOptions, ScoreOptions, EncodingOptions):
    """The arguments of `evaluation_report`."""

    scores: "ScoreSource | SampleSources | None" = field(default=None, kw_only=False)
    samples: Flag = Option(
        flag, "", "The inputs are embeddings or images of the same samples.", False
    )


@dataclass(kw_only=True)
class FusionOptions(EvaluationOptions):
    """The arguments of `fusion_report`."""

    margin: Option[float | None, float | None] = Option(
        fraction,
        "X",
        "The smallest gain worth fusing for.",
        if_unset=f"{DEFAULT_MARGIN}; for trials, {MARGIN_SHARE_OF_ERROR:.0%} of the errors",
    )
    consensus: Flag = Option(
        flag, "", "Also run the paper's consensus and matrix rules, which are slow.", False
    )


@dataclass(kw_only=True)
class ApplyOptions(ScoreFileOptions, SampleFileOptions):
    """The options of `biocap apply`."""

    top: Option[int, int] = Option(whole_number, "N", "The candidates to list for each probe.", 20)
    samples: Flag = Option(
        flag, "", "The files are embeddings or images, as in `fuse --samples`.", False
    )
    gallery: Texts = Option(
        values.texts,
        "FILE",
        "The enrolled samples; also as INPUT=FILE. The inputs then hold probes alone.",
        if_unset="each person's first sample",
        repeatable=True,
    )
    encoder: Texts = Option(
        values.texts,
        "FILE",
        "Where the model's ONNX file is now.",
        if_unset="where it was, seen from model.json",
        repeatable=True,
    )
    transpose: Option[bool | None, bool | None] = Option(
        flag,
        "",
        "The rows of scores are the gallery; samples are columns, or the last axis.",
        if_unset="as in training",
    )


@dataclass(frozen=True)
class Question:
    """One of the reports, by the names that it has in the command, Python and its notebook."""

    command: str
    function: str
    inputs: str
    inputs_help: str
    out: str
    options: type[Options]

    def files(self, parameters: Mapping[str, Any]) -> list[str]:
        """The files that it writes with these ``parameters``, beyond what every report does."""
        models = ["model.json"] * (self is not CAPACITY) + ["model-smallest.json"] * (
            self is FUSION
        )
        codecs = [codec_file(size) for size in parameters.get("template_bytes") or ()]
        return models + codecs + ["probes.csv"] * parameters["per_probe"]


CAPACITY = Question(
    command="capacity",
    function="capacity_report",
    inputs="data",
    inputs_help="A folder of images, a manifest or embeddings. Several are compared.",
    out="results/capacity",
    options=CapacityOptions,
)
EVALUATION = Question(
    command="evaluate",
    function="evaluation_report",
    inputs="scores",
    inputs_help="A file of scores, candidate lists or trials for each matcher.",
    out="results/evaluation",
    options=EvaluationOptions,
)
FUSION = Question(
    command="fuse",
    function="fusion_report",
    inputs="scores",
    inputs_help="A file of scores or candidate lists for each matcher.",
    out="results/fusion",
    options=FusionOptions,
)
QUESTIONS = {question.function: question for question in (CAPACITY, EVALUATION, FUSION)}
