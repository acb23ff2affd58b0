"""The files that a report leaves in its folder."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from biocap_core import parameters as check
from biocap_core.errors import InputError
from biocap_core.io.writing import check_writable, write_files

RESULTS_FILE, PAGE_FILE, PEOPLE_FILE = "results.json", "report.html", "people.html"
MODEL_FILE, NOTEBOOK_FILE, PROBE_FILE = "model.json", "report.ipynb", "probes.csv"
SMALLEST_MODEL_FILE = "model-smallest.json"
#: What each file gives as the program that wrote it.
GENERATOR = "biocap"
FIGURES, TABLES = "figures", "tables"


def codec_file(n_bytes: int, place: int | None = None) -> str:
    """The name of a codec's file. Of several inputs, ``place`` says whose it is, from 1."""
    return f"codec-{n_bytes}{f'-input-{place}' * bool(place)}.json"


def check_results_folder(
    out: str | os.PathLike[str], *, is_demo: bool, also: Iterable[str] = ()
) -> Path:
    """The folder ``out``, if a report can be saved there, and the files named in ``also``.

    Call it before the work. The demo may replace only the results of another demo.

    Parameters
    ----------
    out
        The folder, which need not exist yet.
    is_demo
        Whether the run has no input.
    also
        The names of other files that the run will write there.

    Returns
    -------
    Path

    Examples
    --------
    >>> check_results_folder("results/fusion", is_demo=False).name
    'fusion'
    """
    folder = Path(check.text("out", out)).expanduser()
    check_writable(folder, [RESULTS_FILE, PAGE_FILE, PEOPLE_FILE, *also])
    if is_demo and _holds_real_results(folder):
        raise InputError(
            f"{folder}: holds results on real data, and this run is the demo, as it was given no "
            "input; name the input, or choose another --out"
        )
    return folder


def write_results(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write a report's files, by name. Those of an earlier run that it lacks are removed."""
    # The byte-order mark makes Excel read names as UTF-8.
    encoded = {
        name: text.encode("utf-8-sig") if isinstance(text, str) and name.endswith(".csv") else text
        for name, text in files.items()
    }
    exports = [f"{FIGURES}/*.svg", f"{FIGURES}/*.pdf", f"{TABLES}/*.csv", f"{TABLES}/*.tex"]
    write_files(folder, encoded, [*exports, PROBE_FILE, SMALLEST_MODEL_FILE])


def _holds_real_results(folder: Path) -> bool:
    if not (folder / RESULTS_FILE).exists():
        return (folder / MODEL_FILE).exists()
    try:
        parameters = json.loads((folder / RESULTS_FILE).read_bytes())["parameters"]
        return bool(parameters.get("scores") or parameters.get("data"))
    except (ValueError, KeyError, TypeError, AttributeError):
        return True
