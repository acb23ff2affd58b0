"""Which comparisons of a search count, and which columns hold them."""

import io
import tarfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
from click.testing import CliRunner

from biocap_core import InputError, fusion_report, read_scores
from biocap_core.app.cli import cli
from biocap_core.app.options.limits import Limits

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def expected(search, rank1):
    value = rank1(search, search.index, search.columns)
    assert 0.2 < value < 0.8
    return pytest.approx(value)


def test_judged_non_mates_are_no_mates(long_search, measure, expected):
    run = long_search.sort_values(["probe", "score"], ascending=[True, False])
    run = run.assign(rank=run.groupby("probe").cumcount() + 1, q="Q0", tag="mine", zero=0)
    run["grade"] = 2 * (run.probe == run.gallery)
    qrels = run[(run["rank"] <= 4) | (run.grade > 0)]
    plain = {"sep": " ", "header": False, "index": False}
    run[["probe", "q", "gallery", "rank", "score", "tag"]].to_csv("run.txt", **plain)
    qrels[["probe", "zero", "gallery", "grade"]].to_csv("qrels.txt", **plain)
    assert measure("run.txt", truth="qrels.txt")["rank1"] == expected

    truth = qrels[["probe", "gallery"]].assign(verdict=np.where(qrels.grade, 1, 0))
    with pytest.raises(InputError, match="--column mated=verdict"):
        measure(long_search, truth=truth)
    assert measure(long_search, truth=truth, column="mated=verdict")["rank1"] == expected


@pytest.mark.parametrize("where", ["labels", "columns"])
def test_a_mate_from_the_same_session_does_not_count(all_pairs, measure, rank1, where):
    matrix, people = all_pairs()
    session = np.tile([1, 1, 2, 2], 10)
    is_alike = (people[:, None] == people) & (session[:, None] == session)
    matrix += 0.3 * is_alike
    about = pd.DataFrame({"id": matrix.index, "person": people, "session": session})
    if where == "labels":
        found = measure(matrix, labels=about[::-1], apart="session")
    else:
        table = about.add_prefix("probe_").merge(about.add_prefix("gallery_"), how="cross")
        found = measure(table.assign(score=matrix.to_numpy().ravel()), apart="session")
    assert found["rank1"] == pytest.approx(rank1(matrix, people, people, ~is_alike))
    assert "40 self-comparisons and 40 mated comparisons with the same session" in found["compared"]


def test_apart_without_its_column_names_where_to_give_it(search, measure):
    with pytest.raises(InputError, match="probe_camera and gallery_camera"):
        measure(search, apart="camera")


@pytest.mark.parametrize("junk", ["-1", "Unknown", "junk"])
def test_junk_is_refused_until_it_is_ignored(search, measure, expected, junk):
    scores = np.pad(search.to_numpy(), (0, 5), constant_values=3.5)
    labels = {"probe": [*search.index, *[junk] * 5], "gallery": [*search.columns, *[junk] * 5]}
    with pytest.raises(InputError, match=f"--ignore {junk}"):
        measure(scores, labels=labels)
    assert measure(scores, labels=labels, ignore=junk)["rank1"] == expected


def test_an_ignored_label_that_is_nowhere_is_a_warning(search, measure):
    assert "no person or sample. [IDs: --ignore s99]" in measure(search, ignore="s99")["notes"]


@pytest.mark.parametrize("filler", [-3.4e38, 0, 99, np.nan])
def test_padding_is_no_candidate(long_search, measure, expected, filler):
    lists = long_search.sort_values("score", ascending=False).groupby("probe").head(3)
    padding = lists.assign(gallery="-1", score=filler)
    found = measure(pd.concat([lists, padding]), gallery_size=30)
    assert found["rank1"] == expected and found["depth"] == 3


def test_a_transposed_matrix(search, measure, expected):
    search.T.rename_axis(index="", columns=None).to_csv("plain.csv")
    search.T.rename_axis(index="gallery\\probe", columns=None).to_csv("corner.csv")
    assert measure("plain.csv", transpose=True)["rank1"] == expected
    assert measure(search.to_numpy().T, transpose=True)["rank1"] == expected
    assert measure("corner.csv")["rank1"] == expected


@pytest.mark.parametrize(
    ("kind", "code"),
    [("distance", -1), ("distance", -0.5), ("distance", 0), ("score", 9999), ("score", 99.99)],
)
def test_a_failure_code_that_beats_every_mate_is_refused(search, measure, rank1, kind, code):
    fails = np.random.default_rng(0).random(search.shape) < 0.05
    values = (10 - search if kind == "distance" else search).mask(fails, code)
    options = {"distance": "m"} if kind == "distance" else {}
    with pytest.raises(InputError, match=f"--failed m={code}"):
        measure({"m": values}, **options)
    found = measure({"m": values}, failed=code, **options)
    assert found["rank1"] == pytest.approx(rank1(search, search.index, search.columns, ~fails))
    assert found["failed_comparisons"] == fails.sum()
    assert measure({"m": values}, failed="m=none", **options)["failed_comparisons"] == 0


def test_a_failure_may_be_a_word_or_a_mask(search, measure, rank1):
    fails = np.random.default_rng(0).random(search.shape) < 0.1
    expected = pytest.approx(rank1(search, search.index, search.columns, ~fails))
    search.astype(object).mask(fails, "timeout").to_csv("m.csv")
    with pytest.raises(InputError, match="--failed timeout"):
        measure("m.csv")
    assert measure("m.csv", failed="timeout")["rank1"] == expected
    assert measure(np.ma.array(search.mask(fails, 50), mask=fails))["rank1"] == expected


def test_only_matchers_are_taken_as_matchers(long_search):
    rng, number = np.random.default_rng(0), long_search.probe.str[1:].astype(int)
    table = long_search.rename(columns={"score": "RankOne"}).assign(
        acme=long_search.score + rng.normal(size=600),
        sharpness=rng.random(21)[number],
        y_true=(long_search.probe == long_search.gallery).astype(int),
        elapsed_ms=rng.random(600),
        n=range(600),
    )
    assert read_scores(table).names == ("RankOne", "acme")
    assert read_scores(table, column=["score=acme", "score=sharp*"]).names == ("acme", "sharpness")
    with pytest.raises(InputError, match="--column ignore=nope"):
        read_scores(table, column="ignore=nope")


def test_probes_named_by_a_path_stay_apart(long_search, measure, expected):
    table = pd.DataFrame(
        {
            "probe_path": "in/" + long_search.probe + ".png",
            "probe_subject": long_search.probe,
            "gallery_subject": long_search.gallery,
            "score": long_search.score,
        }
    )
    found = measure(pd.concat([table, table.assign(probe_path=table.probe_path + "2")]))
    assert found["rank1"] == expected and found["compared"].startswith("40 probes of 20 people")


def test_bobs_table_with_metadata_in_a_tar_archive(long_search, measure, expected):
    table = pd.DataFrame(
        {
            "probe_template_id": "t" + long_search.probe,
            "probe_subject_id": long_search.probe,
            "probe_age": 20 + long_search.probe.str[1:].astype(int),
            "bio_ref_template_id": "r" + long_search.gallery,
            "bio_ref_subject_id": long_search.gallery,
            "score": long_search.score,
        }
    )
    text, member = table.to_csv(index=False).encode(), tarfile.TarInfo("scores-dev.csv")
    member.size = len(text)
    with tarfile.open("scores.tar.gz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(text))
    assert measure("scores.tar.gz")["rank1"] == expected


@pytest.mark.parametrize("name", ["m.npy", "m.csv"])
@pytest.mark.parametrize("header", ["", "who\n"])
def test_a_bare_matrix_with_labels_beside_it(folder, search, measure, expected, name, header):
    shuffled = search.iloc[::-1, np.random.default_rng(0).permutation(30)]
    np.save("m.npy", shuffled)
    np.savetxt("m.csv", shuffled, delimiter=",")
    (folder / "q.txt").write_text(header + "\n".join(shuffled.index))
    (folder / "g.txt").write_text(header + "\n".join(shuffled.columns))
    assert measure(name, labels=["probe=q.txt", "gallery=g.txt"])["rank1"] == expected
    with pytest.raises(InputError, match="--transpose"):
        measure(name, labels=["probe=g.txt", "gallery=q.txt"])


@pytest.mark.parametrize("name", ["m.npz", "m.mat"])
def test_arrays_of_any_name(search, measure, expected, name):
    arrays = {"W": search.to_numpy()[::-1], "left": np.arange(20, 0, -1), "top": np.arange(1, 31)}
    np.savez("m.npz", **arrays)
    scipy.io.savemat("m.mat", arrays)
    options = "--column probe_subject=left --column gallery_subject=top"
    with pytest.raises(InputError, match=options):
        measure(name)
    assert measure(name, column=options.split()[1::2])["rank1"] == expected


def test_a_mask_of_mates_is_no_matcher(search, measure, expected):
    np.savez("m.npz", W=search.to_numpy()[::-1], M=np.eye(20, 30)[::-1])
    with pytest.raises(InputError, match="--column mated=M"):
        measure("m.npz")
    assert measure("m.npz", column="mated=M")["rank1"] == expected


def test_parquet_reads_as_its_csv_and_obeys_the_limits(long_search, measure, expected):
    long_search.to_parquet("m.parquet")
    assert measure("m.parquet")["rank1"] == expected
    with pytest.raises(InputError, match="--max-cells"):
        read_scores("m.parquet", limits=Limits(max_cells=500))


def test_a_model_stops_at_swapped_files(search):
    noise = np.random.default_rng(0).normal(size=search.shape)
    face, finger = search / 10, 100 + 20 * (search + noise).clip(-4)
    report = fusion_report({"face": face, "finger": finger})
    (used, *_), model = report.model.matchers, report.model
    with pytest.raises(InputError, match=f"scores of {used} run .* swap"):
        model.rank(read_scores({"face": finger, "finger": face}, labelled=False))


@pytest.mark.filterwarnings("error")
def test_a_model_is_quiet_on_new_scores_like_its_own(search):
    model = fusion_report({"m": search}).model
    for seed in range(20):
        new = np.random.default_rng(seed).normal(size=(1 + seed, 30)) + 2 * np.eye(1 + seed, 30)
        assert len(model.rank(read_scores({"m": new}, labelled=False), top=1)) == 1 + seed


def test_apply_uses_the_models_failure_code_until_it_is_taken_back(folder, search):
    search.assign(s30=9999).to_csv("m.csv")
    fusion_report("m.csv", failed="m=9999").save("out")
    for given, is_listed in (
        ([], False),
        (["--failed", "m=none", "--accept", "score-range"], True),
    ):
        command = ["apply", "out/model.json", "m.csv", "--out", "lists.csv", *given]
        assert CliRunner().invoke(cli, command).exit_code == 0
        assert ("s30" in (folder / "lists.csv").read_text("utf-8")) == is_listed


def test_joined_mates_never_make_a_judged_non_mate_a_hit(long_search, measure):
    rows = [("s01", "s01", 1), ("s01", "s02", 1), ("s02", "s02", 1), ("s02", "s01", 0)]
    with pytest.raises(InputError, match="judges 's01' no mate of 's02'"):
        measure(long_search, truth=pd.DataFrame(rows, columns=["probe", "gallery", "relevant"]))


@pytest.mark.parametrize("column", [None, "mated=score"])
def test_a_key_whose_grades_are_called_score(long_search, measure, expected, column):
    key = long_search.assign(score=1 * (long_search.probe == long_search.gallery))
    assert measure(long_search, truth=key, column=column)["rank1"] == expected


def test_flags_that_fit_the_scores_outweigh_ids_that_are_equal_by_chance(
    long_search, measure, expected
):
    table = long_search.assign(correct=1 * (long_search.probe == long_search.gallery))
    table["gallery"] = [f"s{int(one[1:]) % 30 + 1:02}" for one in table.gallery]
    with pytest.raises(InputError, match="--column mated=correct"):
        measure(table)
    assert measure(table, column="mated=correct")["rank1"] == expected


def test_a_matrixs_column_about_its_probes_is_no_gallery_entry(search, measure, expected):
    assert measure(search.assign(quality=80))["rank1"] == expected


def test_a_run_of_ranks_without_a_header(long_search, measure, expected):
    run = (
        long_search.sort_values(["probe", "score"], ascending=[True, False])
        .groupby("probe")
        .head(4)
    )
    run.assign(score=np.tile([1, 2, 3, 4], 20)).to_csv(
        "run.tsv", sep="\t", header=False, index=False
    )
    assert measure("run.tsv")["rank1"] == expected


def test_labels_meet_their_samples_by_a_column_of_any_name(search, measure, expected):
    about = pd.DataFrame({"scan": search.columns, "person": search.columns.str.upper()})
    assert measure(search, labels=about[::-1])["rank1"] == expected


def test_a_camera_is_the_same_with_or_without_a_decimal_point(all_pairs, measure):
    matrix, people = all_pairs()
    about = pd.DataFrame({"person": people, "cam": np.tile([1, 2], 20)})
    about[:20].to_csv("q.csv", index=False)
    about.astype({"cam": float}).to_csv("g.csv", index=False)
    labels = {"probe": "q.csv", "gallery": "g.csv"}
    compared = measure(matrix.to_numpy()[:20], labels=labels, apart="cam")["compared"]
    assert "40 mated comparisons with the same cam" in compared
