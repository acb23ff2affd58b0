"""The recorded outputs of the real-data chapters, which let the book build without the data."""

import copy
import re

import nbformat
from nbformat import NotebookNode

NOTE_TAG = "recorded-note"
_NOTE = (
    "> **Recorded outputs.** The numbers and figures below were stored by an earlier run: this "
    "copy of the chapter was not executed with the data at hand. To compute them yourself, "
    "[get the data](../book/commands.md) and run the chapter again."
)


def data_needed(notebook: NotebookNode) -> set[str]:
    """The public data sets that a chapter opens without first asking if they are there."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    opened = set(re.findall(r"\bload_(orl|yaleb|lfw|bssr1|voxceleb)\(", code))
    return opened - set(re.findall(r'\bhas_public\("(\w+)"\)', code))


def without_note(notebook: NotebookNode) -> NotebookNode:
    """A copy that does not say that its outputs are recorded."""
    fresh = copy.deepcopy(notebook)
    fresh.cells = [cell for cell in fresh.cells if NOTE_TAG not in cell.metadata.get("tags", [])]
    return fresh


def as_record(source: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """``source`` with the outputs of ``executed``, the note, and nothing of this machine."""
    record = without_note(source)
    for cell, ran in zip(record.cells, without_note(executed).cells, strict=True):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
    note = nbformat.v4.new_markdown_cell(_NOTE, id=NOTE_TAG, metadata={"tags": [NOTE_TAG]})
    record.cells.insert(1, note)
    return record


def stale_outputs(source: NotebookNode, executed: NotebookNode) -> list[str]:
    """For each cell whose text differs between the record and a fresh run, both versions."""
    cells = zip(without_note(source).cells, without_note(executed).cells, strict=True)
    texts = ((_text(recorded), _text(fresh)) for recorded, fresh in cells)
    return [f"recorded: {old}\nfresh:    {new}" for old, new in texts if old != new]


def _text(cell: NotebookNode) -> str:
    """What a cell printed or displayed. Pictures differ with the fonts, and are not compared."""
    parts = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "image/png" not in data:
            parts.append(output.get("text") or data.get("text/markdown") or data.get("text/plain"))
    return "".join(filter(None, parts))
