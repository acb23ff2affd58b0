from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from biocap_core import InputError, SampleSet, load_lfw
from biocap_core.data import turns
from biocap_core.planning.codec import fit_codec
from biocap_core.planning.template_size import halves, template_sizes
from biocap_core.simulate.gaussian import gaussian_identities

PEOPLE = gaussian_identities(300, 4, np.geomspace(8, 1, 24))


def counted(probes, gallery, mates, matcher, fpir):
    """Rank-1 and FNIR, from every distance."""
    distances, rows = cdist(probes, gallery, matcher), np.arange(len(probes))
    mated = distances[rows, mates].copy()
    distances[rows, mates] = np.inf
    nearest = distances.min(axis=1)
    barred = np.sort(nearest)[int(fpir * len(probes))]
    return np.mean(mated < nearest), 1 - np.mean((mated < nearest) & (mated < barred))


@pytest.mark.parametrize(("matcher", "seed"), [("euclidean", 0), ("cosine", 1)])
def test_the_rates_are_those_of_a_codec_that_never_saw_the_people(matcher, seed):
    found = template_sizes(PEOPLE, matcher, [3], fpir=0.05, seed=seed)
    fitting, unseen = halves(PEOPLE, seed)
    assert not set(fitting.labels) & set(unseen.labels)
    assert (found.fitted_people, found.gallery, found.probes) == (150, 150, 450)
    gallery, probes = unseen.features[unseen.enrolled_rows], unseen.features[unseen.probe_rows]
    for size in (*found.sizes, found.full):
        codec = fit_codec(fitting, size.n_bytes, matcher=matcher, seed=seed)
        stored = gallery if size is found.full else codec.decode(codec.encode(gallery))
        rank1, fnir = counted(probes, stored, unseen.person[unseen.probe_rows], matcher, 0.05)
        assert (size.rank1.value, size.fnir.value) == pytest.approx((rank1, fnir))
        assert size.rank1_loss.value == pytest.approx(found.full.rank1.value - rank1)
        assert size.rank1.interval[0] <= rank1 <= size.rank1.interval[1]


@pytest.mark.parametrize("seed", range(6))
def test_the_smallest_size_starts_the_last_run_of_sizes_within_a_point(seed):
    people = gaussian_identities(120, 3, np.geomspace(4, 0.5, 16), seed=seed)
    found = template_sizes(people, "euclidean", range(1, 9), seed=seed)
    short = [s.n_bytes for s in found.sizes if s.rank1.value < found.full.rank1.value - 0.01]
    assert found.smallest.n_bytes == min(s.n_bytes for s in found.sizes if s.n_bytes > max(short))
    assert found.is_settled == (found.smallest.rank1_loss.interval[1] <= 0.01)


def test_the_codecs_for_use_are_fitted_on_everybody():
    found = template_sizes(PEOPLE, "cosine", [200, 5, 5])
    assert list(found.codecs) == [5, 200] and found.sizes[-1].n_bytes == 200
    np.testing.assert_array_equal(found.codecs[5].axes, fit_codec(PEOPLE, 5, matcher="cosine").axes)


@pytest.mark.parametrize("seed", range(3))
def test_with_a_far_sample_the_codec_for_use_gives_new_people_the_rate_reported(seed):
    everyone = gaussian_identities(900, 4, np.geomspace(8, 1, 24))
    pilot, fresh = everyone.take(range(2400)), everyone.features[2400:].reshape(300, 4, -1)
    pilot.features[5] = -999
    found = template_sizes(pilot, "euclidean", [12], seed=seed)
    (size,), codec = (size for size in found.sizes if size.n_bytes == 12), found.codecs[12]
    stored = codec.decode(codec.encode(fresh[:, 0]))
    rank1, _ = counted(fresh[:, 1:].reshape(900, -1), stored, np.arange(900) // 3, "euclidean", 0.1)
    assert size.rank1.value == pytest.approx(rank1, abs=0.06) and rank1 > 0.5


def test_mates_that_share_a_setting_are_not_compared():
    settings, stated = np.tile(list("abcb"), 300), turns(PEOPLE.person) < 3
    samples = replace(PEOPLE, settings=settings, is_enrolled=stated)
    size = template_sizes(samples, "euclidean").sizes[0]
    fitting, unseen = halves(samples)
    captures, codec = unseen.features.reshape(150, 4, -1), fit_codec(fitting, size.n_bytes)
    stored = [codec.decode(codec.encode(captures[:, turn])) for turn in range(3)]
    distances = np.array([cdist(captures[:, 3], entries) for entries in stored])
    np.fill_diagonal(distances[1], np.inf)
    assert size.rank1.value == pytest.approx(np.mean(distances.min(0).argmin(1) == range(150)))


def test_the_mean_of_pooled_samples_is_what_is_coded():
    pooled = replace(PEOPLE, is_enrolled=turns(PEOPLE.person) < 3, pool="mean")
    size = template_sizes(pooled, "euclidean", fpir=0.1).sizes[0]
    fitting, unseen = halves(pooled)
    captures, codec = unseen.features.reshape(150, 4, -1), fit_codec(fitting, size.n_bytes)
    stored = codec.decode(codec.encode(captures[:, :3].mean(axis=1)))
    expected = counted(captures[:, 3], stored, np.arange(150), "euclidean", 0.1)
    assert (size.rank1.value, size.fnir.value) == pytest.approx(expected)


def test_a_template_of_zeros_still_fails_under_cosine():
    features = PEOPLE.features * (np.arange(1200) % 8 > 0)[:, None]
    found = template_sizes(replace(PEOPLE, features=features), "cosine", [48])
    assert found.sizes[-1].rank1.value == found.full.rank1.value < 0.7


def test_the_ladder_stops_at_half_of_what_the_features_take():
    features = np.round(8 * PEOPLE.features).astype(np.int8)
    found = template_sizes(replace(PEOPLE, features=features), "euclidean")
    assert found.full.n_bytes == 24 and [size.n_bytes for size in found.sizes] == [4, 8]


def test_too_few_searches_give_no_fnir():
    found = template_sizes(PEOPLE.take(range(80)))
    assert found.full.fnir is None and not found.is_settled


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (PEOPLE.take(range(76)), {}, "too few people"),
        (SampleSet(PEOPLE.features, np.arange(1200)), {}, "both an enrolled sample and a probe"),
        (PEOPLE, {"matcher": "plda"}, "euclidean or cosine"),
        (PEOPLE, {"template_bytes": [0]}, "whole number of bytes"),
        (PEOPLE, {"fpir": 0}, "fpir"),
    ],
)
def test_bad_input_is_refused(samples, options, message):
    with pytest.raises(InputError, match=message):
        template_sizes(samples, **options)


def test_lfw_keeps_its_rank1_in_32_bytes(public_data):
    public_data("lfw")
    found = template_sizes(load_lfw(), "euclidean")
    rank1 = {size.n_bytes: size.rank1.value for size in found.sizes}
    assert rank1[8] >= 0.72 and rank1[16] >= 0.81 and found.smallest.n_bytes <= 32
