"""What needs care, as records: the readers' notes, the warnings, and the reason for each null."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from biocap_core.app.messages import (
    WARNING,
    examples,
    option_text,
    with_flags,
    with_ids,
    without_ids,
)
from biocap_core.app.reading.columns import column_option
from biocap_core.app.report.wording import counted, error_rate, gap_sentence, listed
from biocap_core.app.study.dataset import EncodedDataset
from biocap_core.app.study.evaluation import FEWEST_TRAINING_TRIALS
from biocap_core.app.study.panel import Panel, Study
from biocap_core.app.study.planning import Plans
from biocap_core.app.study.row import Row
from biocap_core.capacity.ica import MAX_ITERATIONS
from biocap_core.evaluation.forecast.backtest import PEOPLE_FOR_A_BACKTEST

# More failed comparisons than this share qualify the answer.
_MAX_FAILED_SHARE = 0.01
# A sound 90% band holds in this share of ten tenths, or fewer, about one time in six hundred.
_FAILING_BACKTEST_COVERAGE = 0.5


class Level(IntEnum):
    """A check that was ``ACCEPTED`` and a ``WARNING`` stand beside the answer."""

    ACCEPTED, WARNING, NOTE = range(3)


@dataclass(frozen=True)
class Note:
    """One thing to know. Any ``ids`` of people or samples are kept off report.html."""

    text: str
    level: Level = Level.NOTE
    ids: str = ""

    @property
    def anonymous(self) -> str:
        """The note in words, without its IDs."""
        return self.text if self.level is Level.NOTE else WARNING + self.text

    def __str__(self) -> str:
        return with_ids(self.anonymous, self.ids) if self.ids else self.anonymous


def notes_of(study: Study) -> list[Note]:
    """Each note once, the gravest first."""
    found = [note for panel in study.panels for note in _of_panel(panel, study)]
    found += [note for dataset in study.datasets for note in _of_dataset(dataset)]
    found += [
        Note(f"The nats of {pair.rank1.a} and {pair.rank1.b} were not compared: {why}.")
        for pair in study.pairs
        for why in filter(None, [pair.why_no_information])
    ]
    if study.kind == "capacity" and len(study.panels) == 1:
        found.append(Note("With one data set, there is no comparison of data sets."))
    read = [_from_reader(note) for source in study.provenances for note in source.notes]
    warnings = [note for note in found if note.level is not Level.NOTE]
    return sorted(dict.fromkeys([*warnings, *read, *found]), key=lambda note: note.level)


def _from_reader(note: str) -> Note:
    """A reader marks a note's level by how it starts, and puts its IDs last."""
    words = without_ids(note)
    ids = note[len(with_ids(words, "")) - 1 : -1] if words != note else ""
    if not words.startswith(WARNING):
        return Note(words, Level.NOTE, ids)
    words = words.removeprefix(WARNING)
    return Note(words, Level.ACCEPTED if words.startswith("by --accept") else Level.WARNING, ids)


def _of_panel(panel: Panel, study: Study) -> Iterator[Note]:
    where = f"in {panel.name}, " if len(study.panels) > 1 else ""
    if panel.obstacle and (panel.obstacle == "few in common" or study.kind == "fusion"):
        yield Note(_why_no_verdict(panel), Level.WARNING)
    if not panel.advised.groups and any(data.samples.groups is not None for data in study.datasets):
        yield Note(f"{panel.name} does not have the column that --group names, and so no groups.")
    yield from (Note(where + words, Level.WARNING) for words in _warnings(panel))
    for row in panel.forecast_rows:
        is_relied_on = row is panel.advised and _answer_extrapolates(panel)
        for doubt in _doubts(row.headline):
            whose = f"{where}the forecast for {row.called} {doubt}"
            yield Note(whose, Level.WARNING) if is_relied_on else Note(whose[0].upper() + whose[1:])
    yield from _about_rows(panel, [*panel.matchers.values(), *panel.rules], _null_rates)
    yield from _about_rows(panel, panel.forecast_rows, lambda row: _null_forecasts(row, panel))
    yield from (Note(f"{panel.name}: " * bool(panel.name) + words) for words in _remarks(panel))


def _about_rows(
    panel: Panel, rows: list[Row], reasons: Callable[[Row], Iterable[str]]
) -> Iterator[Note]:
    """Each reason once, with the rows that it holds for, unless it holds for all."""
    about: dict[str, list[Row]] = {}
    for row in rows:
        for reason in dict.fromkeys(reasons(row)):
            about.setdefault(reason, []).append(row)
    for reason, some in about.items():
        names = "the rules" if some == panel.rules else listed([row.label for row in some])
        scope = [panel.name, f"for {names}" * (len(some) < len(rows))]
        opening = ", ".join(filter(None, scope))
        opening = opening if panel.name else opening.replace("for", "For", 1)
        yield Note(f"{opening}: {reason}" if opening else reason)


def _warnings(panel: Panel) -> Iterator[str]:
    for name, row in panel.matchers.items():
        if row.failed_comparisons and (panel.choice or _fails_often(row)):
            why = ", as a vector of zeros stands for no sample" * bool(panel.choice)
            yield (
                f"{name} failed in {counted(row.failed_comparisons, 'comparison')}{why}: "
                f"{error_rate(row.failed_share)} of all, and {error_rate(row.failed_mated_share)} "
                "of those between samples of one person. Each of the latter counts as a miss."
            )
    row = panel.advised
    if row.gallery and row.headline.rank1.interval[0] <= 1 / row.gallery and row.rank1.value < 1:
        yield (
            "guessing might do as well, so this test cannot tell whether the people differ. Check "
            "that the samples are labelled rightly."
        )
    if not panel.groups_are_people:
        yield from (gap_sentence(gap) for gap in panel.group_gaps if gap.is_real)


def _fails_often(row: Row) -> bool:
    return max(row.failed_share, row.failed_mated_share) > _MAX_FAILED_SHARE


def _why_no_verdict(panel: Panel) -> str:
    if panel.obstacle == "sorted":
        return (
            "there is no verdict on fusing: the lists have no IDs, and one is in order of score, "
            "so its rows are not those of the others. Give the trials' IDs, or keep one order."
        )
    if panel.obstacle == "few in common":
        most = max(len(row.trials.mated) for row in panel.matchers.values() if row.trials)
        return (
            f"there is no verdict, as the matchers share only {panel.trials_in_common:,} of "
            f"{most:,} trials. Run them on the same list, or give a trial that failed an empty "
            "score."
        )
    return (
        "there is no verdict on fusing: with any fifth of the people left out, that takes "
        f"{FEWEST_TRAINING_TRIALS} mated and {FEWEST_TRAINING_TRIALS} non-mated trials."
    )


def _answer_extrapolates(panel: Panel) -> bool:
    row = panel.advised.headline
    if not row.forecast.points:
        return False
    sizes = [size for size in row.galleries if row.forecast.at(size)]
    if not panel.options.forecast_gallery:
        sizes.append(row.forecast.largest_gallery(panel.options.target_rank1) or 0)
    return max(sizes, default=0) > (row.gallery or 0)


def _doubts(row: Row) -> Iterator[str]:
    """What in the data itself speaks against its forecast, as the end of a sentence."""
    if row.forecast.heavy_tail:
        yield (
            "may be too hopeful: a few pairs of different people score far higher than the rest. "
            "Twins, people enrolled twice and wrong labels do that, as does a very skewed scale. "
            "Check the pairs in people.html."
        )
    check = row.backtest
    if check and check.covered.mean() <= _FAILING_BACKTEST_COVERAGE:
        way = "hopeful" if check.summary()["mean error"] > 0 else "gloomy"
        yield (
            f"was too {way} when it was tried on tenths of this data: only "
            f"{check.covered.sum()} of its {len(check.covered)} bands held."
        )


def _remarks(panel: Panel) -> Iterator[str]:
    for name, row in panel.matchers.items():
        if row.failed_comparisons and not (panel.choice or _fails_often(row)):
            failed = counted(row.failed_comparisons, "comparison")
            yield f"{name}: {failed} failed. A mate without a score is a miss."
        if row.probes_offered and row.searches:
            yield (
                f"To bound its cost, {name} searched with a random {len(row.searches.probes):,} of "
                f"the {row.probes_offered:,} probes."
            )
    yield from (f"Not run: {label}. {why}" for label, why in panel.skipped.values())
    if panel.why_no_large_gallery:
        yield f"Very large galleries have no model: {with_flags(panel.why_no_large_gallery)}."
    if any(plan.chosen is None for plan in panel.large_galleries):
        yield "The model gives no figures for a gallery whose FMR no set of matchers can reach."
    yield from _null_plans(panel.plans) if panel.plans else ()
    if panel.choice and panel.choice.nested_rank1 is None:
        yield "There are too few people to check the choice of matcher."
    if not (panel.judgement or panel.datasets):
        yield "No fusion was fitted, and so there is no verdict on one."
    if panel.has_searches and panel.recommended.gallery is None:
        yield "The gallery's size is unknown: lists do not reveal it. Give --gallery-size."
    if not panel.has_searches:
        yield "A list of trials is not a search, so it has no rank-1, forecast or open-set rates."
    sizes = (len(row.trials.mated) for row in panel.matchers.values() if row.trials)
    if panel.shared_trials and max(sizes) > panel.trials_in_common:
        yield f"Comparisons and fusions use the {panel.trials_in_common:,} trials that all ran."
    if panel.obstacle == "sorted":
        yield "These lists cannot be paired, so the comparisons take them as independent."
    if panel.advised.groups or panel.advised.pairwise.groups:
        yield (
            "A group's rate is undefined where it has too few to tell. A threshold of its own "
            "takes as many as everybody's does; a rate at the shared one takes 1 / FPIR searches, "
            "or 1 / FMR non-mated comparisons."
        )


def _null_plans(plans: Plans) -> Iterator[str]:
    if plans.why_no_enrolment:
        yield f"More enrolled samples were not tried: {with_flags(plans.why_no_enrolment)}."
    if plans.enrolment and plans.enrolment.why_no_prediction:
        yield f"More enrolled samples are not predicted: {plans.enrolment.why_no_prediction}."
    if plans.why_no_sizes:
        yield f"Smaller templates were not tried: {with_flags(plans.why_no_sizes)}."
    rates = [*(plans.enrolment.points if plans.enrolment else ()), plans.sizes and plans.sizes.full]
    if any(rate and rate.fnir is None for rate in rates):
        yield "The plans search fewer people, and have no FNIR where those are too few for one."


def _null_rates(row: Row) -> Iterator[str]:
    rates = row.verification
    if rates is None:
        yield (
            "1:1 rates need the scores of comparisons that were not picked for their rank. A rule "
            "also has none where a person's entries were merged or left out: to fuse single "
            "comparisons of samples, pass --trials."
        )
    else:
        for point in (point for point in rates.fnmr_at_fmr if point.fnmr is None):
            yield (
                f"An FMR of {point.fmr:g} takes {point.trials_needed:,} non-mated comparisons to "
                f"measure, and there are {rates.non_mated:,}."
            )
        if rates.thinning > 1:
            yield (
                f"The 1:1 rates use all mated comparisons, and one in {rates.thinning:,} of the "
                "others, spread evenly."
            )
        if row.costs is None:
            yield (
                "Cllr and the actual DCF take a list of 1:1 trials, with "
                f"{FEWEST_TRAINING_TRIALS} of each kind to calibrate on."
            )
        if row.fold_accuracy is None:
            yield "An accuracy by folds takes a key with folds, such as LFW's pairs."
    if row.outcome is not None:
        yield from _null_rates_of_searches(row)


def _null_rates_of_searches(row: Row) -> Iterator[str]:
    if row.ranks.mean_rank is None:
        yield "A mean rank is undefined where a mate lies past the end of a candidate list."
    if row.depth:
        yield "mAP and mINP need whole searches, and not candidate lists."
    if row.list_length.assured is None:
        yield (
            "A list length is undefined where no list reaches the target hit rate or, for the "
            "assured length, where there are too few probes to show that one does."
        )
    point, searches = row.operating_point, row.searches
    if point is None or searches is None:
        yield "Ranks give no threshold and no FNIR, as every search has a first place."
    elif point.fnir is None:
        way_out = "Test more people, or pass a larger --fpir."
        if not searches.can_remove_mates:
            way_out = (
                "These lists are too short to search again without the mate; export longer ones."
            )
        yield (
            f"An FPIR of {point.fpir:g} takes {point.searches_needed:,} searches without a mate, "
            f"by {point.people_needed:,} people, to measure, and there are {point.non_mated:,}, by "
            f"{point.people:,}. {way_out}"
        )
    elif point.mates_removed:
        real = point.non_mated - point.mates_removed
        few = f", beside the {real:,} without one, which are too few alone" if real else ""
        yield (
            f"False alarms are counted on {counted(point.mates_removed, 'search', 'searches')} "
            f"made again with the mate removed{few}."
        )


def _null_forecasts(row: Row, panel: Panel) -> Iterator[str]:
    forecast, open_set = row.forecast, row.open_set_forecast
    if forecast.reason:
        yield f"There is no forecast for larger galleries. {with_flags(forecast.reason)}"
    for gallery in panel.options.forecast_gallery if forecast.pilot else ():
        outlook = row.outlook(gallery)
        if outlook.people_needed and forecast.pilot:
            yield forecast.pilot.why_not(gallery)
        elif outlook.rank1 is None:
            yield f"The lists are too short to show who would be first among {gallery:,}."
        if outlook.people_needed_for_threshold:
            yield (
                f"At an FPIR of {100 * row.fpir:g}%, a threshold among {gallery:,} people takes "
                f"every score of a pilot of {outlook.people_needed_for_threshold:,} people."
            )
        elif open_set and outlook.found is None:
            yield f"Too few scores are known for a threshold in a gallery of {gallery:,}."
    target, curves = panel.options.target_rank1, [forecast, *([open_set.found] if open_set else [])]
    if any(curve.points and curve.largest_gallery(target, 0) is None for curve in curves):
        yield "A largest gallery is undefined where even the smallest one misses the target."
    if open_set is None:
        yield "An open-set forecast needs an operating point, and the gallery's size."
    if row.backtest is None:
        yield (
            f"A backtest of the forecast needs probes of {PEOPLE_FOR_A_BACKTEST} people, and "
            "whole searches of a gallery of 50 or more, not candidate lists."
        )


def _of_dataset(dataset: EncodedDataset) -> Iterator[Note]:
    screened, name = dataset.screened, dataset.name
    if screened.outliers:
        named = examples(screened.outliers)
        if dataset.samples.sample_names and len(screened.outliers) <= 3:
            named = " ".join(option_text("ignore", sample) for sample in screened.outliers)
        words = (
            f"{name} has {counted(len(screened.outliers), 'sample')} far from all the others, as "
            "if on another scale. Such samples count in the searches, but no model is fitted to "
            "them. If they are errors, mend or remove them."
        )
        yield Note(words, Level.WARNING, named)
    if screened.telltales:
        words = (
            f"{name} is too good to be true: feature {screened.telltales[0] + 1} numbers the rows, "
            "or is constant within each person and differs between all of them. If it is a label, "
            f"leave it out, as with {column_option('ignore', 'NAME')} or its number."
        )
        yield Note(words, Level.WARNING)
    if screened.duplicates:
        words = (
            f"{dataset.samples.name} has {counted(len(screened.duplicates), 'group')} of duplicate "
            "samples. Copies of one person's sample flatter every figure here, and copies under "
            "two names lower them; remove them and run again."
        )
        yield Note(words, Level.WARNING, "; ".join(map(" = ".join, screened.duplicates[:10])))
    yield from (Note(f"{name}: {words}") for words in _of_information(dataset))


def _of_information(dataset: EncodedDataset) -> Iterator[str]:
    if dataset.screened.constant_features:
        yield f"Constant features, which carry nothing: {dataset.screened.constant_features:,}."
    if dataset.held_out is None:
        yield f"There is no held-out estimate, and no PLDA: {dataset.why_no_held_out}."
    elif dataset.held_out.nats.interval[0] <= 0:
        yield (
            "The interval of the held-out information reaches zero, so this model cannot tell "
            "how much there is. More people, or more samples of each, may settle it."
        )
    for label, capacity in dataset.capacities.items():
        if capacity.curve.crossing is None:
            yield (
                f"The {label} curve has no crossing: the information in its "
                f"{capacity.curve.components[-1]:,} components does not reach ln M."
            )
        elif capacity.shuffled_curve.crossing is None:
            yield f"With shuffled labels, the {label} curve has no crossing."
    ica, size = dataset.ica, len(dataset.channel.eigenvalues)
    if ica is None:
        yield (
            f"ICA was skipped: it is too costly for {dataset.samples.identities:,} people and "
            f"{dataset.ica_components:,} components. A smaller --components brings it back."
        )
        return
    if size > dataset.ica_components:
        yield (
            f"To bound its cost, ICA was given the leading {dataset.ica_components} components; "
            f"--components {size} gives it all."
        )
    if not ica.converged:
        yield (
            f"FastICA did not converge in {MAX_ITERATIONS} iterations, as is usual for nearly "
            "Gaussian data, so the ICA figures may change with the seed. So may α, the shape of "
            "the components' fitted distribution, which is smaller for heavier tails."
        )
    elif ica.unconverged:
        sizes = ", ".join(map(str, ica.unconverged))
        yield f"FastICA settled with all components, but not on the curve at n = {sizes}."
    if ica.alpha == float("inf"):
        yield (
            "α, the shape of the components' fitted distribution, is undefined, as the tails are "
            "not heavy; eq. (6) is at its Gaussian limit."
        )
