"""The report notebooks, and the copy of one that a run leaves beside its results."""

import ast
import copy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from biocap_core.app.options.commands import QUESTIONS
from biocap_core.app.reading.files import absolute_input
from biocap_core.app.report.content import Piece
from biocap_core.io.results_folder import GENERATOR
from biocap_core.matching.encoders import BUILT_IN


def report_notebook(name: str) -> Path:
    """The notebook of one of `QUESTIONS`: the wheel's copy, or the checkout's own."""
    packaged = Path(__file__).with_name(f"{name}.ipynb")
    return (
        packaged if packaged.exists() else Path(__file__).parents[3] / "notebooks" / packaged.name
    )


def notebook_with_outputs(name: str, title: str, pieces: Iterable[Piece]) -> NotebookNode:
    """A report's notebook with the outputs that running it gives, without running it again."""
    notebook = nbformat.read(report_notebook(name), as_version=4)
    notebook.cells[0].source = f"# {title}"
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), start=1):
        cell.execution_count = count
        if cell.source == "report.show()":
            outputs = (output for piece in pieces for output in piece.outputs)
            cell.outputs = [nbformat.v4.new_output("display_data", **output) for output in outputs]
    return notebook


def notebook_that_repeats(notebook: NotebookNode, values: Mapping[str, Any]) -> str:
    """The notebook's file, with ``values`` as its defaults, so that running it repeats the run.

    papermill keeps values in a cell of their own, which it drops when it is given any others. And
    Jupyter runs a notebook in its own folder, so paths are made absolute.
    """
    paths = {"out"}
    for question in QUESTIONS.values():
        options = question.options.declared()
        paths |= {question.inputs, *(name for name in options if options[name].is_path)}
    values = {name: _absolute(value) if name in paths else value for name, value in values.items()}
    encoders = values.get("encoder")
    if encoders:
        values["encoder"] = [
            name if name in BUILT_IN else absolute_input(name) for name in encoders
        ]
    saved = copy.deepcopy(notebook)
    dropped = {"injected-parameters", "notebook-only"}
    saved.cells = [cell for cell in saved.cells if not dropped & set(cell.metadata.get("tags", []))]
    for cell in saved.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = _with_defaults(cell.source, values)
    saved.metadata["generator"] = GENERATOR
    return nbformat.writes(saved)


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value] or None
    return absolute_input(value) if isinstance(value, str | Path) else value


def _with_defaults(source: str, values: Mapping[str, Any]) -> str:
    # Python counts a line's columns in bytes.
    lines = source.encode().splitlines(keepends=True)
    for statement in reversed(ast.parse(source).body):
        match statement:
            case ast.Assign([ast.Name(name)], old) | ast.AnnAssign(ast.Name(name), _, old):
                if name in values and old:
                    first, last = old.lineno - 1, (old.end_lineno or old.lineno) - 1
                    before, after = (
                        lines[first][: old.col_offset],
                        lines[last][old.end_col_offset :],
                    )
                    lines[first : last + 1] = [before + repr(values[name]).encode() + after]
    return b"".join(lines).decode()
