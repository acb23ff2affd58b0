"""Checks of labels that would count as a person, and are none."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from biocap_core.app.messages import WARNING, count_of, examples, option_text, with_ids
from biocap_core.app.protocol.checks.doubt import Doubt, Findings
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.junk_labels import STATISTICS, SUMMARIES, placeholders
from biocap_core.app.reading.names import words
from biocap_core.app.reading.tables.ids import name_key

# These may be somebody's initials or number, unless they have far more samples than anybody else.
_POSSIBLE_CODE = re.compile(r"0+|NA|-\d+|9{2,}")


@dataclass(frozen=True, eq=False)
class Labelled:
    """How many samples of one input have each label.

    Attributes
    ----------
    paired
        Labels that name one probe and one entry of scores. Those are likely names, and do no harm.
    lone
        Labels that stand on one side of a matrix alone.
    """

    source: str
    samples: Counter[str]
    paired: frozenset[str] = frozenset()
    lone: frozenset[str] = frozenset()

    @classmethod
    def of_scores(cls, matcher: Comparisons) -> Self:
        """The people of the gallery and, if it has a label such as ``unknown``, of the probes."""
        probes, entries = matcher.probes, matcher.entries
        people = entries.ids if entries.people is None else entries.people
        if probes.people is not None and placeholders(set(people)):
            people = np.concatenate([people, probes.people])
        are_names = probes.people is None and entries.people is None and entries.index.is_unique
        paired = frozenset(filter(str.isalpha, probes.ids)) if are_names else frozenset()
        lone = (
            frozenset(probes.ids) ^ frozenset(entries.ids) if matcher.cells is None else frozenset()
        )
        return cls(matcher.source, Counter(people.tolist()), paired, lone)


def _ignoring(labels: list[str]) -> str:
    return " ".join(option_text("ignore", label) for label in labels)


def placeholder(labelled: Labelled) -> Findings:
    """A label such as ``unknown`` or −1."""
    samples, source = labelled.samples, labelled.source
    suspects = sorted(placeholders(samples))
    for label in labelled.paired.intersection(suspects):
        suspects.remove(label)
        note = (
            f"{WARNING}in {source}, a word that often means nobody counted as somebody's name. If "
            "it is none, leave it out."
        )
        yield with_ids(note, _ignoring([label]))
    largest = [pair for pair in samples.most_common(len(suspects) + 2) if pair[0] not in suspects]
    if len(largest) > 1 and _POSSIBLE_CODE.fullmatch(largest[0][0]):
        (code, most), (_, next_most) = largest[:2]
        # Beside other such labels it is likelier, as Market-1501's 0000 is beside -1.
        if most > (1 if suspects else 2) * next_most and (suspects or code[0] != "0"):
            suspects.append(code)
        elif most > 2 * next_most:
            note = (
                f"{WARNING}in {source}, one label has {most:,} samples, far more than anybody "
                "else. If it marks junk, leave it out."
            )
            yield with_ids(note, _ignoring([code]))
    if suspects:
        count = sum(samples[label] for label in suspects)
        yield Doubt(
            f"{source}: {examples(suspects, 6)} would count as "
            f"{'people' if len(suspects) > 1 else 'a person'}, with {count_of(count, 'sample')}; "
            f"to leave them out, pass {_ignoring(suspects)}"
        )


def summary(labelled: Labelled) -> Findings:
    """A spreadsheet's row or column of totals or means."""
    suspects = {
        label for label in labelled.lone if label[:1].isalpha() and name_key(label) in STATISTICS
    }
    # Among IDs with numbers, a word or two on one side alone more likely head a summary.
    unnumbered = [label for label in labelled.samples if not any(map(str.isdigit, label))]
    if len(unnumbered) <= min(2, len(labelled.samples) / 10):
        suspects |= labelled.lone.intersection(unnumbered).difference(placeholders(unnumbered))
    for label, count in labelled.samples.items():
        if label[-1:].isalpha() and label not in labelled.paired:
            is_named = name_key(label) in SUMMARIES
            if is_named or (count > 1 and SUMMARIES.intersection(words(label)[-1:])):
                suspects.add(label)
    if suspects:
        yield Doubt(
            f"{labelled.source}: {examples(sorted(suspects))} would count as a person; if it is a "
            f"summary, pass {_ignoring(sorted(suspects))}"
        )
