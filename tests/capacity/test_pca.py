import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from biocap_core.capacity.pca import fit_pca


@given(st.integers(2, 25), st.integers(1, 25), st.integers(0, 99))
def test_both_pixel_count_cases_match_scikit_learn(people, pixels, seed):
    data = np.random.default_rng(seed).normal(5, np.arange(1, pixels + 1), (people, pixels))
    ours, theirs = fit_pca(data), PCA(min(people - 1, pixels), svd_solver="full").fit(data)
    assert ours.eigenvalues == pytest.approx(theirs.explained_variance_)
    assert abs(ours.encode(data)) == pytest.approx(abs(theirs.transform(data)), abs=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_the_numerical_rank_ignores_rounding(dtype, shape):
    rng = np.random.default_rng(0)
    data = 1000 + rng.normal(size=(shape[0], 4)) @ rng.normal(size=(4, shape[1]))
    assert len(fit_pca(data.astype(dtype)).eigenvalues) == 4


def test_small_eigenvalues_survive_a_large_mean_in_single_precision():
    data = np.random.default_rng(0).normal(10_000, [30, 1, 0.05], (4000, 3)).astype(np.float32)
    assert fit_pca(data).eigenvalues == pytest.approx([900, 1, 0.0025], rel=0.06)


def test_many_pixels_need_no_square_matrix():
    data = np.random.default_rng(0).normal(size=(10, 20_000))
    tracemalloc.start()
    fit_pca(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * data.nbytes
