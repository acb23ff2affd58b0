"""The answer, in words that a manager can read.

Its paragraphs give the decision and how often it is right, the threshold, and what holds at another
size. Sentences that would take it past `MAX_WORDS` follow below it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from biocap_core.app.report.wording import (
    counted,
    error_rate,
    gap_sentence,
    likely,
    listed,
    percent,
    rate_text,
    threshold_words,
    two_digits,
)
from biocap_core.app.study.comparisons import Comparison
from biocap_core.app.study.panel import Panel, Study
from biocap_core.app.study.row import Row
from biocap_core.evaluation.accuracy import Outlook
from biocap_core.evaluation.folds import FOLDS
from biocap_core.evaluation.forecast.curve import Forecast
from biocap_core.evaluation.forecast.reach import MIN_GALLERY, MIN_PEOPLE
from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.decision import Judgement
from biocap_core.io.results_folder import MODEL_FILE, SMALLEST_MODEL_FILE
from biocap_core.matching.encoders import PIXELS
from biocap_core.planning.large_gallery import LargeGallery

MAX_WORDS = 120
SIMULATED_NOTICE = "This is a demonstration on simulated data."
_MAX_NAMES_LISTED = 3
# For each rate: the task that it measures, when it is the one that matters, and what it counts.
_TASKS = {
    "rank1": "putting the right person first",
    "fnir": "finding people while turning strangers away",
    "eer": "single comparisons",
    "fnmr": "accepting genuine attempts",
}
_CONDITIONS = {
    "rank1": "everyone searched for is enrolled",
    "fnir": "strangers must be turned away",
    "eer": "both kinds of error cost the same",
    "fnmr": "impostors must be kept out",
}
_OUTCOMES = {"rank1": "right", "fnir": "missed", "eer": "wrong", "fnmr": "rejected"}


@dataclass(frozen=True, eq=False)
class _Spare:
    """A sentence that may go below the answer, as it must if the one that it ``follows`` does.

    Those with a lower ``rank`` get the answer's room first.
    """

    words: str
    rank: int
    follows: "_Spare | None" = None

    def __str__(self) -> str:
        return self.words


Sentences = Iterator[str | _Spare]


def answer_of(study: Study) -> tuple[list[str], list[str]]:
    """The paragraphs of the answer, and those that follow it."""
    panel = study.leading
    is_simulated = any(source.simulated for source in study.provenances)
    how_often = _searches if panel.has_searches else _trials
    paragraphs: list[list[str | _Spare]] = [
        [SIMULATED_NOTICE] * is_simulated,
        [*_best_input(study), *_decision(panel), *how_often(panel)],
        [*_threshold(panel), *_disagreement(panel)],
        [*_sizes(panel), *_caveats(panel)],
    ]
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    spares = [sentence for sentence in sentences if isinstance(sentence, _Spare)]
    room = MAX_WORDS - sum(len(words.split()) for words in sentences if isinstance(words, str))
    moved: list[_Spare] = []
    for spare in sorted(spares, key=lambda spare: spare.rank):
        if len(spare.words.split()) <= room and spare.follows not in moved:
            room -= len(spare.words.split())
        else:
            moved.append(spare)
    kept = (" ".join(str(s) for s in paragraph if s not in moved) for paragraph in paragraphs)
    more = " ".join(spare.words for spare in spares if spare in moved)
    below = [f"More on {_name(panel, panel.advised)}: {more}"] * bool(more)
    return list(filter(None, kept)), [*below, *_record(study)]


def _record(study: Study) -> Iterator[str]:
    """What the answer rests on, and where its model is."""
    for panel in study.panels:
        yield f"What was compared{f' in {panel.name}' * (len(study.panels) > 1)}: {panel.compared}"
    panel, files = study.leading, ""
    yield from _template_sizes(study) if study.codecs else ()
    if panel.model:
        held = f"all the matchers, fused by “{panel.recommended.label}”" * panel.is_fused
        files = f"{MODEL_FILE} holds {held or panel.recommended.label}. "
    if panel.smallest:
        files += f"{SMALLEST_MODEL_FILE} holds {panel.smallest.label}. "
    yield f"{files}A likely range is a 95% interval or, for a forecast, a 90% band."


def _template_sizes(study: Study) -> Iterator[str]:
    """Rank-1 at each size that --template-bytes asks for, and where the codecs are."""
    plans = study.leading.plans
    if plans and plans.sizes:
        plan = plans.sizes
        asked = [size for size in plan.sizes if size.n_bytes in plan.codecs]
        rates = [
            f"{percent(size.rank1.value)} at {counted(size.n_bytes, 'byte')}" for size in asked
        ]
        yield (
            f"Smaller templates: among {plan.gallery:,} people, {plans.called} puts the right "
            f"person first in {listed(rates)}, against {percent(plan.full.rank1.value)} at full "
            f"size. Load {listed(list(study.codecs))} to make them."
        )


def _name(panel: Panel, row: Row) -> str:
    if panel.is_fused and row is panel.advised:
        return "the fusion"
    # The encoder is worth naming only where there is a choice of them.
    name = row.called if len(panel.datasets) != 1 else row.called.partition(" on ")[0]
    return name.replace("PLDA", "a trained matcher (PLDA)") if row.everybody else name


def _some(names: list[str], noun: str) -> str:
    """The names, or the first with a count of the rest where they would take many words."""
    if len(names) > _MAX_NAMES_LISTED or len(" ".join(names).split()) > 3 * _MAX_NAMES_LISTED:
        names = [names[0], counted(len(names) - 1, f"other {noun}")][: len(names)]
    return listed(names)


def _standing(
    subject: str, best: str, comparisons: list[Comparison], names: dict[str, str], noun: str
) -> Iterator[_Spare]:
    """Whom the best is tied with, and whom it is surely better than."""
    beaten = [names[c.other_than(best)] for c in comparisons if c.better == best]
    ties = [c for c in comparisons if c.better is None]
    ties.sort(key=lambda comparison: abs(comparison.difference.value))
    if ties:
        tied = _some([names[c.other_than(best)] for c in ties], noun)
        needed = max(comparison.people_needed or 0 for comparison in ties)
        tie = _Spare(f"{subject} is statistically tied with {tied}.", 0)
        yield tie
        if needed:
            people = "over a million" if needed > 10**6 else f"about {needed:,}"
            yield _Spare(f"Telling those {noun}s apart takes a test on {people} people.", 2, tie)
    if beaten:
        yield _Spare(f"{subject} is better than {_some(beaten, noun)}.", 3 if ties else 0)


def _best_input(study: Study) -> Sentences:
    if len(study.panels) > 1:
        best, rate = study.leading.name, study.deciding_rate
        pairs = [c for c in study.comparisons if c.rate == rate and best in (c.a, c.b)]
        yield f"Of the {len(study.panels)} data sets, take {best}."
        names = {panel.name: panel.name for panel in study.panels}
        yield from _standing(f"At {_TASKS[rate]}, {best}", best, pairs, names, "set")


def _decision(panel: Panel) -> Sentences:
    judgement, name = panel.judgement, _name(panel, panel.recommended)
    unless = f", unless {_CONDITIONS[panel.dissent.rate]}" if panel.dissent else ""
    if judgement and panel.is_fused:
        yield from _fusing(panel, judgement)
        return
    if judgement:
        yield from _not_fusing(panel, judgement)
    elif len(panel.matchers) > 1:
        yield f"Use {name}{unless}." if panel.comparisons else f"{name} made the fewest errors."
    if panel.recommended.label != panel.best_matcher:
        yield _Spare("Standardised means that the model rescales the scores of each search.", 0)
        return
    names = {key: _name(panel, row) for key, row in panel.matchers.items()}
    subject = f"At {_TASKS[panel.criterion]}, it" if panel.has_searches else "It"
    if judgement and not panel.has_searches:
        subject = f"Alone, {name}"  # "It" might be the fusion.
    comparisons = panel.against_best(panel.criterion)
    yield from _standing(subject, panel.best_matcher, comparisons, names, "matcher")


def _margin(judgement: Judgement) -> str:
    return f"{100 * judgement.margin:.2g} percentage point{'s' * (judgement.margin != 0.01)}"


def _fusing(panel: Panel, judgement: Judgement) -> Sentences:
    subsets, count = panel.subsets, len(panel.matchers)
    assert subsets
    names = panel.names_in(subsets.smallest)
    everyone = "both matchers" if count == 2 else f"all {count} matchers"
    if len(names) == 1:
        yield f"Fuse (combine) the scores of {everyone}."
        yield f"The gain is real but small: {names[0]} alone is within {_margin(judgement)}."
        return
    tried = " tried" * subsets.is_greedy
    if len(names) < count:
        smallest = f"the smallest set{tried} that will do"
        yield f"Buy {listed(names)}, {smallest}, and fuse (combine) their scores."
    else:
        yield f"Fuse (combine) the scores of {everyone}: no smaller set{tried} will do."
    if subsets.tied:
        sets = ["+".join(panel.names_in(subset)) for subset in subsets.tied]
        yield _Spare(f"Other sets tie with it: {_some(sets, 'set')}.", 0)
    task = _TASKS[judgement.criterion]
    yield _Spare(f"A set will do if it is within {_margin(judgement)} of the best at {task}.", 3)
    if judgement.gain.interval[0] < judgement.margin:
        yield _Spare(f"The gain is real, but may be under {_margin(judgement)}.", 2)


def _not_fusing(panel: Panel, judgement: Judgement) -> Sentences:
    best, is_real = judgement.called(judgement.best_matcher), judgement.gain.interval[0] > 0
    if judgement.decision == "keep":
        gain = "brings a real gain, but" if is_real else "gains"
        yield f"Keep {best} alone: combining the matchers {gain} less than {_margin(judgement)}."
        return
    unbeaten = [name for name, gain in judgement.gains.items() if gain.interval[0] <= 0]
    if judgement.single == (1 if judgement.criterion == "rank1" else 0):
        reason = "show an error that combining matchers might mend"
    elif not is_real:
        reason = "tell whether combining the matchers helps"
    elif unbeaten:
        reason = f"show that combining the matchers also improves on {unbeaten[0]}"
    else:
        reason = "rule out that the gain from combining matchers is luck, or mere rescaling"
    yield f"Undecided, so use {best} alone for now: this test is too small to {reason}."
    if panel.people_to_decide:
        yield _Spare(f"A verdict takes a test on about {panel.people_to_decide:,} people.", 1)


def _against(panel: Panel, rate: str) -> str:
    """The figure to set beside the answer's: of the best matcher, or of the only other one."""
    others = [row for row in panel.matchers.values() if row.label != panel.best_matcher]
    rival = panel.matchers[panel.best_matcher] if panel.is_fused else next(iter(others), None)
    figure = rival.rate(rate) if rival and (panel.is_fused or len(others) == 1) else None
    if rival is None or figure is None or rival.gallery != panel.advised.gallery:
        return ""
    alone = " alone" * panel.is_fused
    return f", against {rate_text(rate, figure.value)} for {_name(panel, rival)}{alone}"


def _searches(panel: Panel) -> Sentences:
    row, name = panel.advised, _name(panel, panel.advised)
    rank1, outlook, untrained = row.headline.rank1, row.among_everybody, panel.best_untrained
    if outlook and outlook.rank1:
        yield (
            f"Among all {outlook.gallery:,} people, {name} should put the right person first in "
            f"{percent(outlook.rank1.rank1)} of searches {likely(outlook.rank1.estimate)}."
        )
        groups = f"groups of {row.gallery:,} people left out of its training"
        yield _Spare(f"That is forecast from {groups}.", 1)
    else:
        among = f"Among {row.gallery:,} people" if row.gallery else "In this test"
        among += " left out of its training" * bool(row.everybody)
        searches = "a random sample of the searches" if row.probes_offered else "searches"
        yield (
            f"{among}, {name} puts the right person first in {percent(rank1.value)} of "
            f"{searches} {likely(rank1)}{_against(panel, 'rank1')}."
        )
    nested = panel.smallest_nested_rank1 if row is panel.smallest else None
    if nested is not None and percent(nested) != percent(rank1.value):
        yield _Spare(f"Without the luck of choosing the set here, expect {percent(nested)}.", 0)
    if row.everybody and untrained:
        rate = percent(untrained.headline.rank1.value)
        yield _Spare(
            f"Untrained, {_name(panel, untrained)} gets {rate} among all {untrained.gallery:,}.", 0
        )
    if row.is_uneven:
        by_search = f"by search it is {percent(row.rank1.value)}"
        yield _Spare(f"That counts each person once, as a few have most searches; {by_search}.", 0)


def _trials(panel: Panel) -> Sentences:
    row = panel.advised
    assert row.verification
    eer, folds = row.verification.eer, row.fold_accuracy
    extent = f"Among {panel.people:,} people" if panel.people else "In this test"
    yield (
        f"{extent}, {_name(panel, row)} gets {error_rate(eer.value)} of comparisons wrong "
        f"{likely(eer, error_rate)}{_against(panel, 'eer')}."
    )
    yield "That is if impostors get through as often as genuine attempts are rejected."
    if folds:
        accuracy = f"{folds.mean:.2%} ± {folds.standard_error:.2%}"
        yield _Spare(f"By the benchmark's own rules, its accuracy is {accuracy}.", 2)


def _better_at_the_threshold(panel: Panel) -> Row | None:
    """The matcher that surely misses fewer at its threshold than the one advised, if any does."""
    dissent = panel.dissent
    if dissent is None or dissent.better is None or dissent.rate not in ("fnir", "fnmr"):
        return None
    rival = panel.matchers[dissent.better]
    is_plain = panel.advised.label == panel.best_matcher and not _other_verdict(panel)
    return rival if is_plain and rival.gallery == panel.advised.gallery else None


def _threshold(panel: Panel) -> Sentences:
    rival = _better_at_the_threshold(panel)
    row, rate = rival or panel.advised, "fnir" if panel.has_searches else "fnmr"
    missed, outlook = row.rate(rate), row.among_everybody
    if missed is None or row.threshold is None:
        yield _no_threshold(row)
        return
    threshold, aim = (
        row.threshold,
        "turn strangers away" if panel.has_searches else "keep impostors out",
    )
    if outlook and outlook.found and outlook.threshold is not None:
        threshold, missed = outlook.threshold, outlook.found.missed
    elif row.everybody:
        aim += f" among {row.gallery:,} people"
    value = "fused score" if panel.is_fused else "distance" if row.kind == "distances" else "score"
    source = f" from {SMALLEST_MODEL_FILE}" * (row is panel.smallest)
    instead = f"{_name(panel, row)} is better (pass --verdict-on {rate}): " * bool(rival)
    level = threshold_words(threshold, row.kind)
    yield f"To {aim}, {instead}accept only a {value} {level}{source}."

    other = panel.recommended.rate(rate) if row is not panel.recommended else None
    whose = _name(panel, panel.recommended) if rival else f"all {len(panel.matchers)} matchers"
    against = f", against {error_rate(other.value)} with {whose}" if other else ""
    errors = f"{100 * row.fpir:g}% of strangers get through, and {{}} of enrolled people are missed"
    if not panel.has_searches:
        let_through = f"{100 * panel.options.fmrs[0]:g}% of impostors' attempts get through"
        errors = f"{let_through}, and {{}} of genuine ones are rejected"
    yield f"Then {errors.format(error_rate(missed.value))} {likely(missed, error_rate)}{against}."


def _no_threshold(row: Row) -> str:
    point = row.operating_point
    if row.verification and row.outcome is None:
        first = row.verification.fnmr_at_fmr[0]
        return (
            f"There is no threshold that lets only {100 * first.fmr:g}% of impostors through: that "
            f"takes {first.trials_needed:,} comparisons of different people, or a larger --fmr."
        )
    if point is None or row.searches is None:
        return "Ranks give no threshold for turning strangers away: that takes scores."
    needs = f"{point.searches_needed:,} searches by {point.people_needed:,} people"
    if not row.searches.can_remove_mates:
        needs = "longer lists, or searches by strangers"
    return f"This test cannot give a threshold for turning strangers away: that takes {needs}."


def _other_verdict(panel: Panel) -> Judgement | None:
    """A verdict on fusing, by another rate, that is sure and is not the one given."""
    asked = panel.judgement.decision if panel.judgement else None
    others = (j for j in panel.judgements.values() if j.decision not in (asked, "undecided"))
    return next(others, None)


def _disagreement(panel: Panel) -> Sentences:
    """Where another rate would decide otherwise."""
    other, dissent = _other_verdict(panel), panel.dissent
    if other:
        rate, best = other.criterion, other.called(other.best_matcher)
        advice = (
            "combining the matchers pays" if other.decision == "fuse" else f"{best} alone will do"
        )
        fused, alone = (rate_text(rate, value) for value in (other.fused, other.single))
        finding = f"{advice}: {fused} {_OUTCOMES[rate]} combined, and {alone} alone"
    elif dissent and dissent.better and not (panel.is_fused or _better_at_the_threshold(panel)):
        rate, rival = dissent.rate, panel.matchers[dissent.better]
        theirs, ours = (
            rate_text(rate, dissent.value_of(n)) for n in (rival.label, panel.best_matcher)
        )
        among = f" among {dissent.gallery:,}" if rival.gallery != panel.advised.gallery else ""
        finding = (
            f"{_name(panel, rival)} is better: {theirs} {_OUTCOMES[rate]}{among}, against {ours}"
        )
    else:
        return
    yield f"But if {_CONDITIONS[rate]}, {finding} (pass --verdict-on {rate})."


def _sizes(panel: Panel) -> Sentences:
    row, asked = panel.advised.headline, sorted(set(panel.options.forecast_gallery), reverse=True)
    if not panel.has_searches:
        if asked:
            yield "Single comparisons give no forecast for searches among many people."
    elif row.gallery is None:
        yield "These lists do not show how many people were searched: pass --gallery-size."
    elif asked and row.forecast.pilot:
        whose = f" with {_name(panel, panel.advised)}" * bool(_better_at_the_threshold(panel))
        for place, gallery in enumerate(asked):
            sentences = _at_size(row, row.outlook(gallery), whose)
            yield _Spare(" ".join(sentences), 4 if place else -1)
        beyond = [plan for plan in panel.large_galleries if panel.is_beyond_reach(plan)]
        yield from (_Spare(_by_the_model(plan), 1) for plan in beyond[-1:])
    elif row.forecast.reason:
        needed = FOLDS * MIN_GALLERY if row.everybody else MIN_PEOPLE
        yield f"We cannot tell how more people would fare until {needed} are tested."
    else:
        yield _Spare(_largest(panel, row), 0)


def _by_the_model(plan: LargeGallery) -> str:
    size, chosen = f"{plan.gallery:,} people", plan.chosen
    if chosen is None or plan.verdict in ("undecided", "contradicted"):
        return f"A mathematical model cannot tell from this test which matchers {size} need."
    names = _some(list(chosen.matchers), "matcher")
    missed = f"{percent(chosen.fnir)} {likely(Estimate(chosen.fnir, chosen.band))}"
    if plan.verdict == "met":
        return f"By an unconfirmed mathematical model, {size} need {names}, which miss {missed}."
    return f"By an unconfirmed mathematical model, even the best set misses {missed} among {size}."


def _at_size(row: Row, outlook: Outlook, whose: str) -> Iterator[str]:
    among, for_threshold = f"{outlook.gallery:,} people", outlook.people_needed_for_threshold
    if outlook.people_needed:
        also = f", or {for_threshold:,} for a threshold" if for_threshold else ""
        test = f"every score of a test on {outlook.people_needed:,} people"
        yield f"There is no forecast for {among}: that takes {test}{also}."
        return
    if outlook.rank1 is None:
        yield f"The lists are too short to show who would be first among {among}."
        return
    length, holds = outlook.list_length.measured if outlook.list_length else None, ""
    if length and length > 1:
        holds = (
            f", and among the top {two_digits(length, up=True):,} in {100 * row.target_hit_rate:g}%"
        )
    first = f"{percent(outlook.rank1.rank1)} of searches {likely(outlook.rank1.estimate)}"
    yield f"Among {among}{whose}, expect the right person first in {first}{holds}."
    if outlook.found and outlook.threshold is not None:
        level, missed = threshold_words(outlook.threshold, row.kind), outlook.found.missed
        yield f"There, a threshold {level} misses {percent(missed.value)} {likely(missed)}."
    elif for_threshold:
        yield f"A threshold for that size takes a test on {for_threshold:,} people."


def _largest(panel: Panel, row: Row) -> str:
    """How many people keep the target: with everybody enrolled, and with strangers too."""
    target, open_set = panel.options.target_rank1, row.open_set_forecast
    goal, closed = f"{100 * target:g}% of searches", _people_up_to(row.forecast, target)
    name = _name(panel, panel.advised) if _better_at_the_threshold(panel) else "it"
    if closed is None:
        fewest = row.forecast.points[0].gallery
        return f"Even among {fewest:,} people, {name} is right in under {goal}."
    only = "only " * (row.rank1.value < target)
    sentence = f"Expect {name} to be right in {goal} {only}among {closed}."
    if open_set is None:
        return sentence
    found = _people_up_to(open_set.found, target)
    holds = f"that holds among {found}" if found else "it never is"
    return f"{sentence} With strangers turned away, {holds}."


def _people_up_to(forecast: Forecast, target: float) -> str | None:
    size, low, high = (forecast.largest_gallery(target, end) for end in (None, 0, 1))
    if size is None:
        return None
    last = forecast.points[-1]
    lowest = f"{two_digits(low):,}" if low else "fewer"
    if last.rank1 >= target or last.band[1] >= target or not low:
        people = f"{two_digits(size):,} people"
        extent = f"up to at least {people}" if last.rank1 >= target else f"up to {people}"
        doubt = f" (perhaps {'only ' * bool(low)}{lowest})" if low != size else ""
        return extent + doubt
    highest = f"{two_digits(high or size):,}"
    return f"up to {two_digits(size):,} people" + f" (likely {lowest}-{highest})" * (
        lowest != highest
    )


def _caveats(panel: Panel) -> Sentences:
    encodings = [data.encoding for data in panel.datasets if data.has(panel.advised.label)]
    if encodings and encodings[0].encoder == PIXELS and encodings[0].image_shape:
        yield _Spare("This measures pixels, which a real recogniser may far outdo.", 1)
    # A gap beyond chance is a warning, and stands beside the answer already.
    for gap in () if panel.groups_are_people else panel.group_gaps:
        if not gap.is_real:
            words = gap_sentence(gap)
            yield _Spare(words[0].upper() + words[1:], 2)
