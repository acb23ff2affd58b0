"""The one sentence near the top of every report that says what was compared."""

import numpy as np

from biocap_core.app.messages import count_of
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.trials import Trials


def _people(count: int) -> str:
    return count_of(count, "person", "people")


def left_out_clause(self_comparisons: int, alike: int, apart: str | None) -> str:
    """``; 36 self-comparisons left out``, or ``""``."""
    parts: list[str] = [count_of(self_comparisons, "self-comparison")] if self_comparisons else []
    if alike:
        parts.append(f"{count_of(alike, 'mated comparison')} with the same {apart}")
    return f"; {' and '.join(parts)} left out" if parts else ""


def searches_sentence(
    scores: ScoreSet, entries: int = 0, is_all_pairs: bool = False, left_out: str = ""
) -> str:
    """The sentence for searches. ``entries`` counts gallery samples, before merging by person."""
    size = scores.gallery_size
    if all(matcher.depth for matcher in scores.matchers):
        longest = max(matcher.depth or 0 for matcher in scores.matchers)
        gallery = f"of {_people(size)}" if size else "of unknown size"
        against = f"with a list of up to {count_of(longest, 'candidate')} from a gallery {gallery}"
    elif is_all_pairs:
        against = f"against the other {count_of(entries - 1, 'sample')}"
    elif size and entries > size:
        against = f"against {count_of(entries, 'sample')} of {_people(size)}"
    else:
        against = f"against a gallery of {_people(len(scores.gallery_subjects))}"
    unmated = int(np.sum(scores.mates < 0))
    strangers = f"; {unmated:,} of the probes {'has' if unmated == 1 else 'have'} no mate"
    return (
        f"{count_of(len(scores.mates), 'probe')} of {_people(scores.person.max() + 1)}, each "
        f"{against}{strangers if unmated else ''}{left_out}."
    )


def trials_sentence(trials: Trials, people_are_named: bool, left_out: str) -> str:
    """The sentence for a list of 1:1 trials."""
    mated = int(trials.mated.sum())
    people = np.count_nonzero(np.bincount(np.append(trials.probe_person, trials.gallery_person)))
    among = f", among {_people(int(people))}" if people_are_named else ""
    return (
        f"{len(trials.mated):,} trials of one sample against another, {mated:,} mated and "
        f"{len(trials.mated) - mated:,} not{among}{left_out}."
    )


def samples_sentence(samples: SampleSet) -> str:
    """Say what a data set holds, and which of its samples are enrolled."""
    size = count_of(samples.features.shape[1], "pixel" if samples.image_shape else "feature")
    enrolled = "each person's first is enrolled"
    if samples.is_enrolled is not None:
        people = len(np.unique(samples.person[samples.is_enrolled]))
        enrolled = f"{samples.is_enrolled.sum():,} are enrolled, of {_people(people)}"
    apart = "; mates with the same --apart are not compared" if samples.settings is not None else ""
    return (
        f"{count_of(len(samples.labels), 'sample')} of {_people(samples.identities)}, with {size} "
        f"each; {enrolled}, and the other {len(samples.probe_rows):,} are "
        f"probes{pooling_clause(samples)}{apart}{samples.provenance.compared}."
    )


def pooling_clause(samples: SampleSet) -> str:
    """How a person's enrolled samples count, if anybody has several; else ``""``."""
    if np.bincount(samples.person[samples.gallery_rows]).max() == 1:
        return ""
    how = "as the mean of their samples" if samples.pool == "mean" else "by their best sample"
    return f"; an enrolled person scores {how}"
