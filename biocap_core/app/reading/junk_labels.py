"""Labels that stand for nobody: those given to --ignore, and those that look as if they should."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, option_text, with_ids
from biocap_core.app.reading.names import joined
from biocap_core.app.reading.tables.ids import id_text, name_key, plain_whole_numbers

#: What a spreadsheet calls a row or column that it computed from the others.
SUMMARIES = frozenset({"total", "totals", "grandtotal", "subtotal", "mean", "average", "avg"})
#: Where no person could be meant, these too.
STATISTICS = SUMMARIES | joined("sum max min maximum minimum median count sd std stdev stddev")
#: Labels of enrolled strangers, who are all different people.
DISTRACTORS = frozenset({"distractor", "distractors", "distracter", "background", "filler"})
_PLACEHOLDERS = DISTRACTORS | joined(
    "unknown unknowns unk unidentified unlabeled unlabelled unassigned junk noise outlier other "
    "others none null nan nobody nomatch nomate notfound missing invalid pad padding impostor "
    "imposter stranger notidentified unbekannt inconnu desconocido"
)
_PLACEHOLDERS |= joined("unknown unidentified", "person subject speaker face user id")
# -1, also as an unsigned integer prints it.
_PLACEHOLDER_CODES = frozenset(
    {"-1", "-1.0", "?", "-", "n/a", "#n/a", "\\n", str(2**32 - 1), str(2**64 - 1)}
)
_DIGIT = re.compile("[0-9]")


class Ignored:
    """The labels given to --ignore, and which of them have been met.

    Those that a model has ``remembered`` need not be.

    Attributes
    ----------
    tables_with_attacks
        The names of the tables that lost rows to a label or a type of attack.
    """

    def __init__(self, labels: Iterable[str] = (), remembered: Collection[str] = ()) -> None:
        texts = [id_text(label) for label in (*labels, *remembered)]
        self.labels = [plain_whole_numbers(np.array([text], object))[0] for text in texts]
        self.tables_with_attacks: set[str] = set()
        self._met = set(remembered)
        self._of_trials_alone: set[str] = set()

    def kinds_of_trial(self, values: Iterable[str]) -> list[str]:
        """Those that are to be left out among a column's labels or types of attack."""
        wanted = {label.casefold(): label for label in self.labels}
        named = {value: wanted.get(value.removesuffix(".0").casefold()) for value in values}
        met = set(filter(None, named.values()))
        self._met |= met
        # The 1 of a column is_attack does not also mean the person 1.
        self._of_trials_alone |= set(filter(str.isdecimal, met))
        return [value for value, label in named.items() if label]

    def among(self, people: np.ndarray | None, ids: np.ndarray | None = None) -> np.ndarray:
        """Which samples are nobody. A label is a person if there is one so called, else an ID."""
        sides = [side for side in (people, ids) if side is not None]
        is_nobody = np.zeros(len(sides[0]), dtype=bool)
        left = set(self.labels) - self._of_trials_alone
        for side in sides if left else ():
            spellings = [*left, *(f"{label}.0" for label in left)]
            matches = pd.Index(side, dtype=object).isin(spellings)
            is_nobody |= matches
            met = {*side[matches], *(label.removesuffix(".0") for label in side[matches])}
            self._met |= met
            left -= met
        return is_nobody

    def worth_remembering(self) -> tuple[str, ...]:
        """The labels that stand for nobody in any file. The others may be somebody's name."""
        return tuple(placeholders(self.labels))

    def notes(self) -> list[str]:
        """A warning for each label that no input holds."""
        unmet = [option_text("ignore", label) for label in self.labels if label not in self._met]
        return [
            with_ids(f"{WARNING}an --ignore matches no person or sample.", option)
            for option in unmet
        ]


def placeholders(labels: Iterable[str]) -> list[str]:
    """The labels, among these distinct ones, that people write where they have no name."""
    labels = list(labels)
    # Among other negative numbers, -1 is one more.
    counts_down = "-2" in labels and "-3" in labels
    return [
        label
        for label in labels
        if (label.lower() in _PLACEHOLDER_CODES and not counts_down)
        or (not _has_number(label) and label != "Nan" and name_key(label) in _PLACEHOLDERS)
    ]


def _has_number(label: str) -> bool:
    return label[-1:].isdigit() or _DIGIT.search(label) is not None
