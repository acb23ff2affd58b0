"""The fusion rules on offer. To add one, write its class here and list it in `METHODS`."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from biocap_core.fusion import linear
from biocap_core.fusion.block import Block
from biocap_core.fusion.logistic import fit_log_ratio
from biocap_core.fusion.rules import Rule, Training
from biocap_core.fusion.softmax import fit_softmax
from biocap_core.fusion.straightening import Curve, fit_curve, straightened


@dataclass(frozen=True)
class Learned(Rule):
    """A weighted sum of features: ``weights[name][j]`` for each `Block` attribute ``name``."""

    known_features: ClassVar = ("raw", "z", "closeness", "reciprocal_ranks", "scored")
    features: ClassVar[tuple[str, ...]]
    weights: dict[str, tuple[float, ...]]

    def __post_init__(self) -> None:
        unknown = set(self.weights) - set(self.known_features)
        if unknown:
            raise ValueError(f"no feature is called {min(unknown)!r}")

    @classmethod
    def formula(cls) -> str:
        return "learned"

    @classmethod
    def fit(cls, training: Training) -> Self:
        block, matchers = training.block, list(training.matchers)
        slots = block.mate_slots
        candidates = np.logical_or.reduce(block.scored[matchers])
        usable = (slots >= 0) & candidates[np.arange(len(slots)), slots]
        features = np.concatenate([getattr(block, n)[matchers][:, usable] for n in cls.features])
        weights = fit_softmax(features, candidates[usable], slots[usable])
        by_feature = map(tuple, weights.reshape(len(cls.features), -1).tolist())
        return cls(training.matchers, dict(zip(cls.features, by_feature, strict=True)))

    def score(self, block: Block) -> np.ndarray:
        terms = (
            self.weighted_sum(self._feature(block, name), weights)
            for name, weights in self.weights.items()
            if name != "scored" and any(weights)
        )
        fused = next(terms, None)
        fused = np.zeros(block.scores.shape[1:]) if fused is None else fused
        for term in terms:
            fused += term
        # Nearly everything is scored, so it is quicker to take the bonus from what is not.
        bonuses = self.weights.get("scored", ())
        fused += sum(bonuses) + getattr(self, "offset", 0)
        for j, bonus in zip(self.matchers, bonuses, strict=False):
            fused.reshape(-1)[block.unscored[j]] -= bonus
        return fused

    def _feature(self, block: Block, name: str) -> np.ndarray:
        return getattr(block, name)


class LearnedOnScores(Learned):
    """A sum of standardised scores, with weights learned from the mates."""

    method, label = "learned_scores", "learned, on scores"
    features = ("z", "scored")
    needs_scores = True


class LearnedOnRanks(Learned):
    """A sum of −ln(rank) and 1 / rank, with weights learned from the mates."""

    method, label = "learned_ranks", "learned, on ranks"
    features = ("closeness", "reciprocal_ranks", "scored")


@dataclass(frozen=True)
class LikelihoodRatio(Learned):
    """A log-likelihood ratio, linear in the scores once any skew is gone. It fuses trials too."""

    method, label = "likelihood_ratio", "likelihood ratio, 1:1"
    features: ClassVar[tuple[str, ...]] = ("raw", "scored")
    needs_scores, depends_on_search = True, False
    signed = ("scored", "offset")
    offset: float
    curves: tuple[Curve, ...]

    @classmethod
    def formula(cls) -> str:
        return cls.method

    @classmethod
    def fit(cls, training: Training) -> Self:
        matchers, block = list(training.matchers), training.block

        def features(short_lists: Block) -> np.ndarray:
            scored = short_lists.scored[matchers]
            values = np.array([getattr(short_lists, n)[matchers] for n in cls.features[:-1]])
            values[:, ~scored] = np.nan
            is_candidate = scored.any(axis=0).ravel()
            return values.reshape(*values.shape[:2], -1).compress(is_candidate, axis=2)

        mated, non_mated = features(training.mates), features(training.without_mates)
        # A matcher's curve owes nothing to the others, so every set of matchers shares it.
        for j, *sides in zip(matchers, mated[0], non_mated[0], strict=True):
            if j not in training.curves:
                training.curves[j] = fit_curve(*sides)
        curves = tuple(training.curves[j] for j in matchers)
        # The mates that no short list holds are not counted, which errs by their small share.
        odds = max(mated.shape[2], 1) / max(len(block.mate_slots) * training.gallery, 1)
        return cls.fit_to(training.matchers, mated, non_mated, np.log(odds), curves=curves)

    @classmethod
    def fit_to(
        cls,
        matchers: tuple[int, ...],
        mated: np.ndarray,
        non_mated: np.ndarray,
        log_prior_odds: float,
        non_mated_worth: float = 1,
        curves: tuple[Curve, ...] = (),
    ) -> Self:
        """The rule for the arguments of `fit_log_ratio`, whose raw scores it overwrites."""
        curves = curves or tuple(map(fit_curve, mated[0], non_mated[0]))
        for raw in (mated[0], non_mated[0]):
            raw[:] = list(map(straightened, raw, curves))
        weights, bonus, offset = fit_log_ratio(mated, non_mated, log_prior_odds, non_mated_worth)
        by_feature = map(tuple, [*weights.tolist(), bonus.tolist()])
        return cls(matchers, dict(zip(cls.features, by_feature, strict=True)), offset, curves)

    def _feature(self, block: Block, name: str) -> np.ndarray:
        if name != "raw" or not any(self.curves):
            return super()._feature(block, name)
        raw = block.raw.copy()
        for j, curve in zip(self.matchers, self.curves, strict=True):
            raw[j] = straightened(raw[j], curve)
        return block.where_scored(raw)

    def of_trials(self, scores: np.ndarray) -> np.ndarray:
        """The fused score of each trial in ``scores[matcher, trial]``; −inf if all failed."""
        return self.rounded(self.fused_scores(Block.of_trials(scores))[:, 0])


class SearchLikelihoodRatio(LikelihoodRatio):
    """A log-likelihood ratio, linear in each score and in that score standardised in its search."""

    method, label = "search_likelihood_ratio", "likelihood ratio, in a search"
    features = ("raw", "z", "scored")
    depends_on_search = True


class ScoreSum(Rule):
    """The sum of the scores, each standardised within its search."""

    method, label = "score_sum", "normalised score sum"
    needs_scores = True

    def score(self, block: Block) -> np.ndarray:
        return self.weighted_sum(block.z, 1)


@dataclass(frozen=True)
class ReciprocalRank(Rule):
    """The sum of 1 / (constant + rank), with the constant chosen in training."""

    method, label = "reciprocal_rank", "reciprocal rank fusion"
    constant: float

    @classmethod
    def fit(cls, training: Training) -> Self:
        rules = [cls(training.matchers, constant) for constant in (0, 1, 2, 5, 10, 20, 60)]
        return max(rules, key=lambda rule: round(rule.hits(training.block).sum(), 9))

    def score(self, block: Block) -> np.ndarray:
        shifted = block.exact_ranks + self.constant
        return self.weighted_sum(block.where_scored(np.reciprocal(shifted, out=shifted)), 1)


class HighestRank(Rule):
    """The best rank that any matcher gives."""

    method, label = "highest_rank", "highest rank"

    def score(self, block: Block) -> np.ndarray:
        return -block.where_scored(block.ranks.copy(), np.inf)[list(self.matchers)].min(axis=0)


@dataclass(frozen=True)
class MeanRank(Rule):
    """The mean rank, weighted by eq. (3) of Rukhin and Malioutov."""

    method, label = "weighted_mean_rank", "mean rank, eq. (3) weights"
    needs_gallery_size = needs_moments = True
    weights: tuple[float, ...]

    @classmethod
    def formula(cls) -> str:
        return "mean_rank"

    @classmethod
    def fit(cls, training: Training) -> Self:
        weights = linear.clip_weights(linear.solve_weights(*training.moments))
        return cls(training.matchers, tuple(weights.tolist()))

    def score(self, block: Block) -> np.ndarray:
        return self.weighted_sum(block.exact_ranks, tuple(-weight for weight in self.weights))


class EigenvectorMeanRank(MeanRank):
    """The mean rank, weighted by the leading eigenvector of the matchers' agreement matrix Σ."""

    method, label = "eigenvector_mean_rank", "mean rank, eigenvector weights"

    @classmethod
    def fit(cls, training: Training) -> Self:
        sigma, _ = training.moments
        return cls(training.matchers, tuple(linear.leading_eigenvector(sigma).tolist()))


class EqualMeanRank(MeanRank):
    """The mean rank, with equal weights."""

    method, label = "equal_mean_rank", "mean rank, equal weights"
    needs_moments = False

    @classmethod
    def fit(cls, training: Training) -> Self:
        count = len(training.matchers)
        return cls(training.matchers, (1 / count,) * count)


#: Each rule's class, by its key in results.json. The order decides between rules that validate
#: about equally well. The fitted ones come first because they alone can ignore a useless matcher,
#: and among those, the ones that keep the level of the scores, which a threshold needs.
METHODS: dict[str, type[Rule]] = {
    rule.method: rule
    for rule in (
        SearchLikelihoodRatio,
        LikelihoodRatio,
        LearnedOnScores,
        LearnedOnRanks,
        ScoreSum,
        ReciprocalRank,
        HighestRank,
        MeanRank,
        EigenvectorMeanRank,
        EqualMeanRank,
    )
}
