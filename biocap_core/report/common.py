"""What the two reports share: the frame of results.json, and saving it."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from biocap_core.data import Provenance
from biocap_core.io.outputs import JSON_MARK, check_replaceable, json_text, write_atomically

RESULTS_FORMAT_VERSION = 1
SIMULATED_NOTICE = "This is a demonstration on simulated data."


def results_frame(
    report: str,
    parameters: Mapping[str, Any],
    provenances: Sequence[Provenance],
    answer: Sequence[str],
    notes: Sequence[str],
) -> dict[str, Any]:
    """The keys that every results.json starts with.

    ``answer`` is the report's opening sentences, which the command line prints. ``notes`` gives
    the reason for each null, and follows the readers' own notes.
    """
    packages = ("biocap", "numpy", "scipy", "scikit-learn")
    return {
        "format_version": RESULTS_FORMAT_VERSION,
        "report": report,
        "answer": list(answer),
        "simulated": any(source.simulated for source in provenances),
        "seed": parameters["seed"],
        "parameters": dict(parameters),
        "versions": {"python": python_version(), **{name: version(name) for name in packages}},
        "inputs": {
            path: digest for source in provenances for path, digest in source.inputs.items()
        },
        "notes": [*(note for source in provenances for note in source.notes), *notes],
        "left_out": [
            {"what": what, "why": why} for source in provenances for what, why in source.left_out
        ],
    }


def save_documents(out: str | Path, documents: Mapping[str, Mapping[str, Any]]) -> None:
    """Write each document as JSON, by file name, into the folder ``out``."""
    files = {Path(out, name): json_text(document) for name, document in documents.items()}
    for path in files:
        check_replaceable(path, JSON_MARK)
    write_atomically(files)


def announce(stage: str) -> None:
    """Say what the run is doing now. The command line passes it on."""
    print(f"{stage}...", flush=True)


def percent(rate: float | None) -> str:
    """A fraction as a percentage, which rounding never turns into a false 0% or 100%."""
    if rate is None:
        return "n/a"
    digits = next(
        n for n in range(1, 17) if rate in (0, 1) or 0 < round(100 * rate, n) < 100 or n == 16
    )
    return f"{rate:.{digits}%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``1 probe``, ``2,000 probes``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
