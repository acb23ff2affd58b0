"""report.html: an executed report as one file that loads nothing and runs nothing."""

import copy
import logging
from html import escape
from importlib.resources import files

from nbconvert import HTMLExporter
from nbformat import NotebookNode

from biocap_core.io.outputs import HTML_MARK

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# Cells with these tags are for someone who has the notebook open.
_NOTEBOOK_ONLY = {"notebook-only", "remove-cell"}


def report_html(notebook: NotebookNode) -> str:
    """The prose, tables and figures of an executed notebook, without its code or progress."""
    page = copy.deepcopy(notebook)
    page.cells = [c for c in page.cells if not _NOTEBOOK_ONLY & set(c.metadata.get("tags", []))]
    for cell in page.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    exporter.log.setLevel(logging.ERROR)
    body, _ = exporter.from_notebook_node(page)
    title = page.cells[0].source.splitlines()[0].lstrip("# ")
    style = (files(__package__) / "report.css").read_text(encoding="utf-8")
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">{HTML_MARK}\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n"
        f"<body><main>{body}</main></body></html>\n"
    )
