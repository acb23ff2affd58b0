"""What the public functions return: a report that can be shown and saved."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from biocap_core.app.options.commands import CAPACITY, EVALUATION, FUSION, Question
from biocap_core.app.report.exports import json_text
from biocap_core.io.results_folder import (
    MODEL_FILE,
    SMALLEST_MODEL_FILE,
    check_results_folder,
    write_results,
)

if TYPE_CHECKING:
    from biocap_core.app.report.content import Piece
    from biocap_core.app.study.dataset import EncodedDataset
    from biocap_core.app.study.model import FusionModel
    from biocap_core.app.study.panel import Panel, Study
    from biocap_core.data import Provenance


class Report:
    """What the reports share."""

    _question: ClassVar[Question]

    def __init__(self, study: Study, parameters: dict[str, Any]) -> None:
        # A refusal of bad input should not wait for this import.
        from biocap_core.app.report.document import Document

        self._study, self._document = study, Document(study, parameters)
        self.parameters = parameters
        self.results: dict[str, Any] = self._document.results
        self.title, self.below_answer = self._document.title, self._document.below_answer

    @property
    def answer(self) -> str:
        """The answer in words, with any warnings."""
        return "\n\n".join(self.results["answer"])

    @property
    def pieces(self) -> list[Piece]:
        """Everything below the title.

        :meta private:
        """
        return list(self._document.pieces())

    def show(self) -> None:
        """Display the whole report in a notebook."""
        from IPython.display import display  # Slow to import, and not needed by the command.

        for output in (output for piece in self.pieces for output in piece.outputs):
            display(output["data"], metadata=output["metadata"], raw=True)

    def files(self, folder: Path) -> dict[str, Any]:
        """The text or bytes of each file that is to be saved in ``folder``, by its name.

        :meta private:
        """
        from biocap_core.app.store.codecs import codec_document
        from biocap_core.app.store.models import model_document

        panel = self._study.panels[0]
        models = {MODEL_FILE: panel.model, SMALLEST_MODEL_FILE: panel.smallest_model}
        stored = {name: model_document(model, folder) for name, model in models.items() if model}
        stored |= {name: codec_document(codec) for name, codec in self._study.codecs.items()}
        return self._document.files() | {name: json_text(item) for name, item in stored.items()}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write results.json, report.html, people.html and any model or codec into ``folder``.

        Each figure goes into ``figures`` as SVG and PDF, and each table into ``tables`` as CSV and
        LaTeX.

        Earlier results are replaced whole or not at all, and never by those of the demo. One that
        has changed since biocap wrote it is kept beside the new one.
        """
        is_demo = not self.parameters[self._question.inputs]
        also = self._question.files(self.parameters)
        folder = check_results_folder(folder, is_demo=is_demo, also=also)
        write_results(folder, self.files(folder))

    def _repr_html_(self) -> str:
        return "".join(str(piece.html) for piece in self._document.opening)

    def __repr__(self) -> str:
        return self.answer


class CapacityReport(Report):
    """What `capacity_report` returns. In Jupyter it shows as its answer and its main figure.

    Attributes
    ----------
    results : dict
        The contents of results.json.

    Examples
    --------
    >>> from biocap_core import capacity_report
    >>> from biocap_core.simulate.gaussian import demo_people
    >>> report = capacity_report(demo_people(0).take(range(200)), matcher="cosine")
    >>> report.results["report"], report.results["simulated"]
    ('capacity', True)
    """

    _question = CAPACITY

    def __init__(self, study: Study, parameters: dict[str, Any]) -> None:
        self.datasets: list[EncodedDataset] = study.datasets
        super().__init__(study, parameters)


class _ReportOnScores(Report):
    def __init__(self, panel: Panel, provenance: Provenance, parameters: dict[str, Any]) -> None:
        from biocap_core.app.study.panel import Study

        assert panel.model
        self.findings = panel
        self.model: FusionModel = panel.model
        self.smallest_model: FusionModel | None = panel.smallest_model
        kind = self._question.function.removesuffix("_report")
        super().__init__(Study(kind, [panel], [provenance]), parameters)


class EvaluationReport(_ReportOnScores):
    """What `evaluation_report` returns. In Jupyter it shows as its answer and its main figure.

    Attributes
    ----------
    results : dict
        The contents of results.json.
    model : FusionModel
        The best matcher with its threshold, ready to decide new probes.

    Examples
    --------
    >>> import numpy as np
    >>> from biocap_core import evaluation_report
    >>> noise = np.random.default_rng(0).normal(size=(2, 20, 20))  # simulated
    >>> old, new = noise[0] + 2 * np.eye(20), noise[1] + 20 * np.eye(20)
    >>> report = evaluation_report({"old": old, "new": new})
    >>> report.results["recommended"], report.model.matchers
    ('new', {'new': 'scores'})
    """

    _question = EVALUATION


class FusionReport(_ReportOnScores):
    """What `fusion_report` returns. In Jupyter it shows as its answer and its main figure.

    Attributes
    ----------
    results : dict
        The contents of results.json.
    model : FusionModel
        The fusion of all the matchers if that is worth it, and otherwise the best one alone.
    smallest_model : FusionModel or None
        The smallest set that will do, if the verdict is to fuse and that is not all of them.

    Examples
    --------
    >>> import numpy as np
    >>> from biocap_core import fusion_report
    >>> face = np.random.default_rng(0).normal(size=(20, 20)) + 20 * np.eye(20)  # simulated
    >>> report = fusion_report({"face": face})
    >>> report.results["matchers"]["face"]["rank1"], report.model.method
    (1.0, 'best_single')
    """

    _question = FUSION
