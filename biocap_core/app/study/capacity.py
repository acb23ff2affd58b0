"""The panel of each set of samples, the choice among its matchers, and how the sets compare."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from biocap_core.app.options.commands import CapacityOptions
from biocap_core.app.protocol.encoding import StudiedInput
from biocap_core.app.protocol.sentence import samples_sentence
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.study.comparisons import Comparison, compare
from biocap_core.app.study.dataset import EncodedDataset
from biocap_core.app.study.evaluation import best_of, evaluate_trials
from biocap_core.app.study.panel import Panel, Study
from biocap_core.app.study.planning import Plans, no_plans, plans_for
from biocap_core.app.study.row import Row, rank1_of
from biocap_core.capacity import comparison as of_nats
from biocap_core.errors import InputError
from biocap_core.evaluation.differences import Pairing
from biocap_core.evaluation.folds import FOLDS
from biocap_core.evaluation.resampling import PersonRate
from biocap_core.parallel import announce, beside


@dataclass(frozen=True)
class Choice:
    """Each matcher's ``rank1`` in one common ``gallery``, and the check on choosing by it.

    The best of several is flattered by its luck. ``nested_rank1`` is not, as each fold's matcher is
    chosen on the other folds. It is None with too few people.
    """

    gallery: int
    rank1: dict[str, float]
    nested_rank1: float | None


@dataclass(frozen=True)
class InputPair:
    """Two inputs, each with its recommended matcher.

    Attributes
    ----------
    shared
        How many people have probes under the same label in both, and so are paired.
    information
        The comparison of their nats, or None for the reason ``why_no_information``.
    """

    rank1: Comparison
    matchers: tuple[str, str]
    shared: int
    information: of_nats.Comparison | None
    why_no_information: str


@contextmanager
def studying_capacity(inputs: Sequence[StudiedInput], options: CapacityOptions) -> Iterator[Study]:
    """Measure each input and compare each pair. ICA runs beside that, until the block ends."""
    datasets: list[EncodedDataset] = []
    by_input = []
    for given in inputs:
        first = len(datasets)
        for screened, encoding in given.encodings:
            dataset = EncodedDataset(
                screened,
                options.seed,
                options.components,
                fmrs=options.fmrs if "plda" in encoding.matchers else (),
                encoding=encoding,
                options=options,
            )
            # Sets of the same people share their folds, so that the luck of those cancels.
            alike = (
                earlier for earlier in datasets if earlier.folds.keys() == dataset.folds.keys()
            )
            datasets.append(dataset.with_folds(next(alike, dataset).folds))
            datasets[-1].check()
        by_input.append(datasets[first:])
    # FastICA is one long chain of steps, and needs nothing of the searches.
    has_ica = any(dataset.is_ica_affordable for dataset in datasets)
    with beside(lambda: [dataset.ica for dataset in datasets]) if has_ica else nullcontext():
        panels = [
            _of_trials(given.trials, encoded, options) if given.trials else _panel(encoded, options)
            for given, encoded in zip(inputs, by_input, strict=True)
        ]
        provenances = [dataset.screened.provenance for dataset in datasets]
        provenances += [given.trials.provenance for given in inputs if given.trials]
        yield Study("capacity", panels, provenances, *_between(panels, options.seed))


def _between(panels: list[Panel], seed: int) -> tuple[list[Comparison], list[InputPair]]:
    comparisons = compare({panel.name: panel.recommended for panel in panels}, seed)
    on_rank1 = [comparison for comparison in comparisons if comparison.rate == "rank1"]
    searched = combinations([panel for panel in panels if panel.has_searches], 2)
    pairs = [_pair(*sides, rank1) for sides, rank1 in zip(searched, on_rank1, strict=True)]
    return comparisons, pairs


def _of_trials(trials: TrialSet, datasets: list[EncodedDataset], options: CapacityOptions) -> Panel:
    panel = evaluate_trials(trials, options)
    plan = partial(no_plans, "that takes searches, and --truth lists 1:1 trials", options)
    return replace(panel, name=datasets[0].samples.name, datasets=datasets, model=None, plan=plan)


def _panel(datasets: list[EncodedDataset], options: CapacityOptions) -> Panel:
    rows = {name: row for dataset in datasets for name, row in dataset.matchers.items()}
    criterion, comparisons = options.verdict_on or "rank1", compare(rows, options.seed)
    trained = {name: row for name, row in rows.items() if row.everybody}
    best = best_of({n: rows[n] for n in rows if n not in trained} or trained, criterion, options)
    plan = partial(_plans, datasets, best, options)
    if trained and best not in trained:
        # PLDA has to be trained, and searches a fifth of the people, so a lucky lead is too little.
        plda = min(trained, key=lambda name: rows[name].error(criterion))
        duel = compare({name: rows[name] for name in (plda, best)}, options.seed, [criterion])
        best = plda if duel and duel[0].better == plda else best
    return Panel(
        options=options,
        name=datasets[0].samples.name,
        compared=samples_sentence(datasets[0].screened.everyone),
        matchers=rows,
        criterion=criterion,
        comparisons=comparisons,
        recommended=rows[best],
        people=rows[best].ranks.people,
        datasets=datasets,
        choice=_choice(rows, datasets[0].folds, options.seed),
        plan=plan,
    )


def _plans(datasets: list[EncodedDataset], name: str, options: CapacityOptions) -> Plans:
    for dataset in datasets:
        for matcher in dataset.encoding.matchers:
            if matcher != "plda" and dataset.encoding.name_of(matcher) == name:
                return plans_for(dataset, matcher, options)
    return no_plans("that takes a matcher that needs no training, such as cosine", options)


def _choice(rows: Mapping[str, Row], folds: Mapping[str, int], seed: int) -> Choice:
    gallery = min(row.gallery or 0 for row in rows.values())
    records = {name: row.record(gallery) for name, row in rows.items()}
    untrained = {name: row.record() for name, row in rows.items() if not row.everybody}
    trained = {name: record for name, record in records.items() if name not in untrained}

    def fold_of(record: pd.DataFrame) -> np.ndarray:
        return np.array([folds.get(person, 0) for person in record.index.tolist()])

    def chosen_without(fold: int) -> str:
        """The choice of `_panel` on rank-1, made on the other folds."""

        def rate(record: pd.DataFrame) -> PersonRate:
            return rank1_of(record[fold_of(record) != fold])

        plain, plda = _highest(untrained, rate), _highest(trained, rate)
        if not (plain and plda):
            return plain or plda
        pairing = Pairing({name: rate(records[name]) for name in (plda, plain)}, seed)
        return plda if pairing.difference(plda, plain).interval[0] > 0 else plain

    nested = None
    if all(len(set(fold_of(record))) > 1 for record in records.values()):
        chosen = (records[chosen_without(fold)] for fold in range(FOLDS))
        parts = [record[fold_of(record) == fold] for fold, record in enumerate(chosen)]
        nested = rank1_of(pd.concat(parts)).value
    return Choice(gallery, {name: rank1_of(r).value for name, r in records.items()}, nested)


def _highest(
    records: Mapping[str, pd.DataFrame], rate: Callable[[pd.DataFrame], PersonRate]
) -> str:
    """The first of the names with the highest rank-1, or ``""`` if there is none."""
    return max(records, key=lambda name: round(rate(records[name]).value, 9), default="")


def _pair(first: Panel, second: Panel, rank1: Comparison) -> InputPair:
    announce(f"Comparing {first.name} with {second.name}")
    left, right = (
        next(dataset for dataset in panel.datasets if dataset.has(panel.recommended.label))
        for panel in (first, second)
    )
    try:
        nats, why = of_nats.compare(left, right, first.options.seed), ""
    except InputError as error:
        nats, why = None, str(error)
    shared = first.recommended.record().index.intersection(second.recommended.record().index)
    matchers = first.recommended.label, second.recommended.label
    return InputPair(rank1, matchers, len(shared), nats, why)
