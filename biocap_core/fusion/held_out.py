"""Searching with any method on any matchers, fitted without each probe's fold."""

from collections.abc import Iterable, Sequence

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.evaluation.folds import FOLDS
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.engine import search
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.scale import on_one_scale
from biocap_core.fusion.training import TrainingSample
from biocap_core.parallel import thread_map

#: A key of `METHODS`, and the positions of the matchers that it fuses.
Choice = tuple[str, tuple[int, ...]]
ALL_FOLDS = tuple(range(FOLDS))


def without(items: tuple[int, ...], left_out: int) -> tuple[int, ...]:
    """The folds or matchers other than one."""
    return tuple(item for item in items if item != left_out)


TRAINING_FOLDS = [without(ALL_FOLDS, fold) for fold in ALL_FOLDS]


class HeldOutRules:
    """Fits each rule on each set of folds once, and searches with it once."""

    def __init__(self, scores: ScoreSet, sample: TrainingSample, folds: np.ndarray) -> None:
        self._scores, self.sample, self.folds = scores, sample, folds
        self._fitted: dict[tuple[Choice, tuple[int, ...]], Rule] = {}
        self._searches: dict[Choice, Searches] = {}
        self._with_rivals: set[Choice] = set()
        self._expected: dict[Choice, bool] = {}

    def fit(self, choice: Choice, folds: tuple[int, ...] = ALL_FOLDS) -> Rule:
        """The rule as fitted on these folds."""
        method, matchers = choice
        if method == SingleMatcher.method:
            return SingleMatcher(matchers)
        if (choice, folds) not in self._fitted:
            self._fitted[choice, folds] = METHODS[method].fit(self.sample.training(folds, matchers))
        return self._fitted[choice, folds]

    def fold_rules(self, choice: Choice) -> list[Rule]:
        """The rule as fitted without fold 0, without fold 1, and so on."""
        return [self.fit(choice, folds) for folds in TRAINING_FOLDS]

    def expect(self, choices: Iterable[Choice], with_rivals: bool) -> None:
        """Have the next `search` make these too, so that they need no reading of their own."""
        self._expected |= dict.fromkeys(choices, with_rivals)

    def search(
        self,
        choices: Iterable[Choice],
        keeping: Sequence[Choice] = (),
        thinning: int = 1,
        with_rivals: bool = True,
    ) -> dict[Choice, Searches]:
        """Each choice's searches, in the units of its fit on all folds, from one reading.

        Choices in ``keeping`` also keep one in ``thinning`` of their non-mated scores. Searches
        that will not be forecast save memory without ``with_rivals``.
        """
        choices = list(choices)
        is_known = set(self._with_rivals if with_rivals else self._searches) - set(keeping)
        wanted = self._expected | {c: with_rivals for c in choices if c not in is_known}
        new, self._expected = list(wanted), {}
        if new:
            rules = thread_map(self.fold_rules, new, "Fitting the rules")
            kept = {new.index(choice): thinning for choice in keeping}
            trainings = [self.sample.training(folds) for folds in TRAINING_FOLDS]
            self._with_rivals.update(choice for choice in new if wanted[choice])
            outcomes = search(self._scores, rules, self.folds, kept, list(wanted.values()))

            def scaled(place: int) -> Searches:
                final = self.fit(new[place])
                return on_one_scale(outcomes[place], rules[place], final, trainings, self.folds)

            scaled_outcomes = thread_map(scaled, range(len(new)), "Joining the folds")
            self._searches.update(zip(new, scaled_outcomes, strict=True))
        return {choice: self._searches[choice] for choice in choices}
