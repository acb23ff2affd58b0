"""Every way out of a stop works as typed, and no order of rows or columns changes a stop."""

import importlib.util
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biocap_core import InputError, ScoreSet, fusion_report, read_scores
from biocap_core.app.cli import cli
from biocap_core.app.inputs import read_searches_or_trials
from biocap_core.app.options.commands import FusionOptions
from biocap_core.app.protocol.checks import CHECKS
from biocap_core.app.sample_inputs import scores_of_samples

_spec = importlib.util.spec_from_file_location("faults", Path(__file__).with_name("faults.py"))
faults = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(faults)

pytestmark = pytest.mark.usefixtures("folder")
every_fault = pytest.mark.parametrize("fault", faults.FAULTS)

VALUE = r"""(?: as in)? (?:"[^"]*"|'[^']*'|-?[^\s,;-][^\s,;]*(?<![.,]))"""
OPTION = rf"--(?:transpose|trials)\b|--[a-z-]+{VALUE}"


def options_of(line):
    options = cli.commands["fuse"].make_context("fuse", shlex.split(line)).params
    del options["out"]
    return options.pop("inputs"), options


def read(line):
    """What the study would get. Running it as well would take ten times as long."""
    inputs, options = options_of(line)
    reader = scores_of_samples if options["samples"] else read_searches_or_trials
    scores = reader(list(inputs), FusionOptions(**options))
    return scores[0] if options["samples"] else scores


def stop_of(line):
    with pytest.raises(InputError) as stop:
        read(line)
    return str(stop.value)


def headline(scores):
    """The first matcher's rank-1 by brute force, or its numbers of mated and non-mated trials."""
    matcher = scores.matchers[0]
    if not isinstance(scores, ScoreSet):
        return matcher.mated.sum(), (~matcher.mated).sum()
    best = np.nan_to_num(matcher.read(), nan=-np.inf).argmax(axis=1)
    best = best if matcher.columns is None else matcher.columns[np.arange(len(best)), best]
    return np.mean((best == scores.mates)[scores.mates >= 0])


def ways_out(case):
    """Each run of options in the advice of a stop, which follows its evidence."""
    advice = re.split(r"; |\? |\] ", stop_of(case.line), maxsplit=1)[1]
    for placeholder, typed in case.fill.items():
        advice = advice.replace(placeholder, typed)
    return [way.replace(" as in", "") for way in re.findall(rf"(?:(?:{OPTION}) ?)+", advice)]


@every_fault
def test_each_way_out_works_as_typed_and_the_first_is_right(fault):
    case = fault()
    first, *others = ways_out(case)
    found = headline(read(f"{case.line} {first}"))
    assert case.right is None or found == pytest.approx(case.right)
    for way in others:
        notes = " ".join(read(f"{case.line} {way}").provenance.notes)
        assert ("--accept" in way) == ("Warning: by --accept" in notes)
    assert case.check is None or f"--accept {case.check}" in [first, *others][-1]


def test_each_check_of_an_input_has_a_fault_here(tmp_path, monkeypatch):
    met = set()
    for fault in faults.FAULTS:
        (tmp_path / fault.__name__).mkdir()
        monkeypatch.chdir(tmp_path / fault.__name__)
        met.add(fault().check)
    assert met - {None} == {name for name, check in CHECKS.items() if check.finders}


@pytest.mark.parametrize("fault", [faults.faint_distances, faults.copies])
def test_an_accepted_check_stands_beside_the_answer(fault):
    case = fault()
    inputs, options = options_of(f"{case.line} --accept {case.check}")
    assert f"--accept {case.check}" in fusion_report(inputs, **options).answer


def test_a_check_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match="accept must be one of encoding, "):
        read_scores(faults.search(), accept="directon")


def test_one_stop_names_every_matcher_that_is_the_wrong_way_up():
    scores = faults.SCORES.ravel()
    table = faults.search().rename(columns={"score": "up"}).assign(a=-scores, b=1 - scores)
    with pytest.raises(InputError, match=r"pass --distance a --distance b\."):
        read_scores(table)
    assert read_scores(table, distance=["a", "b"]).names == ("up", "a", "b")


def test_scores_without_ids_lose_the_rows_that_their_key_loses():
    faults.save(faults.with_morphs(), "s.txt", "score")
    faults.save(faults.with_morphs(), "key.txt", "gallery probe word")
    (trials,) = read("s.txt --truth key.txt --ignore A17").matchers
    assert trials.values.tolist() == faults.chosen().score.tolist()
    assert trials.mated.tolist() == (faults.chosen().label == 1).tolist()


def test_named_trials_meet_their_key_and_each_other_by_name():
    table = faults.with_morphs()[60:].assign(trial=lambda t: t.probe + "-" + t.gallery)
    faults.save(table, "a.txt", "trial score")
    faults.save(table.sample(frac=1, random_state=0), "b.txt", "trial score")
    faults.save(table[::-1], "key.txt", "trial word")
    first, second = read("a.txt b.txt --truth key.txt").aligned()
    assert first.values.tolist() == second.values.tolist() == table.score.tolist()
    assert first.mated.tolist() == (table.label == 1).tolist()


def test_the_best_candidates_give_rank1_with_the_gallerys_size():
    line = faults.best_candidates().line
    assert headline(read(f"{line} --gallery-size 12")) == pytest.approx(faults.rank1())


@pytest.mark.parametrize("ceiling", [1.5, 2, 2.5, 3])
def test_a_matchers_ceiling_is_no_copy(ceiling):
    scores = np.minimum(faults.SCORES, np.where(faults.IS_MATED, ceiling, ceiling - 0.01))
    assert read_scores(faults.search(scores)).gallery_size == 12


def outcome(line):
    try:
        scores = read(line)
    except InputError as stop:
        return sorted(set(re.findall(r"--accept \S+|--[a-z-]+", str(stop))))
    return headline(scores), np.sort(scores.matchers[0].read(), axis=None).tobytes()


def shuffled_rows(path, rng):
    lines, top = path.read_bytes().splitlines(), int(path.suffix == ".csv")
    rows = [lines[top + row] for row in rng.permutation(len(lines) - top)]
    path.write_bytes(b"\n".join(lines[:top] + rows))


def shuffled_columns(path, rng):
    if path.suffix == ".csv":
        rows = np.array([line.split(b",") for line in path.read_bytes().splitlines()])
        path.write_bytes(b"\n".join(map(b",".join, rows[:, rng.permutation(rows.shape[1])])))


def renamed_people(path, rng):
    """Every file of a run gets the same names, which sort in another order."""
    path.write_bytes(
        re.sub(rb"\bw(\d\d)", lambda m: b"w%02d" % (int(m[1]) * 5 % 12), path.read_bytes())
    )


BY_ORDER = (faults.a_bare_matrix, faults.rows_of_people)


@every_fault
@pytest.mark.parametrize("change", [shuffled_rows, shuffled_columns, renamed_people])
def test_no_order_and_no_name_changes_a_stop_or_the_result_after_it(fault, change):
    case, rng = fault(), np.random.default_rng(0)
    lines = [case.line, f"{case.line} {ways_out(case)[0]}"]
    names_a_place = re.search(r"=\d|--ignore w\d", lines[1]) or "--samples" in case.line
    lines = lines[: 1 if names_a_place or fault in BY_ORDER else 2]
    expected = list(map(outcome, lines))
    for path in sorted(Path().glob("*.[ct][sx][vt]")):
        if change is not shuffled_rows or "--samples" not in case.line:
            change(path, rng)
    assert list(map(outcome, lines)) == expected


EXTRA_COLUMNS = {
    "acme": lambda table: table.score + faults.NOISE[: len(table)],
    "score_2": lambda table: table.score + faults.NOISE[: len(table)],
    "truth": lambda table: (table.score > 1).astype(int),
    "kind": lambda table: np.where(table.score > 1, "genuine", "impostor"),
    "ok": lambda table: table.score > 1,
    "split": lambda table: np.where(table.probe < "w06", "dev", "eval"),
    "attack_type": lambda table: np.where(table.probe < "w02", "print", ""),
    "is_live": lambda table: table.probe > "w02",
    "probe_quality": lambda table: table.probe.str[1:3].astype(int),
    "note": lambda table: "seen",
}


@pytest.mark.parametrize("name", EXTRA_COLUMNS)
@pytest.mark.parametrize("table", [faults.search(), faults.chosen()], ids=["search", "trials"])
def test_an_added_column_stops_the_run_or_is_a_matcher_or_is_listed_as_unused(table, name):
    faults.save(table)
    expected = outcome("s.csv")
    faults.save(table.assign(**{name: EXTRA_COLUMNS[name]}))
    if name == "score_2":
        assert [matcher.name for matcher in read("s.csv").matchers] == ["score", "score_2"]
    elif name in ("ok", "probe_quality", "note"):
        assert outcome("s.csv") == expected
        assert f"not used. [IDs: {name!r}]" in " ".join(read("s.csv").provenance.notes)
    else:
        assert name in stop_of("s.csv")


def test_a_small_matrix_with_a_column_of_notes_is_no_long_table():
    names = faults.PEOPLE[:4]
    pd.DataFrame(np.eye(4) + 0.25, names, names).assign(note=list("abab")).to_csv("s.csv")
    assert read("s.csv").stacked()[0] == pytest.approx(np.eye(4) + 0.25)


@pytest.mark.parametrize("side", ["probe_subject", "gallery"])
@pytest.mark.parametrize("typed", ["W00", "w00.", "ｗ００"])
def test_a_name_that_is_typed_two_ways_is_questioned(side, typed):
    table = faults.search().drop(columns="label")
    table.loc[: 11 if side == "probe_subject" else 0, side] = typed
    faults.save(table)
    assert "--accept similar-ids" in stop_of("s.csv")


@pytest.mark.parametrize("place", [0, 5, 13])
def test_a_matrix_with_its_ids_anywhere_a_note_and_a_header_in_capitals(place):
    matrix = pd.DataFrame(faults.SCORES[::3], columns=np.char.upper(faults.PEOPLE)).assign(N="ok")
    matrix.insert(place, "", faults.PEOPLE)
    faults.save(matrix)
    assert read("s.csv").stacked()[0] == pytest.approx(faults.SCORES[::3])


def test_a_number_in_column_is_a_position_even_where_it_is_a_heading():
    pd.DataFrame(faults.VECTORS[:, :4], columns=[4, 3, 2, 1]).assign(label=faults.OWNERS).to_csv(
        "s.csv", index=False
    )
    assert read("s.csv --samples --column ignore=1 --matcher euclidean").matchers[0].read()[
        0, 0
    ] == pytest.approx(-np.linalg.norm(faults.VECTORS[1, 1:4] - faults.VECTORS[0, 1:4]))


@pytest.mark.parametrize("noise", [0.3, 1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_same_people_at_two_sites_or_in_clusters_are_no_stop(noise, seed):
    rng, owners = np.random.default_rng(seed), np.repeat(np.arange(30), 6)
    site = np.arange(len(owners)) % 2
    vectors = rng.normal(size=(30, 16))[owners] + noise * rng.normal(size=(len(owners), 16))
    table = pd.DataFrame(vectors + 5 * site[:, None] * (seed > 0)).add_prefix("v")
    cluster = np.where(vectors[:, 0] > 0, "a", "b")
    faults.save(table.assign(person=owners, site=np.where(site, "north", "south"), half=cluster))
    assert read("s.csv --samples").gallery_size == 30


def test_people_numbered_again_at_each_site_are_seen_in_labels_too():
    faults.people_numbered_again_at_each_site()
    table = pd.read_csv("s.csv")
    np.save("x.npy", table.filter(like="v"))
    faults.save(table[["person", "site"]], "people.csv")
    line, way = "x.npy --samples --labels people.csv", "--column person=person --column person=site"
    assert way in stop_of(line)
    assert read(f"{line} {way}").gallery_size == 12


def test_a_weak_matcher_with_long_whole_scores_is_no_stop():
    scores = np.random.default_rng(0).normal(1e6, 1e5, (40, 40)).round()
    assert np.array_equal(read_scores(scores).matchers[0].read(), scores)


@pytest.mark.parametrize("seed", range(5))
def test_zeros_below_a_matchers_own_threshold_are_scores(seed):
    scores = np.random.default_rng(seed).normal(size=(60, 60)) + 3 * np.eye(60)
    assert read_scores(np.where(scores > 1.5, scores + 9, 0)).gallery_size == 60


def test_mated_and_non_mated_scores_may_each_be_a_matrix():
    mated, others = faults.SCORES[faults.IS_MATED], faults.SCORES[~faults.IS_MATED]
    np.savez("s.npz", genuine=mated.reshape(12, 3), impostor=others.reshape(12, -1))
    assert headline(read("s.npz")) == (36, 396)


def test_candidates_beside_their_scores_are_not_taken_for_a_matrix():
    nearest = np.argsort(-faults.SCORES)[:, :8]
    table = pd.DataFrame(nearest).add_prefix("id_")
    table = table.join(pd.DataFrame(-np.sort(-faults.SCORES)[:, :8]).add_prefix("score_"))
    table.to_csv("s.csv", index_label="probe")
    assert "probe,candidate,score" in stop_of("s.csv")


@pytest.mark.parametrize("first", [0, 1])
def test_a_key_may_give_the_rows_of_a_bare_array(first):
    np.save("x.npy", faults.VECTORS)
    one, other = np.triu_indices(36, 1)
    key = pd.DataFrame({"idx1": one + first, "idx2": other + first})
    faults.save(key.assign(same=faults.OWNERS[one] == faults.OWNERS[other]), "key.csv")
    (trials,) = read("x.npy --samples --truth key.csv --matcher cosine").matchers
    units = faults.VECTORS / np.linalg.norm(faults.VECTORS, axis=1, keepdims=True)
    assert np.allclose(np.sort(trials.read()), np.sort((units @ units.T)[one, other]), atol=1e-6)

    faults.save(pd.read_csv("key.csv").query("idx1 > 1 and idx2 < 35"), "key.csv")
    assert "from 0 or from 1" in stop_of("x.npy --samples --truth key.csv --matcher cosine")


def test_a_key_without_a_header_may_have_a_third_label_as_a_number():
    table = faults.with_morphs().assign(label=lambda t: t.label.mask(t.word == "A17", 2))
    faults.save(table, "s.txt", "probe gallery score")
    faults.save(table, "key.txt", "probe gallery label")
    line = "s.txt --truth key.txt --column mated=3"
    assert "--ignore 2" in stop_of(line)
    assert headline(read(f"{line} --ignore 2")) == faults.counts(faults.chosen())
