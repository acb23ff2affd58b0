"""model.json: a `FusionModel` as plain, versioned JSON."""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from biocap_core.errors import InputError
from biocap_core.fusion.model import FusionModel
from biocap_core.fusion.rules import RULES, Learned, Rule, SingleMatcher

MODEL_FORMAT_VERSION = 1


def rule_parameters(rule: Rule, names: list[str]) -> dict[str, Any]:
    """A rule's fields, with each list of weights keyed by the matchers' ``names``."""

    def by_name(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: by_name(item) for key, item in value.items()}
        return dict(zip(names, value, strict=True)) if isinstance(value, tuple) else value

    return by_name({key: value for key, value in asdict(rule).items() if key != "matchers"})


def model_document(model: FusionModel) -> dict[str, Any]:
    """The contents of model.json."""
    return {
        "format_version": MODEL_FORMAT_VERSION,
        "method": model.method,
        "matchers": model.matchers,
        "unused": list(model.unused),
        "rule": model.rule.kind,
        "parameters": rule_parameters(model.rule, list(model.matchers)),
    }


def load_model(path: str | os.PathLike[str]) -> FusionModel:
    """Read the model.json that `biocap fuse` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
        version = document["format_version"]
        if version == MODEL_FORMAT_VERSION:
            return _model(document)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a model.json from `biocap fuse`: {cause}") from None
    raise InputError(
        f"{path}: has format version {version!r}, and this biocap reads up to "
        f"{MODEL_FORMAT_VERSION}; upgrade biocap"
    )


def _model(document: dict[str, Any]) -> FusionModel:
    if document["rule"] not in RULES:
        raise ValueError(f"no rule is called {document['rule']!r}")
    rule_type, matchers = RULES[document["rule"]], dict(document["matchers"])
    if not matchers or (rule_type is SingleMatcher and len(matchers) > 1):
        raise ValueError(f"its rule cannot take {len(matchers)} matchers")

    def in_order(weights: dict[str, Any]) -> tuple[float, ...]:
        return tuple(_non_negative(weights[name]) for name in matchers)

    parameters = dict(document["parameters"])
    if rule_type is Learned:
        if unknown := set(parameters["weights"]) - set(Learned.features):
            raise ValueError(f"no feature is called {min(unknown)!r}")
        parameters["weights"] = {key: in_order(w) for key, w in parameters["weights"].items()}
    elif "weights" in parameters:
        parameters["weights"] = in_order(parameters["weights"])
    elif "constant" in parameters:
        parameters["constant"] = _non_negative(parameters["constant"])
    rule = rule_type(tuple(range(len(matchers))), **parameters)
    return FusionModel(document["method"], rule, matchers, tuple(document["unused"]))


def _non_negative(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{value!r} is not a finite number of at least 0")
    return float(value)
