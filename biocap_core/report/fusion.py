"""The run behind notebooks/fusion_report.ipynb."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from biocap_core import parameters as check
from biocap_core.data import ScoreSet
from biocap_core.errors import InputError
from biocap_core.fusion.consensus_study import evaluate_consensus
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.verdict import FusionStudy, study_fusion
from biocap_core.io.limits import DEFAULT_LIMITS
from biocap_core.io.models import model_document
from biocap_core.io.scores import read_scores
from biocap_core.parallel import show_progress
from biocap_core.report.common import announce, results_frame, save_documents
from biocap_core.report.fusion_results import Accuracy, Findings, findings_document, null_reasons
from biocap_core.report.fusion_wording import answer
from biocap_core.simulate.matchers import dependent_matchers

DEMO_RANK1 = {"vendor A": 0.80, "vendor B": 0.72, "vendor C": 0.25}


@dataclass(frozen=True, eq=False)
class FusionReport:
    """The findings, and the parameters that gave them."""

    findings: Findings
    parameters: dict[str, Any]

    @cached_property
    def results(self) -> dict[str, Any]:
        """The contents of results.json."""
        found = self.findings
        provenance, notes = [found.scores.provenance], null_reasons(found)
        frame = results_frame("fusion", self.parameters, provenance, answer(found), notes)
        return frame | findings_document(found)

    def save(self, out: str | Path) -> None:
        """Write results.json and model.json into the folder ``out``."""
        model = model_document(self.findings.study.model)
        save_documents(check.text("out", out), {"model.json": model, "results.json": self.results})


def fusion_report(
    scores: Any = None,
    *,
    truth: Any = None,
    distance: Any = None,
    gallery_size: Any = None,
    margin: Any = 0.02,
    target_hit_rate: Any = 0.95,
    target_rank1: Any = 0.95,
    consensus: Any = False,
    encoding: Any = None,
    seed: Any = 0,
    max_cells: Any = None,
    max_bytes: Any = None,
) -> FusionReport:
    """Read the scores and evaluate them. The arguments are the notebook's parameters."""
    parameters: dict[str, Any] = {
        "scores": check.paths("scores", scores),
        "truth": check.optional_text("truth", truth),
        "distance": check.texts("distance", distance),
        "gallery_size": check.optional_whole_number("gallery_size", gallery_size),
        "margin": check.fraction("margin", margin),
        "target_hit_rate": check.fraction("target_hit_rate", target_hit_rate),
        "target_rank1": check.fraction("target_rank1", target_rank1),
        "consensus": check.flag("consensus", consensus),
        "encoding": check.optional_text("encoding", encoding),
        "seed": check.whole_number("seed", seed, minimum=0),
        "max_cells": check.optional_whole_number("max_cells", max_cells),
        "max_bytes": check.optional_whole_number("max_bytes", max_bytes),
    }
    with show_progress():
        score_set = _load(parameters)
        announce("Ranking and cross-validating")
        study = study_fusion(score_set, margin=parameters["margin"], seed=parameters["seed"])
        findings = _findings(score_set, study, parameters)
    announce("Writing the report")
    return FusionReport(findings, parameters)


def _load(parameters: dict[str, Any]) -> ScoreSet:
    reading = {key: parameters[key] for key in ("truth", "distance", "gallery_size", "encoding")}
    if not parameters["scores"]:
        if given := [name for name, value in reading.items() if value]:
            raise InputError(f"{given[0]} was given without any score file")
        announce("Simulating three matchers")
        return dependent_matchers(DEMO_RANK1, 600, 400, unmated=200, seed=parameters["seed"])
    announce("Reading the scores")
    limits = DEFAULT_LIMITS.overridden(parameters)
    return read_scores(parameters["scores"], limits=limits, **reading)


def _findings(scores: ScoreSet, study: FusionStudy, parameters: dict[str, Any]) -> Findings:
    seed, targets = parameters["seed"], (parameters["target_hit_rate"], parameters["target_rank1"])
    matchers = {name: Accuracy(name, found, seed) for name, found in study.matchers.items()}
    methods = {
        key: Accuracy(METHODS[key].label, found, seed) for key, found in study.methods.items()
    }
    skipped = {key: (METHODS[key].label, why) for key, why in study.skipped.items()}
    if parameters["consensus"] and study.verdict:
        announce("Running the consensus rules")
        consensus = evaluate_consensus(scores, study.folds, seed)
        labels = consensus.labels
        methods |= {key: Accuracy(labels[key], r, seed) for key, r in consensus.methods.items()}
        skipped |= {key: (labels[key], why) for key, why in consensus.skipped.items()}
    fused = None
    if study.verdict:
        methods["best_single"] = Accuracy("best single matcher", study.verdict.single, seed)
        fused = Accuracy("fusion", study.verdict.fused, seed)
    return Findings(scores, study, matchers, methods, skipped, fused, *targets)
