"""Who is whose mate, and what counts as a failure: the cases that other tools get quietly wrong."""

import numpy as np
import pandas as pd
import pytest

from biocap_core import InputError, read_scores
from biocap_core.fusion.verdict import study_fusion


def ranks_of(scores):
    return {name: found.ranks for name, found in study_fusion(scores).matchers.items()}


def test_a_probe_that_a_matcher_lacks_is_its_failure_and_is_reported(write):
    full = write("full.csv", ",a,b,c\na,9,1,1\nb,1,9,1\nc,1,1,9\n")
    part = write("part.csv", ",c,b,a\nc,9,1,1\na,1,1,9\n")
    scores = read_scores([full, part])
    assert [r.rank1 for r in ranks_of(scores).values()] == pytest.approx([1, 2 / 3])
    assert any("part lacks" in note and "'b'" in note for note in scores.provenance.notes)


@pytest.mark.parametrize("failure", ["", "NaN", "-inf", "-3.4028235e38", "1.7976931348623157e308"])
def test_a_failed_mate_is_a_miss_and_a_failed_rival_is_no_threat(write, failure):
    scores = read_scores(write("m.csv", f",a,b\na,{failure},-5\nb,{failure},-5\n"))
    assert ranks_of(scores)["m"].cmc().tolist() == [0.5, 0.5]


def test_a_constant_matcher_scores_chance(write):
    scores = read_scores(write("m.csv", ",a,b,c,d\n" + "".join(f"{p},1,1,1,1\n" for p in "abcd")))
    assert ranks_of(scores)["m"].cmc().tolist() == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        (",ann,bo,bo,ann\nann,5,7,6,1\nbo,3,1,4,2\n", None),
        (
            "probe,probe_subject,gallery,gallery_subject,score\n"
            "p,ann,a1,ann,5\np,ann,a2,ann,1\np,ann,b1,bo,7\np,ann,b2,bo,6\n"
            "q,bo,a1,ann,3\nq,bo,a2,ann,2\nq,bo,b1,bo,1\nq,bo,b2,bo,4\n",
            None,
        ),
        (",a1,b1,b2,a2\np,5,7,6,1\nq,3,1,4,2\n", "p a1\np a2\nq b1\nq b2\n"),
    ],
    ids=["repeated header", "subject columns", "truth"],
)
def test_several_gallery_entries_rank_as_one_person(write, text, truth):
    scores = read_scores(write("m.csv", text), truth=truth and write("truth.txt", truth))
    assert scores.gallery_size == 2
    assert ranks_of(scores)["m"].cmc().tolist() == [0.5, 1]


def test_several_probes_of_a_person_stay_in_one_fold():
    values = np.random.default_rng(0).normal(size=(30, 10))
    scores = read_scores({"a": values, "b": values}, truth={p: p % 10 for p in range(30)})
    folds = study_fusion(scores).folds.reshape(3, 10)
    assert (folds == folds[0]).all() and len(set(folds[0])) == 5


def test_distances_given_as_similarities_name_the_option():
    distances = {"m": 1 - np.eye(30)}
    with pytest.raises(InputError, match="--distance m"):
        read_scores(distances)
    assert ranks_of(read_scores(distances, distance="m"))["m"].rank1 == 1
    with pytest.raises(InputError, match="no matcher has that name"):
        read_scores(distances, distance="n")


LISTS = "probe,candidate,rank\np1,a,1\np1,b,2\np2,c,1\np2,b,2\np3,a,1\np3,d,2\np4,d,1\np4,e,2\n"


@pytest.mark.parametrize("header", ["probe,mate\n", "", "Probe ID,Subject\n"])
def test_lists_give_a_cmc_to_k_and_an_unlisted_mate_is_a_miss(write, header):
    truth = write("truth.csv", header + "p1,a\np2,b\np3,unlisted\np4,\n")
    scores = read_scores(write("m.csv", LISTS), truth=truth)
    ranks = ranks_of(scores)["m"]
    assert (scores.mates >= 0).tolist() == [True, True, True, False]
    assert ranks.cmc() == pytest.approx([1 / 3, 2 / 3])
    assert (scores.gallery_size, ranks.mean_rank) == (None, None)


def test_the_gallery_size_must_fit_the_input(write):
    lists, truth = write("m.csv", LISTS), {"p1": "a", "p2": "", "p3": "", "p4": ""}
    assert read_scores(lists, truth=truth, gallery_size=10**6).gallery_size == 10**6
    with pytest.raises(InputError, match="--gallery-size"):
        read_scores(lists, truth=truth, gallery_size=3)
    with pytest.raises(InputError, match="full matrix"):
        read_scores(np.eye(3), gallery_size=9)


def test_a_matrix_fuses_with_lists_from_the_same_gallery():
    values = np.random.default_rng(0).normal(size=(40, 40)) + 2 * np.eye(40)
    top = np.argsort(-values)[:, :5]
    lists = pd.DataFrame(
        {"probe": np.repeat(range(40), 5), "gallery": top.ravel(), "rank": [1, 2, 3, 4, 5] * 40}
    )
    ranks = ranks_of(read_scores({"full": values, "short": lists}))
    assert ranks["short"].cmc() == pytest.approx(ranks["full"].cmc()[:5])


def test_two_inputs_with_one_name_are_refused_until_named(write):
    one, other = (write(f"{folder}/m.csv", ",a,b\na,1,0\nb,0,1\n") for folder in "xy")
    with pytest.raises(InputError, match="NAME=PATH"):
        read_scores([one, other])
    assert read_scores([f"x={one}", f"y={other}"]).names == ("x", "y")


@pytest.mark.parametrize(("probe", "entry"), [("7", "007"), ("7", "7.0"), ("ann", "Ann")])
def test_ids_that_nearly_match_stop_the_run_or_stay_apart(write, probe, entry):
    matrix = write("m.csv", f",b,{entry}\nb,1,0\n{probe},0,1\n")
    with pytest.raises(InputError, match=" and ".join(map(repr, sorted([probe, entry])))):
        read_scores(matrix)
    scores = read_scores(matrix, accept="similar-ids")
    assert (scores.mates < 0).sum() == 1
    assert scores.provenance.notes[0].startswith("Warning: by --accept similar-ids")
