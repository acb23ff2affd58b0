"""From what score files hold to what is counted: name the people, decide, question, and apply."""

from dataclasses import replace
from functools import partial

from biocap_core.app.protocol.checks import ask
from biocap_core.app.protocol.checks.files import ScoreFiles
from biocap_core.app.protocol.checks.people import Labelled
from biocap_core.app.protocol.checks.scores import AllScored, Scored
from biocap_core.app.protocol.decide import Decided, decide
from biocap_core.app.protocol.keys import with_labels
from biocap_core.app.protocol.naming import truth_without_junk_labels, with_people
from biocap_core.app.protocol.record import Protocol
from biocap_core.app.protocol.searches import score_set
from biocap_core.app.protocol.self_comparisons import perfect_matches
from biocap_core.app.protocol.trial_lists import new_trials, trial_set
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.data import Matcher, ScoreSet
from biocap_core.parallel import thread_map


def settle(files: ScoreFiles) -> tuple[ScoreSet | TrialSet, Protocol]:
    """The searches or the trials, and the protocol that made them."""
    request = files.request
    request.notes.extend(ask([files, files.spellings], request.accepted))
    inputs, truth = _named(files)
    request.notes.extend(ask(map(Labelled.of_scores, inputs.values()), request.accepted))
    decided = decide(inputs, truth, request)
    request.notes.extend(ask([decided], request.accepted))
    scores: ScoreSet | TrialSet
    if not decided.protocol.trials:
        scores = score_set(decided)
        scored = thread_map(partial(_scored, scores, decided), scores.matchers, "Checking")
    elif request.labelled:
        scores = trial_set(decided)
        scored = [Scored.of_trials(t, inputs[t.name].source, request) for t in scores.matchers]
    else:
        scores, scored = new_trials(inputs), []
    request.notes.extend(ask([AllScored(scored), *scored], request.accepted))
    return scores, decided.protocol


def _named(files: ScoreFiles) -> tuple[dict[str, Comparisons], Truth | None]:
    """The matchers with their people, and the truth, both without what --ignore leaves out."""
    inputs, truth, request = files.inputs, files.truth, files.request
    lacks_ids = not all(matcher.has_ids for matcher in inputs.values()) or (
        truth and not truth.has_ids
    )
    if lacks_ids and request.labelled:
        # Rows that go by order must meet their labels before any is left out.
        labelled = with_labels(inputs, truth, request).items()
        inputs = {name: replace(matcher, is_keyed=True) for name, matcher in labelled}
    named = {name: with_people(matcher, files.labels, request) for name, matcher in inputs.items()}
    if truth is not None and not lacks_ids:
        probes, entries = (_left_out(side, inputs, named) for side in ("probes", "entries"))
        truth = truth_without_junk_labels(truth, probes, entries, request)
    request.notes.extend(request.ignored.notes())
    return named, truth


def _scored(scores: ScoreSet, decided: Decided, matcher: Matcher) -> Scored:
    name = matcher.name
    given, request = decided.inputs[name], decided.request

    def finds_itself() -> bool:
        return not request.apart and perfect_matches(name, given, decided.persons[name]) is not None

    scored = Scored.of_search(matcher, scores, given.source, request, is_settled=False)
    return replace(scored, finds_itself=finds_itself, heading=given.heading)


def _left_out(role: str, before: dict[str, Comparisons], after: dict[str, Comparisons]) -> set[str]:
    """The IDs that --ignore took from one side. Mere positions may have been renamed instead."""
    earlier = [getattr(matcher, role) for matcher in before.values()]
    later = [getattr(matcher, role) for matcher in after.values()]
    if earlier[0].is_numbered or sum(map(len, earlier)) == sum(map(len, later)):
        return set()
    return set().union(*(side.ids for side in earlier)).difference(*(side.ids for side in later))
