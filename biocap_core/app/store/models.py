"""model.json: a `FusionModel` as plain, versioned JSON. The structs here are its schema."""

import json
import math
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from biocap_core.app.options.inputs import SCALINGS
from biocap_core.app.options.values import MATCHERS, choice, rate, roles
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.study.model import FusionModel
from biocap_core.data import Kind
from biocap_core.errors import InputError
from biocap_core.fusion.fallback import Fallback
from biocap_core.fusion.methods import METHODS, LikelihoodRatio
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.score_range import ScoreRange
from biocap_core.fusion.threshold import Threshold

MODEL_FORMAT_VERSION = 1


class _StoredFallback(msgspec.Struct):
    matchers: list[str]
    parameters: dict[str, Any]
    operating_point: Threshold | None


class _StoredModel(msgspec.Struct, kw_only=True):
    """The fields of a `FusionModel`. Those with a default are missing from some earlier files."""

    format_version: int
    method: str
    matchers: Annotated[dict[str, Kind], msgspec.Meta(min_length=1)]
    unused: tuple[str, ...]
    depths: dict[str, int] = {}
    ranges: dict[str, ScoreRange] = {}
    failed: tuple[str, ...] = ()
    recipes: dict[str, Recipe] = {}
    operating_point: Threshold | None = None
    rule: str
    parameters: dict[str, Any]
    reading: Reading = Reading()
    learned_failures: tuple[str, ...] = ()
    fallbacks: tuple[_StoredFallback, ...] = ()
    calibration: dict[str, Any] | None = None


def model_document(model: FusionModel, folder: Path) -> dict[str, Any]:
    """The contents of a model.json that is to lie in ``folder``."""
    names, fallbacks = list(model.matchers), []
    for fallback in model.fallbacks:
        used = [names[j] for j in fallback.rule.matchers]
        fallbacks.append(
            _StoredFallback(used, fallback.rule.parameters(used), fallback.operating_point)
        )
    recipes = {
        name: replace(recipe, encoder=_seen_from(folder, Path(recipe.encoder)))
        for name, recipe in model.recipes.items()
        if recipe.sha256
    }
    stored: dict[str, Any] = vars(model) | {
        "format_version": MODEL_FORMAT_VERSION,
        "rule": model.rule.formula(),
        "parameters": model.rule.parameters(names),
        "recipes": model.recipes | recipes,
        "fallbacks": fallbacks,
        "calibration": model.calibration and model.calibration.parameters(names),
    }
    return msgspec.to_builtins(_StoredModel(**stored), enc_hook=lambda array: array.tolist())


def load_model(path: str | os.PathLike[str]) -> FusionModel:
    """Read the model.json that `biocap fuse` or `biocap evaluate` wrote.

    Parameters
    ----------
    path
        The file, from this release or an earlier one.

    Returns
    -------
    FusionModel
        Ready to `~FusionModel.rank` new probes.

    Examples
    --------
    >>> import numpy as np
    >>> from biocap_core import fusion_report
    >>> face = np.random.default_rng(0).normal(size=(20, 20)) + 3 * np.eye(20)  # simulated
    >>> fusion_report({"face": face}).save("results")
    >>> load_model("results/model.json").matchers
    {'face': 'scores'}
    """
    try:
        document = json.loads(Path(path).read_bytes(), parse_float=_finite, parse_constant=_finite)
        version = document["format_version"]
        if version == MODEL_FORMAT_VERSION:
            stored = msgspec.convert(document, _StoredModel, dec_hook=_array)
            return _model(stored, Path(path).absolute().parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a model.json from `biocap fuse`: {cause}") from None
    raise InputError(
        f"{path}: has format version {version!r}, and this biocap reads up to "
        f"{MODEL_FORMAT_VERSION}; upgrade biocap"
    )


def _model(stored: _StoredModel, folder: Path) -> FusionModel:
    rules: list[type[Rule]] = [SingleMatcher, *METHODS.values()]
    fitting = {rule.method: rule for rule in rules if rule.formula() == stored.rule}
    if not fitting:
        raise ValueError(f"no rule is called {stored.rule!r}")
    rule_type, names = fitting.get(stored.method, next(iter(fitting.values()))), [*stored.matchers]
    if rule_type is SingleMatcher and len(names) > 1:
        raise ValueError(f"its rule cannot take {len(names)} matchers")
    missing = [name for name in names if name not in stored.recipes]
    if stored.recipes and missing:
        raise KeyError(f"the recipe of {missing[0]}")
    restored: dict[str, Any] = {
        "rule": _rule(rule_type, names, names, stored.parameters),
        "recipes": {name: _recipe(recipe, folder) for name, recipe in stored.recipes.items()},
        "operating_point": _threshold(stored.operating_point),
        "reading": replace(stored.reading, column=tuple(roles("column", stored.reading.column))),
        "fallbacks": tuple(
            Fallback(
                _rule(rule_type, names, fallback.matchers, fallback.parameters),
                _threshold(fallback.operating_point),
            )
            for fallback in stored.fallbacks
        ),
        "calibration": None
        if stored.calibration is None
        else _rule(LikelihoodRatio, names, names, stored.calibration),
    }
    as_stored = {field.name: getattr(stored, field.name) for field in fields(FusionModel)}
    return FusionModel(**as_stored | restored)


def _rule(rule_type: type[Rule], names: list[str], used: list[str], stored: dict[str, Any]) -> Rule:
    """The inverse of `Rule.parameters`, for a rule on the matchers ``used`` among ``names``."""

    def in_order(key: str, value: Any) -> Any:
        if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
            return {inner: in_order(inner, item) for inner, item in value.items()}
        value = [value[name] for name in used] if isinstance(value, dict) else value
        if key == "curves":
            for curve in filter(None, value):
                if not (np.ndim(curve) == len(curve) == 2 and (np.diff(curve) >= 0).all()):
                    raise ValueError("a curve must be two rising lists of one length")
        elif key not in rule_type.signed and np.min(np.asarray(value, float)) < 0:
            raise ValueError(f"its {key} must be at least 0")
        return value

    given = {key: in_order(key, value) for key, value in stored.items()}
    rule = rule_type(tuple(map(names.index, used)), **given)
    return msgspec.convert(vars(rule), rule_type)


def _threshold(point: Threshold | None) -> Threshold | None:
    if point is None:
        return None
    rate("its FPIR or FMR", point.fpir or point.fmr)
    return replace(point, by_gallery=tuple(sorted(point.by_gallery)))


def _recipe(recipe: Recipe, folder: Path) -> Recipe:
    choice("a recipe's matcher", recipe.matcher, MATCHERS)
    choice("a recipe's scaling", recipe.scaling or "0..1", SCALINGS)
    if recipe.plda:
        sizes = len(recipe.plda.mean), len(recipe.plda.correlations)
        if recipe.plda.axes.shape != sizes or sizes[0] != recipe.features:
            raise ValueError("the arrays of its PLDA do not fit together")
    elif recipe.matcher == "plda":
        raise KeyError("plda")
    if recipe.sha256:
        places = folder / recipe.encoder, folder / Path(recipe.encoder).name
        return replace(recipe, encoder=str(next(filter(Path.is_file, places), places[0])))
    if recipe.encoder == "iris" and recipe.wavelength is None:
        # Models that do not state it were fitted with 18 pixels on strips of 240 to 512.
        width = max(recipe.image_shape or ())
        return replace(recipe, wavelength=max(18 * width / min(max(width, 240), 512), 3))
    return recipe


def _seen_from(folder: Path, file: Path) -> str:
    """A relative path; or the file's name, if the way to it would spell out its absolute path."""
    folder, file = folder.resolve(), file.parent.resolve() / file.name
    shared = next((parent for parent in file.parents if folder.is_relative_to(parent)), None)
    if shared is None or shared == shared.parent:
        return file.name
    return Path(os.path.relpath(file, folder)).as_posix()


def _array(kind: type, values: Any) -> np.ndarray:
    return np.array(values, float)


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text} is not a finite number")
    return float(text)
