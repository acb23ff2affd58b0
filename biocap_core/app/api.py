"""The three questions as Python functions. The command and the report notebooks call these.

Each imports its mathematics only once the input is read, so that bad input is refused at once.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, get_args

from biocap_core.app.inputs import read_searches_or_trials
from biocap_core.app.messages import errors_with_flags
from biocap_core.app.options.commands import (
    CAPACITY,
    EVALUATION,
    FUSION,
    CapacityOptions,
    EvaluationOptions,
    FusionOptions,
    Question,
)
from biocap_core.app.options.field import Options, refuse
from biocap_core.app.options.inputs import (
    NEEDS_SAMPLES,
    EncodingOptions,
    FileOptions,
    SampleFileOptions,
)
from biocap_core.app.options.values import SIDES
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.files import expand_wildcards
from biocap_core.app.reading.samples import looks_like_samples
from biocap_core.app.reports import CapacityReport, EvaluationReport, FusionReport
from biocap_core.app.sample_inputs import samples_for_capacity, scores_of_samples
from biocap_core.data import ScoreSet
from biocap_core.defaults import DEFAULT_MARGIN
from biocap_core.errors import InputError
from biocap_core.parallel import announce, one_blas_thread, show_progress
from biocap_core.parameters import check_parameter_names, text

if TYPE_CHECKING:
    from biocap_core.app.protocol.recipe import Recipe
    from biocap_core.app.study.model import FusionModel
    from biocap_core.app.study.panel import Panel

Arguments = ParamSpec("Arguments")
Checked = TypeVar("Checked", bound=Options)
Result = TypeVar("Result")
# From this many values in the features, a PCA is large enough to gain from BLAS's own threads.
_VALUES_FOR_BLAS_THREADS = 2**24


def _takes_fields_of(
    options: Callable[Arguments, Checked],
) -> Callable[[Callable[[Checked], Result]], Callable[Arguments, Result]]:
    """Turn a function of a dataclass into one of its fields, for callers, mypy and Jupyter."""
    signature = inspect.signature(options)
    declared = options.declared()  # type: ignore[attr-defined]
    inputs, *_ = signature.parameters.values()
    keywords = [signature.parameters[name] for name in declared]
    keywords = [keyword.replace(annotation=get_args(keyword.annotation)[0]) for keyword in keywords]
    described = "\n".join(f"{name}\n    {option.sentences}" for name, option in declared.items())

    def decorate(function: Callable[[Checked], Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def public(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            check_parameter_names(list(named), list(signature.parameters))
            with show_progress(), errors_with_flags():
                return function(options(*arguments, **named))

        public.__signature__ = inspect.signature(function).replace(parameters=[inputs, *keywords])  # type: ignore[attr-defined]
        public.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**options", described)
        return public

    return decorate


@_takes_fields_of(CapacityOptions)
def capacity_report(options: CapacityOptions) -> CapacityReport:
    """How many people can this data tell apart?

    Parameters
    ----------
    data
        A path, a DataFrame of embeddings, a `SampleSet`, or an array with ``labels``. A list or a
        ``{name: ...}`` of them is compared. With None, a simulated demo runs.
        An array has the shape (samples, features), or (samples, height, width) for images.
    **options

    Returns
    -------
    CapacityReport
        Its ``results`` give rates as fractions, and information in nats.

    Raises
    ------
    InputError
        If the data or an option cannot give a trustworthy result.

    Examples
    --------
    Four simulated samples of each of 30 people, who lie far apart:

    >>> import numpy as np
    >>> rng, labels = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    >>> embeddings = 20 * rng.normal(size=(30, 6))[labels] + rng.normal(size=(120, 6))
    >>> report = capacity_report(embeddings, labels=labels, matcher="euclidean")
    >>> report.results["datasets"][0]["matchers"]["euclidean"]["rank1"]
    1.0
    """
    data = _checked_inputs(CAPACITY, options)
    inputs = samples_for_capacity(data, options)
    from biocap_core.app.study.capacity import studying_capacity

    values = max(screened.samples.features.size for x in inputs for screened, _ in x.encodings)
    blas = one_blas_thread() if values < _VALUES_FOR_BLAS_THREADS else nullcontext()
    with blas, studying_capacity(inputs, options) as study:
        return CapacityReport(study, _recorded_parameters(CAPACITY, data, options))


@_takes_fields_of(EvaluationOptions)
def evaluation_report(options: EvaluationOptions) -> EvaluationReport:
    """How good is each of these matchers, and which is better?

    Parameters
    ----------
    scores
        Whatever `fusion_report` takes: scores, candidate lists, 1:1 trials or, with
        ``samples=True``, embeddings and images. With None, a simulated demo runs.
    **options

    Returns
    -------
    EvaluationReport
        Its ``results`` give rates as fractions, and its ``model`` holds the best matcher with its
        threshold. No fusion is fitted.

    Raises
    ------
    InputError
        If the scores or an option cannot give a trustworthy result.

    Examples
    --------
    Two simulated matchers, whose mates stand 4 and 1 standard deviations above the others:

    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=(2, 100, 100))
    >>> scores = {"new": noise[0] + 4 * np.eye(100), "old": noise[1] + np.eye(100)}
    >>> first = evaluation_report(scores).results["comparisons"][0]
    >>> first["a"], first["b"], first["rate"], first["better"]
    ('new', 'old', 'rank1', 'new')
    """
    inputs = _checked_inputs(EVALUATION, options)
    scores, recipes = _scores_and_recipes(inputs, options.as_options(FusionOptions))
    from biocap_core.app.study.evaluation import evaluate_searches, evaluate_trials

    parameters = _recorded_parameters(EVALUATION, inputs, options)
    with one_blas_thread():
        if isinstance(scores, TrialSet):
            panel = evaluate_trials(scores, options)
        else:
            panel = evaluate_searches(scores, options)
        panel = _remembering(panel, options, recipes)
        return EvaluationReport(panel, scores.provenance, parameters)


@_takes_fields_of(FusionOptions)
def fusion_report(options: FusionOptions) -> FusionReport:
    """Is it worth combining these matchers, and how?

    Parameters
    ----------
    scores
        Paths, a DataFrame, a `ScoreSet`, or ``{name: matrix}`` with a row for each probe: whatever
        `read_scores` takes, or a list of 1:1 trials. With
        ``samples=True``, whatever `capacity_report` takes. With None, a simulated demo runs.
        A matrix has the shape (probes, gallery).
    **options

    Returns
    -------
    FusionReport
        Its ``results`` give rates as fractions, and its ``model`` ranks new probes.

    Raises
    ------
    InputError
        If the scores or an option cannot give a trustworthy result.

    Examples
    --------
    Two simulated matchers, of which each knows half of the people:

    >>> import numpy as np
    >>> noise, is_even = np.random.default_rng(0).normal(size=(2, 60, 60)), np.arange(60) % 2 == 0
    >>> face, finger = noise + 20 * np.array([np.diag(is_even), np.diag(~is_even)])
    >>> verdict = fusion_report({"face": face, "finger": finger}).results["verdict"]
    >>> verdict["decision"], verdict["rank1"]
    ('fuse', 1.0)
    """
    inputs = _checked_inputs(FUSION, options)
    scores, recipes = _scores_and_recipes(inputs, options)
    from biocap_core.app.study.searches import study_searches
    from biocap_core.app.study.trials import study_trials

    parameters = _recorded_parameters(FUSION, inputs, options)
    with one_blas_thread():
        if isinstance(scores, TrialSet):
            panel = study_trials(scores, options)
        else:
            panel = study_searches(scores, options)
            parameters["margin"] = DEFAULT_MARGIN if options.margin is None else options.margin
        return FusionReport(_remembering(panel, options, recipes), scores.provenance, parameters)


def _remembering(
    panel: "Panel", options: EvaluationOptions, recipes: "dict[str, Recipe]"
) -> "Panel":
    """The panel, with models that know the codes for failures and how samples become scores."""

    def completed(model: "FusionModel | None") -> "FusionModel | None":
        return model and replace(model, failed=tuple(options.failed), recipes=recipes)

    return replace(
        panel, model=completed(panel.model), smallest_model=completed(panel.smallest_model)
    )


def _scores_and_recipes(
    inputs: Any, options: FusionOptions
) -> "tuple[ScoreSet | TrialSet, dict[str, Recipe]]":
    if inputs is None:
        from biocap_core.simulate.matchers import demo_matchers

        return demo_matchers(options.seed), {}
    if options.samples:
        return scores_of_samples(inputs, options)
    refuse(options.given(EncodingOptions, SampleFileOptions), NEEDS_SAMPLES)
    announce("Reading the scores")
    try:
        return read_searches_or_trials(inputs, options), {}
    except InputError as error:
        if not looks_like_samples(inputs):
            raise
        raise InputError(
            f"these look like embeddings or images; if so, pass --samples. As scores: {error}"
        ) from None


def _checked_inputs(question: Question, options: Options) -> Any:
    """The inputs, as a list if there are several. A slip must never lead to the demo."""
    inputs = getattr(options, question.inputs)
    if isinstance(inputs, tuple | Iterator | Set):
        inputs = sorted(inputs, key=str) if isinstance(inputs, Set) else list(inputs)
    if inputs is None:
        about_inputs = (
            base for base in question.options.__mro__[1:] if issubclass(base, FileOptions)
        )
        given = options.given(*about_inputs) + ["samples"] * getattr(options, "samples", False)
        fit_for_demo = {"max_cells", "max_bytes", *(["matcher"] if question is CAPACITY else [])}
        for name in given:
            if name not in fit_for_demo:
                raise InputError(f"{name} was given without any {question.inputs}")
    elif isinstance(inputs, list | Mapping) and not inputs:
        raise InputError(
            f"{question.inputs} is an empty list; name the input, or pass None for the demo"
        )
    for item in inputs if isinstance(inputs, list) else [inputs]:
        if isinstance(item, str | int | float):
            text(question.inputs, item)
    return inputs


def _recorded_parameters(question: Question, inputs: Any, options: Options) -> dict[str, Any]:
    """The ``parameters`` of results.json, in which data from Python appears as its type."""

    def described(source: object) -> list[str]:
        if isinstance(source, str | os.PathLike):
            return [os.fspath(path) for path in expand_wildcards(source)]
        return [f"<{type(source).__name__}>"]

    if isinstance(inputs, Mapping):
        listed = [f"{name}={path}" for name, source in inputs.items() for path in described(source)]
    else:
        sources = inputs if isinstance(inputs, list) else [] if inputs is None else [inputs]
        listed = [path for source in sources for path in described(source)]
    parameters: dict[str, Any] = {question.inputs: listed}
    for name, option in options.declared().items():
        value = getattr(options, name)
        is_paths = (
            option.repeatable
            and isinstance(value, list)
            and all(isinstance(path, str) for path in value)
        )
        is_paths = is_paths and (name != "labels" or len(value) <= len(SIDES))
        is_data = option.is_path and not (is_paths or isinstance(value, str | None))
        parameters[name] = described(value)[0] if is_data else value
    return parameters
