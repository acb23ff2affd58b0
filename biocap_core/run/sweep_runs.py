"""One run of a sweep: carrying it out, or finding it already done."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat

from biocap_core.errors import InputError
from biocap_core.io.outputs import (
    GENERATOR,
    JSON_MARK,
    check_replaceable,
    json_text,
    write_atomically,
)
from biocap_core.notebook import RECORD_TYPE
from biocap_core.run.execute import execute, parameter_names
from biocap_core.run.reports import run_report

Figures = dict[str, float | str | None]


@dataclass(frozen=True)
class Outcome:
    """The figures that a run recorded, or why it failed."""

    figures: Figures
    error: str | None = None


@dataclass(frozen=True)
class Run:
    """One point of the grid.

    Attributes
    ----------
    fingerprint
        A hash of all that the result depends on: parameters, input files, notebook and code.
    cwd, environment
        What the kernel needs of the caller, which a cluster's worker does not share.
    """

    notebook: Path
    parameters: Mapping[str, Any]
    folder: Path
    fingerprint: str
    cwd: Path
    environment: Mapping[str, str]

    @property
    def receipt(self) -> Path:
        """The file written last, whose presence shows that the run finished."""
        return self.folder / "run.json"

    def earlier_outcome(self) -> Outcome | None:
        """The outcome of an earlier run on the same inputs, if its files are all still there."""
        try:
            receipt = json.loads(self.receipt.read_bytes())
            whole = all((self.folder / name).exists() for name in receipt["files"])
            if whole and receipt["fingerprint"] == self.fingerprint:
                return Outcome(receipt["figures"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def perform(self) -> tuple[Path, Outcome]:
        """Execute the notebook, and return the run's folder and outcome. Call it in a worker."""
        try:
            os.chdir(self.cwd)
            os.environ.update(self.environment)
            check_replaceable(self.receipt, JSON_MARK)
            self.receipt.unlink(missing_ok=True)
            figures = _recorded(self._execute())
            receipt = {
                "parameters": self.parameters,
                "figures": figures,
                "files": sorted(path.name for path in self.folder.glob("[!.]*")),
                "fingerprint": self.fingerprint,
            }
            write_atomically({self.receipt: json_text(receipt)})
            return self.folder, Outcome(figures)
        except KeyboardInterrupt:  # From `execute`: Ctrl-C itself goes to the main thread.
            error = "the notebook stopped before its last cell"
        except (InputError, OSError) as cause:
            error = str(cause)
        except Exception as cause:
            error = f"{type(cause).__name__}: {cause}"
        return self.folder, Outcome({}, " ".join(error.split()))

    def _execute(self) -> nbformat.NotebookNode:
        if "out" in parameter_names(self.notebook):
            run_report(self.notebook, self.parameters, self.folder)
            return nbformat.read(self.folder / "report.ipynb", as_version=4)
        saved = self.folder / self.notebook.name
        check_replaceable(saved, JSON_MARK)
        with TemporaryDirectory(prefix="biocap-") as scratch:
            execute(self.notebook, Path(scratch, saved.name), self.parameters)
            executed = nbformat.read(Path(scratch, saved.name), as_version=4)
        executed.metadata["generator"] = GENERATOR
        write_atomically({saved: nbformat.writes(executed)})
        return executed


def _recorded(executed: nbformat.NotebookNode) -> Figures:
    outputs = (output for cell in executed.cells for output in cell.get("outputs", []))
    records = (output.get("data", {}).get(RECORD_TYPE, {}) for output in outputs)
    return {name: value for record in records for name, value in record.items()}
