"""Fitting a `Plda` to some folds of people.

The dimension, the shrinkage and the calibration of the axes come from a cross-validation among
those folds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from biocap_core.capacity.calibration import Seen, Unseen, calibrate
from biocap_core.capacity.pca import Pca, fit_pca
from biocap_core.capacity.plda import SHRINKAGES, Moments, Plda, Setting, discriminant_axes
from biocap_core.data import SampleSet, first_seen_codes, turns
from biocap_core.errors import InputError
from biocap_core.evaluation.folds import FOLDS, subject_folds
from biocap_core.parallel import thread_map

MIN_PEOPLE = 2 * FOLDS
MAX_DIMENSION = 512
# The cost of a PCA grows as the cube of its samples, so it takes a third of them, within these.
SAMPLES_FOR_PCA = (1500, 4000)
# One axis with a higher correlation would be worth 8 nats: no sensor is that quiet.
_MAX_CORRELATION = 1 - 1e-7


class FoldedSamples:
    """Each fold's samples, in at most `MAX_DIMENSION` coordinates."""

    def __init__(self, samples: SampleSet, folds: np.ndarray) -> None:
        if samples.identities < MIN_PEOPLE or np.bincount(samples.person).min() < 2:
            raise InputError(
                f"{samples.name}: too few people for a held-out estimate, which needs {MIN_PEOPLE} "
                "or more, each with two samples or more"
            )
        self.name = samples.name
        self._folds = folds
        features = samples.features
        self.rows = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        self.person = [first_seen_codes(samples.person[rows]) for rows in self.rows]
        # Everybody's first sample, then everybody's second, so that no one person sets the axes.
        turn = turns(samples.person)
        count = np.clip(len(features) // 3, *SAMPLES_FOR_PCA)
        self._for_pca = np.sort(np.argsort(turn, kind="stable")[:count])
        self._span: list[Pca] = []
        if len(self._for_pca) <= features.shape[1]:
            # Coordinates in the span of those samples keep every product with them. So a PCA of
            # some of them gives what it would on the features, and nothing leaks.
            self._span = [fit_pca(features[self._for_pca])]
            features = self._span[0].encode(features)
        self._features = features
        self._size = min(features.shape[1], MAX_DIMENSION)
        self._mean = features.mean(axis=0, dtype=float)
        self._shared = None
        if features.shape[1] <= MAX_DIMENSION:
            self._shared = self._with_moments([features[rows] - self._mean for rows in self.rows])

    def seen_from(self, train: Iterable[int]) -> tuple[list[np.ndarray], list[Moments]]:
        """Every fold's values and moments, in coordinates that owe nothing to the other folds."""
        if self._shared:
            return self._shared
        pca = self._pca(train)
        return self._with_moments([pca.encode(self._features[rows]) for rows in self.rows])

    def evidence(self, left_out: Sequence[tuple[int, ...]]) -> list[list[dict[Setting, Seen]]]:
        """For each set of folds, how axes that are fitted without them all fare on each of them."""
        return thread_map(self._validate, left_out, "Choosing the dimension")

    def _validate(self, folds: tuple[int, ...]) -> list[dict[Setting, Seen]]:
        train = [fold for fold in range(FOLDS) if fold not in folds]
        values, moments = self.seen_from(train)
        training = Moments.pooled([moments[fold] for fold in train])
        unseen = [Unseen.of(values[f], self.person[f], moments[f], training.mean) for f in folds]
        dimensions = sorted({min(2**power, self._size) for power in range(1, 10)})
        by_setting, by_axes = {}, {}
        for setting, axes in discriminant_axes(training, list(product(dimensions, SHRINKAGES))):
            # Dimensions past the rank of the data all give the same axes.
            key = axes.shape[1], setting[1]
            if key not in by_axes:
                by_axes[key] = [Seen.by(axes, group) for group in unseen]
            by_setting[setting] = by_axes[key]
        return [{s: seen[place] for s, seen in by_setting.items()} for place in range(len(folds))]

    def fit(
        self, moments: list[Moments], groups: Sequence[dict[Setting, Seen]]
    ) -> tuple[Plda, Setting]:
        """The model of these folds' ``moments``, with the setting that did best on ``groups``."""
        options = {s: calibrate([group[s] for group in groups]) for s in groups[0]}
        # Rounding settles exact ties, as between shrinkages in one dimension, by their order.
        setting, best = max(options.items(), key=lambda option: round(option[1].expected_nats, 6))
        if best.correlations[0] > _MAX_CORRELATION:
            raise InputError(
                f"{self.name}: zero noise: some combination of features never varies within a "
                "person, so the information is undefined; remove any that encodes the label"
            )
        training = Moments.pooled(moments)
        ((_, axes),) = discriminant_axes(training, [setting])
        # Zeros stand for any that were kept past this training set's rank.
        axes = np.pad(axes, ((0, 0), (0, setting[0])))[:, : len(best.variances)]
        axes = axes / np.sqrt(best.variances)
        return Plda(training.mean, axes, best.correlations, best.redundancy), setting

    def on_features(self, model: Plda, train: Iterable[int]) -> Plda:
        """A model of the values `seen_from` ``train``, as one of the samples' own features."""
        if self._shared:
            model = replace(model, mean=model.mean + self._mean)
        else:
            model = model.before(self._pca(train))
        return model.before(self._span[0]) if self._span else model

    def _pca(self, train: Iterable[int]) -> Pca:
        rows = self._for_pca[np.isin(self._folds[self._for_pca], list(train))]
        return fit_pca(
            self._features[rows[np.argsort(self._folds[rows], kind="stable")]], MAX_DIMENSION
        )

    def _with_moments(self, values: list[np.ndarray]) -> tuple[list[np.ndarray], list[Moments]]:
        return values, [Moments.of(*fold) for fold in zip(values, self.person, strict=True)]


def fit_plda(samples: SampleSet, seed: int = 0) -> Plda:
    """Fit a two-covariance (PLDA) model to all these people, for use on others.

    Its dimension, shrinkage and calibration come from a five-fold cross-validation by person.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r), of 10 people or more. Everyone needs two samples or more.
    seed : int
        Seeds the folds.

    Returns
    -------
    Plda
        With ``axes`` of shape (r, n), and ``correlations`` of shape (n,). Its ``scores`` are
        log-likelihood ratios, in nats.

    Examples
    --------
    Two captures correlate by the between-person share of the variance, here 4 / 5.

    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> model = fit_plda(gaussian_identities(500, 3, between=[4], within=1))
    >>> model.correlations.round(1).tolist()
    [0.8]
    """
    data = FoldedSamples(samples, subject_folds(samples.person, seed))
    all_folds = range(FOLDS)
    groups = [seen for (seen,) in data.evidence([(fold,) for fold in all_folds])]
    _, moments = data.seen_from(all_folds)
    model, _ = data.fit(moments, groups)
    return data.on_features(model, all_folds)
