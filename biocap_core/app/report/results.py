"""results.json. book/results.md describes each key."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.protocol.sentence import samples_sentence
from biocap_core.app.study.comparisons import Comparison
from biocap_core.app.study.dataset import EncodedDataset
from biocap_core.app.study.failures import Failures
from biocap_core.app.study.panel import Panel, Study
from biocap_core.app.study.row import Row, in_own_units
from biocap_core.capacity.published import Capacity
from biocap_core.data import Kind
from biocap_core.evaluation.accuracy import Outlook
from biocap_core.evaluation.forecast.curve import Forecast
from biocap_core.evaluation.groups import GroupSearches, GroupTrials
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.operating_point import OperatingPoint
from biocap_core.evaluation.verification import Verification
from biocap_core.fusion.decision import Judgement
from biocap_core.planning.enrolment import Enrolment
from biocap_core.planning.large_gallery import LargeGallery, MatcherSet
from biocap_core.planning.template_size import TemplateSizes

RESULTS_FORMAT_VERSION = 1
MAX_FAILURES_LISTED = 10
# Curves are stored whole up to this many points, and thinned beyond.
_FULL_CURVE_POINTS = 1000
_FORECAST_KEYS = (
    *("forecast", "largest_gallery", "forecast_basis", "backtest"),
    *("open_set_forecast", "open_set_largest_gallery", "asked_galleries"),
)
Keys = dict[str, Any]


def results_of(
    study: Study, parameters: Mapping[str, Any], answer: Sequence[str], notes: Sequence[str]
) -> Keys:
    """All of it."""
    sources, packages = study.provenances, ("biocap", "numpy", "scipy", "scikit-learn")
    left_out = dict.fromkeys(item for source in sources for item in source.left_out)
    return {
        "format_version": RESULTS_FORMAT_VERSION,
        "report": study.kind,
        "answer": answer,
        "simulated": any(source.simulated for source in sources),
        "seed": parameters["seed"],
        "parameters": dict(parameters),
        "versions": {"python": python_version(), **{name: version(name) for name in packages}},
        "inputs": {path: digest for source in sources for path, digest in source.inputs.items()},
        "read_as": list(map(asdict, study.protocols)),
        "notes": notes,
        "left_out": [{"what": what, "why": why} for what, why in left_out],
        **(_of_samples(study) if study.kind == "capacity" else _of_scores(study.panels[0])),
    }


def _estimate(key: str, rate: Estimate | None, interval_key: str = "") -> Keys:
    return {key: rate and rate.value, interval_key or f"{key}_interval": rate and rate.interval}


def _of_panel(panel: Panel) -> Keys:
    """The keys that every panel has."""
    return {
        "compared": panel.compared,
        "recommended": panel.recommended.label,
        "matchers": {name: _matcher(row, panel) for name, row in panel.matchers.items()},
        "comparisons": list(map(_comparison, panel.comparisons)),
        "failures": _failures(panel.failures[panel.recommended]),
        "group_gaps": [
            {"rate": gap.rate, "higher": gap.higher, "lower": gap.lower, "real": gap.is_real}
            | _estimate("difference", gap.difference, "interval")
            for gap in panel.group_gaps
        ],
    }


def _of_scores(panel: Panel) -> Keys:
    methods = {key: _method(row, panel) for key, row in panel.methods.items()}
    for key, (label, _) in panel.skipped.items():
        methods[key] = {"label": label, **_rates(None, panel), "weights": None}
    return {
        "probes": panel.probes,
        "mated_probes": panel.mated_probes,
        "gallery": panel.recommended.gallery,
        "verdict": panel.judgement and _verdict(panel, panel.judgement),
        **_of_panel(panel),
        "methods": methods,
        "subsets": _subsets(panel),
        "large_gallery": [_large_gallery(plan, panel) for plan in panel.large_galleries],
    }


def _large_gallery(plan: LargeGallery, panel: Panel) -> Keys:
    nothing = dict.fromkeys(field.name for field in fields(MatcherSet))
    shared = "gallery", "fpir", "fmr", "target_fnir", "verdict", "people_needed"
    return {
        **{key: getattr(plan, key) for key in shared},
        "beyond_reach": panel.is_beyond_reach(plan),
        **(asdict(plan.chosen) if plan.chosen else nothing),
        "sets": list(map(asdict, plan.sets)),
    }


def _rates(row: Row | None, panel: Panel) -> Keys:
    """What a matcher and a method both have; all null for one that was not run."""
    searched = row if row and row.outcome else None
    return {
        **_estimate("rank1", searched.rank1 if searched else None),
        "mean_rank": searched and searched.ranks.mean_rank,
        "cmc": searched and _cmc(searched.ranks.cmc()),
        "list_length": searched and asdict(searched.list_length),
        "open_set": searched and _open_set(searched),
        "operating_point": searched and _operating_point(searched.operating_point, searched),
        "verification": row and _verification(row.verification, row.kind, panel, row),
        **(_groups(row, panel) if row else {}),
    }


def _matcher(row: Row, panel: Panel) -> Keys:
    found = row.retrieval
    keys = _rates(row, panel) | _forecasts(row, panel)
    keys |= {"kind": row.kind, "depth": row.depth, "failed_comparisons": row.failed_comparisons}
    keys["retrieval"] = found and {"map": found.map, "minp": found.minp, "cmc": _cmc(found.cmc)}
    if panel.datasets and row.searches:
        keys |= _estimate("rank1_by_person", row.each_person_once.rank1)
        keys |= {"gallery": row.gallery, "probes": len(row.searches.probes)}
        keys["among_everybody"] = row.among_everybody and _outlook(row.among_everybody, row.kind)
    return keys


def _method(row: Row, panel: Panel) -> Keys:
    keys = {"label": row.label, **_rates(row, panel), **row.fitted}
    if not panel.has_searches:
        keys["depth"] = None
    is_forecast = row in panel.forecast_rows or not panel.has_searches
    return keys | _forecasts(row, panel) if is_forecast else keys


def _cmc(rates: np.ndarray) -> Keys:
    ranks = np.arange(1, len(rates) + 1)
    if len(rates) > _FULL_CURVE_POINTS:
        beyond = np.geomspace(_FULL_CURVE_POINTS, len(rates), 50).round().astype(int)
        ranks = np.union1d(ranks[:_FULL_CURVE_POINTS], beyond)
    return {"ranks": ranks.tolist(), "rates": rates[ranks - 1].tolist()}


def _open_set(row: Row) -> Keys | None:
    curve = row.open_set
    if curve is None:
        return None
    kept = np.arange(len(curve.thresholds))
    if len(kept) > _FULL_CURVE_POINTS:
        # The high thresholds, where false alarms are rare, are the ones that matter.
        kept = np.unique(
            len(kept) - np.geomspace(1, len(kept), _FULL_CURVE_POINTS).round().astype(int)
        )
    return {
        "thresholds": in_own_units(curve.thresholds[kept], row.kind).tolist(),
        "fpir": curve.fpir[kept].tolist(),
        "fnir": curve.fnir[kept].tolist(),
    }


def _operating_point(point: OperatingPoint | None, row: Row) -> Keys:
    return {
        "fpir": row.fpir,
        **_estimate("fnir", point.fnir if point else None),
        "threshold": in_own_units(point and point.threshold, row.kind),
        "gallery": row.gallery,
        "non_mated": point and point.non_mated,
        "mates_removed": point and point.mates_removed,
    }


def _verification(
    rates: Verification | None, kind: Kind, panel: Panel, whole: Row | None = None
) -> Keys | None:
    """Of a group, or of the ``whole`` row."""
    if rates is None:
        return None
    costs, folds = whole and whole.costs, whole and whole.fold_accuracy
    return {
        **_estimate("eer", rates.eer),
        "eer_threshold": in_own_units(rates.eer_threshold, kind),
        "fnmr_at_fmr": [
            {"fmr": point.fmr, **_estimate("fnmr", point.fnmr, "interval")}
            | {"threshold": in_own_units(point.threshold, kind)}
            for point in rates.fnmr_at_fmr
        ],
        "auc": rates.auc,
        "min_dcf": rates.min_dcf(panel.options.p_target),
        "min_cllr": rates.min_cllr,
        "cllr": costs and costs.cllr,
        "actual_dcf": costs and costs.actual_dcf,
        "fold_accuracy": folds and folds.mean,
        "fold_accuracy_standard_error": folds and folds.standard_error,
        "det": {
            "thresholds": in_own_units(rates.det.thresholds, kind).tolist(),
            "fmr": rates.det.fmr.tolist(),
            "fnmr": rates.det.fnmr.tolist(),
        },
        "mated": rates.mated,
        "non_mated": rates.non_mated,
        "failure_rate": rates.failure_rate,
    }


def _groups(row: Row, panel: Panel) -> Keys:
    groups = {}
    for name in dict.fromkeys([*row.groups, *row.pairwise.groups]):
        searches = row.groups.get(name, GroupSearches(0, 0, None))
        trials = row.pairwise.groups.get(name, GroupTrials(None))
        groups[name] = {
            "probes": row.outcome and searches.probes,
            "people": row.outcome and searches.people,
            "verification": _verification(trials.verification, row.kind, panel),
            "operating_point": row.outcome and _operating_point(searches.operating_point, row),
        }
        for group, keys in ((searches, "rank1 fpir fnir"), (trials, "fmr fnmr fmr_within")):
            for key in keys.split():
                groups[name] |= _estimate(key, getattr(group, key))
    return {"groups": groups} if groups else {}


def _forecasts(row: Row, panel: Panel) -> Keys:
    keys = dict[str, Any].fromkeys(_FORECAST_KEYS)
    if row.outcome is None or not row.forecast.points or row.forecast.pilot is None:
        return keys
    forecast, pilot, target = row.forecast, row.forecast.pilot, panel.options.target_rank1
    asked = [row.outlook(gallery) for gallery in sorted(set(panel.options.forecast_gallery))]
    keys["forecast"] = list(map(asdict, forecast.points))
    keys["largest_gallery"] = _largest(forecast, target)
    keys["asked_galleries"] = [_outlook(outlook, row.kind) for outlook in asked]
    keys["forecast_basis"] = {
        "uses": "scores" if pilot.uses_scores else "ranks",
        "people": pilot.people,
        "reach": pilot.reach,
        "heavy_tail": forecast.heavy_tail,
        "beyond_reach": [
            {"gallery": outlook.gallery, "people_needed": outlook.people_needed}
            for outlook in asked
            if outlook.people_needed
        ],
    }
    check, open_set = row.backtest, row.open_set_forecast
    if check:
        figures = {key.lower().replace(" ", "_"): value for key, value in check.summary().items()}
        tenths = zip(check.forecasts.tolist(), check.low.tolist(), check.high.tolist(), strict=True)
        keys["backtest"] = figures | {"tenths": [{"rank1": r, "band": band} for r, *band in tenths]}
    if open_set:
        keys["open_set_forecast"] = [
            {
                "gallery": point.gallery,
                "fpir": open_set.fpir,
                "threshold": in_own_units(open_set.thresholds[point.gallery], row.kind),
                **_estimate("fnir", point.missed, "band"),
                "extrapolated": point.extrapolated,
            }
            for point in open_set.found.points
        ]
        keys["open_set_largest_gallery"] = _largest(open_set.found, target)
    return keys


def _largest(forecast: Forecast, target: float) -> Keys:
    return {
        "target": target,
        "gallery": forecast.largest_gallery(target),
        "band": [forecast.largest_gallery(target, end) for end in (0, 1)],
        "at_least": forecast.points[-1].rank1 >= target,
    }


def _outlook(outlook: Outlook, kind: Kind) -> Keys:
    return {
        "gallery": outlook.gallery,
        **_estimate("rank1", outlook.rank1.estimate if outlook.rank1 else None, "band"),
        "list_length": outlook.list_length and asdict(outlook.list_length),
        "threshold": in_own_units(outlook.threshold, kind),
        **_estimate("fnir", outlook.found.missed if outlook.found else None, "fnir_band"),
        "people_needed": outlook.people_needed,
        "people_needed_for_threshold": outlook.people_needed_for_threshold,
    }


def _comparison(comparison: Comparison) -> Keys:
    return {
        "a": comparison.a,
        "b": comparison.b,
        "rate": comparison.rate,
        **_estimate("difference", comparison.difference, "interval"),
        "values": comparison.values,
        "gallery": comparison.gallery,
        "better": comparison.better,
        "people_needed": comparison.people_needed,
    }


def _failures(failures: Failures) -> Keys:
    def worst(rows: pd.DataFrame) -> list[Keys]:
        rows = rows[:MAX_FAILURES_LISTED]
        return rows.astype(object).where(rows.notna(), None).to_dict("records")

    return {key: worst(getattr(failures, key)) for key in ("hardest", "confused", "people")}


def _gains(gains: Mapping[str, Estimate]) -> Keys:
    return {name: _estimate("gain", gain) for name, gain in gains.items()}


def _judgement(judgement: Judgement) -> Keys:
    return {
        "decision": judgement.decision,
        "fusion_method": judgement.method,
        "best_matcher": judgement.best_matcher,
        **_estimate("gain", judgement.gain),
        "margin": judgement.margin,
        "gains": _gains(judgement.gains),
    }


def _verdict(panel: Panel, asked: Judgement) -> Keys:
    assert panel.model
    on_rank1, rates = panel.study and panel.study.verdict, _rates(panel.recommended, panel)
    shared = "rank1", "rank1_interval", "list_length", "operating_point", "verification"
    return {
        "on": asked.criterion,
        "method": panel.model.method,
        **_judgement(asked),
        **{key: rates[key] for key in shared},
        "fusion_rank1": on_rank1 and panel.methods[asked.method].ranks.rank1,
        "best_matcher_rank1": on_rank1 and panel.matchers[asked.best_matcher].ranks.rank1,
        "nested": on_rank1
        and {"rank1": on_rank1.nested.rank1, "gains": _gains(on_rank1.nested_gains)},
        "contributions": on_rank1 and _gains(on_rank1.contributions),
        "by": {
            criterion: _judgement(judgement)
            | {
                "fusion_rate": judgement.fused,
                "best_matcher_rate": judgement.single,
                "standardised": judgement.best_matcher in judgement.standardised,
            }
            for criterion, judgement in panel.judgements.items()
        },
        **_forecasts(panel.recommended, panel),
    }


def _subsets(panel: Panel) -> Keys | None:
    subsets, smallest = panel.subsets, panel.smallest
    if subsets is None or panel.judgement is None:
        return None
    tried: list[Keys] = []
    for subset, rates in subsets.rates.items():
        tried.append({"matchers": panel.names_in(subset)})
        for criterion in panel.judgements:
            tried[-1] |= _estimate(criterion, rates.get(criterion))
    return {
        "on": panel.criterion,
        "method": panel.judgement.method,
        "greedy": subsets.is_greedy,
        "tried": tried,
        "best": panel.names_in(subsets.best),
        "smallest": panel.names_in(subsets.smallest),
        "tied": list(map(panel.names_in, subsets.tied)),
        **_estimate("loss", subsets.loss),
        "nested_rank1": panel.smallest_nested_rank1,
        "of_smallest": smallest
        and _method(smallest, panel) | {"failures": _failures(panel.failures[smallest])},
    }


def _of_samples(study: Study) -> Keys:
    datasets = []
    for panel in study.panels:
        encoders = {data.encoding.encoder.name: _dataset(data) for data in panel.datasets}
        datasets.append(
            {
                "name": panel.name,
                **next(iter(encoders.values())),
                **_of_panel(panel),
                "each_person_once": panel.recommended.is_uneven,
                "choice": panel.choice and asdict(panel.choice),
                **_forecasts(panel.recommended.headline, panel),
                **_enrolment(panel.plans.enrolment if panel.plans else None),
                **_template_sizes(panel.plans.sizes if panel.plans else None, study),
                "encoders": encoders if panel.datasets[0].encoding.image_shape else {},
            }
        )
    pairs = []
    for pair in study.pairs:
        rank1, nats = pair.rank1, pair.information
        pairs.append(
            {
                "datasets": (rank1.a, rank1.b),
                "matchers": pair.matchers,
                "gallery": rank1.gallery,
                "shared_identities": pair.shared,
                "paired": pair.shared > 0,
                "rank1": rank1.values,
                **_estimate("rank1_difference", rank1.difference),
                "real": rank1.better is not None,
                "better": rank1.better,
                **{key: nats and getattr(nats, key) for key in ("identities", "samples", "nats")},
                **_estimate("difference", nats.difference if nats else None, "interval"),
                "more_nats": nats and nats.better,
            }
        )
    comparisons = list(map(_comparison, study.comparisons))
    return {"comparison": pairs or None, "comparisons": comparisons, "datasets": datasets}


def _enrolment(plan: Enrolment | None) -> Keys:
    if plan is None:
        return dict.fromkeys(("enrolment", "enrolment_basis"))
    points = [
        {"samples": point.samples, "predicted": point.predicted}
        | _estimate("rank1", point.rank1)
        | _estimate("fnir", point.fnir)
        for point in plan.points
    ]
    basis = "matcher", "pool", "gallery", "people", "probes", "enough", "verdict"
    return {"enrolment": points, "enrolment_basis": {key: getattr(plan, key) for key in basis}}


def _template_sizes(found: TemplateSizes | None, study: Study) -> Keys:
    if found is None:
        return dict.fromkeys(("template_size", "template_size_basis"))
    files = {codec: name for name, codec in study.codecs.items()}
    saved = {size: files[codec] for size, codec in found.codecs.items()}
    sizes = [
        {"bytes": size.n_bytes, "full": size is found.full}
        | _estimate("rank1", size.rank1)
        | _estimate("fnir", size.fnir)
        | _estimate("rank1_loss", size.rank1_loss)
        | {"codec": None if size is found.full else saved.get(size.n_bytes)}
        for size in (*found.sizes, found.full)
    ]
    basis = {key: getattr(found, key) for key in ("matcher", "fitted_people", "gallery", "probes")}
    basis |= {"smallest": found.smallest and found.smallest.n_bytes, "settled": found.is_settled}
    return {"template_size": sizes, "template_size_basis": basis}


def _dataset(dataset: EncodedDataset) -> Keys:
    held_out, accuracy, ica = dataset.held_out, dataset.accuracy, dataset.ica
    return {
        "compared": samples_sentence(dataset.screened.everyone),
        "identities": dataset.samples.identities,
        "samples": len(dataset.samples.labels),
        "features": dataset.samples.features.shape[1],
        "image_shape": dataset.encoding.image_shape,
        "duplicates": dataset.screened.duplicates,
        "outliers": dataset.screened.outliers,
        "held_out": {
            **_estimate("nats", held_out.nats if held_out else None, "interval"),
            **_estimate("bits", held_out.bits if held_out else None),
            **_estimate("lower_bound", held_out.lower_bound if held_out else None),
            "lower_bound_cap": held_out and held_out.cap,
            **_estimate("rank1", accuracy.rank1 if accuracy else None),
            "gallery": accuracy and accuracy.ranks.gallery_size,
        },
        "components": len(dataset.channel.eigenvalues),
        "pca": _capacity(dataset.pca),
        "ica": {
            **_capacity(ica),
            "components": ica and dataset.ica_components,
            "alpha": ica.alpha if ica and math.isfinite(ica.alpha) else None,
            "noise_variance": ica and ica.noise_variance,
            "converged": ica and ica.converged,
        },
    }


def _capacity(capacity: Capacity | None) -> Keys:
    lists = "components", "rates", "information"
    return {
        "nats_per_component": capacity and capacity.nats_per_component,
        "shuffled": capacity and capacity.shuffled,
        "crossing": capacity and capacity.curve.crossing,
        "shuffled_crossing": capacity and capacity.shuffled_curve.crossing,
        "curve": capacity and {key: getattr(capacity.curve, key).tolist() for key in lists},
    }
