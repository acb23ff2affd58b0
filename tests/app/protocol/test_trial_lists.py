"""A list of 1:1 trials gives error rates, and never a rank-1."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

from biocap_core import InputError, fusion_report, read_scores

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def trials():
    """Simulated trials of 25 speakers with 6 recordings each."""
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(150, 1)
    is_mated = first // 6 == second // 6
    kept = rng.permutation(np.flatnonzero(rng.random(len(first)) < np.where(is_mated, 0.5, 0.04)))
    names = np.array([f"id{n // 6:02}/{n % 6 + 1}.wav" for n in range(150)])
    return pd.DataFrame(
        {
            "enroll": names[first[kept]],
            "test": names[second[kept]],
            "score": (rng.normal(size=len(kept)) + 2 * is_mated[kept]).round(5),
            "label": is_mated[kept].astype(int),
        }
    )


def assert_rates_of(trials, found):
    fmr, hit_rate, _ = roc_curve(trials.label, trials.score, drop_intermediate=False)
    rates = found["verification"]
    assert found["rank1"] is None
    assert (rates["mated"], rates["non_mated"]) == (trials.label.sum(), (1 - trials.label).sum())
    closest = np.abs(fmr + hit_rate - 1).argmin()
    assert rates["eer"] == pytest.approx((fmr + 1 - hit_rate)[closest] / 2)
    assert rates["fnmr_at_fmr"][0]["fnmr"] == pytest.approx(1 - hit_rate[fmr <= 0.01].max())


def save(table, name):
    table.to_csv(name, sep=" ", header=False, index=False)


@pytest.mark.parametrize(
    ("name", "mated", "other"),
    [
        ("label", 1, 0),
        ("y_true", 1.0, -1.0),
        ("is_genuine", "TRUE", "FALSE"),
        ("same_person", "yes", "no"),
        ("kind", "genuine", "impostor"),
        ("is_impostor", 0, 1),
    ],
)
def test_a_column_of_labels_in_any_spelling(trials, measure, name, mated, other):
    table = trials.drop(columns="label").assign(**{name: np.where(trials.label, mated, other)})
    table.to_csv("t.csv", index=False)
    assert_rates_of(trials, measure("t.csv"))


def test_columns_of_any_name_with_their_roles_given(trials, measure):
    table = trials.set_axis(["links", "rechts", "wert", "gleich"], axis=1)
    column = {"gallery": "links", "probe": "rechts", "score": "wert", "mated": "gleich"}
    assert_rates_of(trials, measure(table, column=column))


def test_kaldi_scores_with_a_key_in_another_order(trials, measure):
    save(trials[["enroll", "test", "score"]], "scores")
    key = trials.assign(label=np.where(trials.label, "target", "nontarget"))
    save(key[["enroll", "test", "label"]].sort_values("test"), "key")
    assert_rates_of(trials, measure("scores", truth="key"))


@pytest.mark.parametrize("columns", [["score", "enroll", "test"], ["score"]])
def test_voxceleb_scores_with_their_key(trials, measure, columns):
    save(trials[columns], "scores.txt")
    save(trials[["label", "enroll", "test"]], "veri_test.txt")
    assert_rates_of(trials, measure("scores.txt", truth="veri_test.txt"))


def test_lfw_pairs_as_the_key_to_a_list_of_scores(folder, trials, measure):
    lines = ["1\t300"]
    for one, other in zip(trials.enroll, trials.test, strict=True):
        second_name = [] if one[:4] == other[:4] else [other[:4]]
        lines.append("\t".join([one[:4], one[5], *second_name, other[5]]))
    (folder / "pairs.txt").write_text("\n".join(lines))
    np.save("scores.npy", trials.score)
    found = measure("scores.npy", truth="pairs.txt")
    assert_rates_of(trials, found)
    assert "among 25 people" in found["compared"]


def test_people_in_the_ids_label_the_trials(trials, measure):
    assert_rates_of(trials, measure(trials.drop(columns="label"), pattern="{person}/*"))


def test_a_keys_trial_without_a_score_is_a_failure(trials, measure):
    save(trials[["enroll", "test", "score"]][20:], "scores")
    found = measure("scores", truth=trials.drop(columns="score"))
    assert found["failed_comparisons"] == 20
    assert_rates_of(trials.assign(score=trials.score.mask(trials.index < 20, -99)), found)


def test_a_threshold_is_in_the_matchers_own_units(trials, measure):
    table = trials.drop(columns="score").assign(distance=10 - trials.score)
    point = measure(table, fmr=0.05)["verification"]["fnmr_at_fmr"][0]
    accepted = table.distance <= point["threshold"]
    assert 0.04 < accepted[trials.label == 0].mean() <= 0.05
    assert 1 - accepted[trials.label == 1].mean() == pytest.approx(point["fnmr"])


def test_labels_the_wrong_way_round_are_refused(trials, measure):
    with pytest.raises(InputError, match="worse than chance"):
        measure(trials.assign(label=1 - trials.label))


def test_read_scores_sends_trials_to_the_report(trials):
    with pytest.raises(InputError, match="1:1 trials.*fusion_report"):
        read_scores(trials)


def test_rows_that_could_be_trials_or_candidates_need_an_option(search, long_search, measure):
    gaps = long_search.gallery.str[1:].astype(int) - long_search.probe.str[1:].astype(int)
    chosen = long_search[gaps.between(0, 4)]
    with pytest.raises(InputError, match="--trials.*--gallery-size"):
        measure(chosen)
    assert measure(chosen, trials=True)["verification"]["non_mated"] == 20 * 4
    firsts = chosen.loc[chosen.groupby("probe").score.idxmax()]
    expected = np.mean(firsts.probe == firsts.gallery)
    assert measure(chosen, gallery_size=30)["rank1"] == pytest.approx(expected)


def test_a_saved_report_on_trials_has_its_sentence_and_a_det(trials, folder):
    fusion_report({"<i>": trials}).save("out")
    page = (folder / "out/report.html").read_text("utf-8")
    assert f"{len(trials)} trials of one sample against another" in page
    assert "DET curve" in page and "<i>" not in page


@pytest.mark.parametrize(
    ("name", "eer", "fnmrs"),
    [
        ("resnetse34l", 0.04373, [0.12993, 0.34656, 0.5908]),
        ("resnetse34v2", 0.02402, [0.04749, 0.16577, 0.35321]),
    ],
)
def test_voxceleb_gives_its_known_rates(public_data, measure, name, eer, fnmrs):
    found = measure(public_data("voxceleb") / f"{name}.csv.gz")
    rates = found["verification"]
    assert found["rank1"] is None and rates["eer"] == pytest.approx(eer, abs=1e-5)
    assert [point["fnmr"] for point in rates["fnmr_at_fmr"]] == pytest.approx(fnmrs, abs=1e-4)


def test_trials_without_their_labels_are_refused(trials, measure):
    with pytest.raises(InputError, match='--truth FILE.*--pattern "{person}/\\*"'):
        measure(trials.drop(columns="label"))


def test_minus_one_beside_0_and_1_is_not_judged(trials, measure):
    found = measure(trials.assign(label=trials.label.mask(trials.index < 30, -1)))
    assert_rates_of(trials[30:], found)


def test_labels_that_are_a_threshold_are_questioned(trials, measure):
    decided = trials.drop(columns="label").assign(match=trials.score > 1)
    with pytest.raises(InputError, match="--column ignore=match"):
        measure(decided)
    notes = measure(decided, accept="own-decision")["notes"]
    assert "by --accept own-decision" in notes


def test_lists_that_name_no_people_share_one_note(trials):
    for name in "abc":
        trials.to_csv(f"{name}.csv", index=False)
    notes = fusion_report(["a.csv", "b.csv", "c.csv"]).results["notes"]
    (note,) = (note for note in notes if "people, so the intervals" in note)
    assert "a.csv, b.csv and c.csv do not name their people" in note
