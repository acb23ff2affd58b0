from dataclasses import replace

import numpy as np
import pytest

from biocap_core import ScoreSet
from biocap_core.data import Matcher


@pytest.fixture(scope="session")
def independent_matchers():
    """Simulated N(0, 1) scores, with each matcher's shift added to the mates on the diagonal."""

    def make(shifts, people, seed=0):
        noise = np.random.default_rng(seed).normal(size=(len(shifts), people, people))
        scores = noise + np.multiply.outer(shifts, np.eye(people))
        return ScoreSet.from_arrays(dict(zip("abcdef", scores, strict=False)), np.arange(people))

    return make


@pytest.fixture(scope="session")
def as_lists():
    """Cut the named matchers (by default, all) to top-k lists, stored worst first."""

    def cut(scores, depth, names=None):
        def shorten(matcher):
            columns = np.argsort(matcher.values, axis=1)[:, -depth:]
            return Matcher(matcher.name, np.take_along_axis(matcher.values, columns, 1), columns)

        chosen = names or scores.names
        matchers = tuple(shorten(m) if m.name in chosen else m for m in scores.matchers)
        return replace(scores, matchers=matchers)

    return cut
