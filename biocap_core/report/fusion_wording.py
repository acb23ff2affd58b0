"""The fusion report's opening answer, in plain words."""

from biocap_core.data import WARNING
from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.verdict import Verdict
from biocap_core.report.common import SIMULATED_NOTICE, counted, percent
from biocap_core.report.forecast import gallery_sentence
from biocap_core.report.fusion_results import Findings


def answer(found: Findings) -> list[str]:
    """The paragraphs that open the report, and that the command prints."""
    verdict, scores = found.study.verdict, found.scores
    searched = counted(len(scores.mates) - found.unmated, "probe") + " with a mate"
    if scores.gallery_size:
        searched += f" in a gallery of {scores.gallery_size:,}"
    if found.unmated:
        searched += f", beside {found.unmated:,} without one"
    if verdict:
        paragraphs = [f"{_decision(verdict)} {_evidence(verdict)} Measured on {searched}."]
    else:
        rank1 = found.recommended.rank1
        low, high = map(percent, rank1.interval)
        paragraphs = [
            f"{scores.names[0]} puts the right person first in {percent(rank1.value)} of searches "
            f"(95% interval {low} to {high}). Measured on {searched}."
        ]
    subject = "the fusion" if verdict and verdict.decision == "fuse" else None
    subject = subject or (verdict.best_matcher if verdict else "it")
    outlook = gallery_sentence(found.recommended.forecast, found.target_rank1)
    paragraphs.append(f"With {subject}, {_list_length(found)} {outlook}".strip())
    paragraphs += [note for note in scores.provenance.notes if note.startswith(WARNING)]
    return [SIMULATED_NOTICE, *paragraphs] if scores.provenance.simulated else paragraphs


def points(gain: Estimate) -> tuple[str, str]:
    """A gain and its interval, in percentage points."""
    value, low, high = (f"{100 * x:+z.1f}" for x in (gain.value, *gain.interval))
    return value, f"{low} to {high}"


def _decision(verdict: Verdict) -> str:
    margin = f"{100 * verdict.margin:g}"
    return {
        "fuse": f"Fuse the matchers, with the rule “{METHODS[verdict.method].label}”.",
        "keep": f"Keep {verdict.best_matcher} alone: fusing gains less than {margin} points.",
        "undecided": (
            f"Undecided: there are too few probes to tell a gain of {margin} points from none. "
            f"Until you have more, use {verdict.best_matcher} alone."
        ),
    }[verdict.decision]


def _evidence(verdict: Verdict) -> str:
    gain, interval = points(verdict.gain)
    named = f" ({verdict.best_matcher})" if verdict.decision == "fuse" else ""
    return (
        f"Fusion puts the right person first in {percent(verdict.fused.rank1)} of searches, "
        f"against {percent(verdict.single.rank1)} for the best single matcher{named}: "
        f"{gain} points (95% interval {interval})."
    )


def _list_length(found: Findings) -> str:
    length = found.recommended.list_length(found.target_hit_rate)
    goal = f"holds the right person in {100 * length.target:g}% of searches"
    if length.measured is None:
        return f"no list of up to {counted(found.recommended.ranks.last_rank, 'candidate')} {goal}."
    sentence = f"a list of {counted(length.measured, 'candidate')} {goal}"
    if length.assured is None:
        return f"{sentence}, but these probes cannot confirm that for any length."
    if length.assured == length.measured:
        return f"{sentence}, even allowing for sampling error."
    return f"{sentence}; allow {length.assured:,} to cover sampling error."
