"""Recognition capacity and rank fusion for biometric identification.

The names in ``__all__`` keep working in every later release. They load on first use, so that the
command line starts without NumPy.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "errors",
    "SampleSet": "data",
    "ScoreSet": "data",
    "read_samples": "io.samples",
    "read_scores": "io.scores",
    "gaussian_information_rate": "capacity.gaussian",
    "bessel_k_information_rate": "capacity.bessel",
    "cmc": "evaluation.cmc",
    "linear_weights": "fusion.linear",
    "weighted_mean_rank": "fusion.linear",
    "FusionModel": "fusion.model",
    "load_model": "io.models",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
