"""Run a report notebook into a folder, leaving earlier results whole unless it succeeds."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from papermill.translators import PythonTranslator

from biocap_core.io.outputs import (
    GENERATOR,
    HTML_MARK,
    JSON_MARK,
    check_replaceable,
    write_atomically,
)
from biocap_core.run.execute import execute
from biocap_core.run.page import report_html

REPORTS = ("capacity_report", "fusion_report")
_MARKS = {
    "report.html": HTML_MARK,
    "report.ipynb": JSON_MARK,
    "results.json": JSON_MARK,
}


def report_notebook(name: str) -> Path:
    """The notebook of one of `REPORTS`: the wheel's copy, or the checkout's own."""
    packaged = Path(__file__).with_name("notebooks") / f"{name}.ipynb"
    return (
        packaged if packaged.exists() else Path(__file__).parents[2] / "notebooks" / packaged.name
    )


def run_report(
    notebook: Path, parameters: Mapping[str, Any], out: Path, *, echo: bool = False
) -> dict[str, Any]:
    """Write report.html, report.ipynb and the notebook's JSON files into ``out``.

    Returns the contents of results.json.
    """
    for name, mark in _MARKS.items():
        check_replaceable(out / name, mark)
    with TemporaryDirectory(prefix="biocap-") as scratch:
        executed_path, staging = Path(scratch, "report.ipynb"), Path(scratch, "out")
        execute(notebook, executed_path, {**parameters, "out": str(staging)}, echo=echo)
        executed = nbformat.read(executed_path, as_version=4)
        files: dict[Path, str | bytes] = {out / p.name: p.read_bytes() for p in staging.iterdir()}
    for path in files:
        check_replaceable(path, JSON_MARK)

    # Someone who runs the saved notebook again should find the folder that they asked for.
    staged, asked = (PythonTranslator.translate(str(folder)) for folder in (staging, out))
    for cell in executed.cells:
        cell.source = cell.source.replace(staged, asked)
    executed.metadata.papermill.parameters["out"] = str(out)
    executed.metadata["generator"] = GENERATOR
    files[out / "report.ipynb"] = nbformat.writes(executed)
    files[out / "report.html"] = report_html(executed)
    write_atomically(files)
    return json.loads(files[out / "results.json"])
