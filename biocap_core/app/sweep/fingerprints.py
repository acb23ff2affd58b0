"""What a sweep's run depends on, beyond the files that it is seen to read, as one hash."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from biocap_core.app.public_data import data_root
from biocap_core.app.reading.files import expand_wildcards, named_inputs, sha256
from biocap_core.app.reading.samples.folders import walk
from biocap_core.app.sweep.reads import state
from biocap_core.io.writing import KEPT

SWEEP_FILES = ("sweep.csv", "sweep.png", "sweep.html")


def is_output(out: Path, path: Path) -> bool:
    """Whether a sweep into the folder ``out`` writes ``path``, or inside it."""
    out, path = out.resolve(), path.resolve()
    if out not in path.parents:
        return False
    first = path.relative_to(out).parts[0]
    return first in ("runs", *SWEEP_FILES) or first.startswith((".biocap", f"sweep{KEPT}"))


def digest(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


class Fingerprints:
    """Hashes of a notebook, of biocap's code, and of the files that parameters name.

    Those files count even if a compiled library reads them, which `reads.watch` cannot see.
    """

    def __init__(self, notebook: NotebookNode, out: Path) -> None:
        self._is_output = partial(is_output, out)
        self.state = cache(partial(state, is_output=self._is_output))
        package = Path(__file__).parents[2]
        code = sorted([*package.rglob("*.py"), *package.rglob("templates/*.*")])
        self._shared = [
            [cell.source for cell in notebook.cells],
            [sha256(path) for path in code],
            str(data_root()),
        ]

    def of(self, parameters: Mapping[str, Any]) -> str:
        """The fingerprint of a run with these parameters."""
        values = [value for name, value in parameters.items() if name != "out"]
        values = [list(v.values()) if isinstance(v, dict) else v for v in values]
        items = [item for v in values for item in (v if isinstance(v, list) else [v])]
        texts = [item for item in items if isinstance(item, str) and item]
        paths = [
            p for t in texts for name in expand_wildcards(t) for p in named_inputs(name).values()
        ]
        # The same relative path is another file in another working folder.
        return digest([self._shared, os.getcwd(), parameters, list(map(self._contents, paths))])

    def _contents(self, path: Path) -> Any:
        if not os.path.isdir(path):
            return self.state(path.absolute())
        files = (path.absolute() / name for name in walk(path))
        return [
            (str(file), self.state(file))
            for file in files
            if file.is_file() and not self._is_output(file)
        ]
