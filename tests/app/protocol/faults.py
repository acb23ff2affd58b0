"""Simulated files with one fault each. Every function writes its files and gives its command line.

With a ``right`` answer, that is a rank-1, or the numbers of mated and non-mated trials, which the
first way out must give. ``fill`` stands for the placeholders in the message, such as FILE.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

PEOPLE = np.array([f"w{number:02}" for number in range(12)])
OWNERS = np.repeat(np.arange(12), 3)
IS_MATED = OWNERS[:, None] == np.arange(12)
SCORES = (np.random.default_rng(5).normal(size=(36, 12)) + 1.8 * IS_MATED).round(4)
SAMPLES = np.array([f"{PEOPLE[owner]}_{row}" for row, owner in enumerate(OWNERS)])
_RNG = np.random.default_rng(2)
VECTORS = (_RNG.normal(size=(12, 20))[OWNERS] + 1.2 * _RNG.normal(size=(36, 20))).round(4)
COSINES = np.corrcoef(VECTORS).round(5)
BITS = (_RNG.random((12, 128)) < 0.5)[OWNERS] ^ (_RNG.random((36, 128)) < 0.3)
NOISE = _RNG.random(432).round(4)

FAULTS = []


@dataclass(frozen=True)
class Case:
    line: str
    right: object = None
    fill: dict = field(default_factory=dict)
    check: str | None = None


def fault(function):
    FAULTS.append(function)
    return function


def rank1(scores=SCORES, owners=OWNERS):
    return np.mean(scores.argmax(axis=1) == owners)


def among_the_others(scores):
    return np.mean(OWNERS[np.where(np.eye(36), -np.inf, scores).argmax(axis=1)] == OWNERS)


def search(scores=SCORES):
    return pd.DataFrame(
        {
            "probe": np.repeat(SAMPLES, 12),
            "probe_subject": np.repeat(PEOPLE[OWNERS], 12),
            "gallery": np.tile(PEOPLE, 36),
            "score": scores.ravel(),
            "label": 1 * IS_MATED.ravel(),
        }
    )


def plain(scores=SCORES):
    return search(scores)[["probe", "gallery", "score"]]


def chosen():
    """A list of trials of uneven length."""
    table = search()
    return table[(table.label == 1) | (np.random.default_rng(1).random(len(table)) < 0.3)]


def counts(trials):
    return trials.label.sum(), (1 - trials.label).sum()


def embeddings():
    return pd.DataFrame(VECTORS).add_prefix("v").assign(person=PEOPLE[OWNERS])


def save(table, path="s.csv", columns=None):
    """With ``columns``, as text without a header."""
    if columns is None:
        table.to_csv(path, index=False)
    else:
        table[columns.split()].to_csv(path, sep=" ", header=False, index=False)


def save_truth():
    save(search().query("label == 1")[["probe", "gallery"]], "truth.csv")


def save_people(ids=SAMPLES):
    save(pd.DataFrame({"id": ids, "person": PEOPLE[OWNERS]}), "people.csv")


def with_morphs():
    trials = chosen().assign(word=lambda t: np.where(t.label, "target", "nontarget"))
    return pd.concat([trials[:60].assign(probe=lambda t: t.probe + "x", word="A17"), trials])


# Columns and rows that need a role.


@fault
def attack_types():
    attacks = search()[:48].assign(probe=lambda t: t.probe + "x", score=3.5, Attack=["mask"] * 48)
    attacks.loc[:23, "Attack"] = "cut photo"
    save(pd.concat([search().assign(Attack="bona fide"), attacks]))
    return Case("s.csv", rank1())


@fault
def attack_flags():
    table = search().replace({"w01": "1"})
    attacks = table[:48].assign(
        probe=lambda t: t.probe + "x", score=SCORES.ravel()[:48], is_spoof=1
    )
    save(pd.concat([table.assign(is_spoof=0), attacks]))
    return Case("s.csv", rank1())


@fault
def third_label():
    save(with_morphs(), "s.txt", "gallery probe score word")
    return Case("s.txt", counts(chosen()))


@fault
def third_label_as_a_number():
    save(
        with_morphs().assign(label=lambda t: t.label.mask(t.word == "A17", 2)).drop(columns="word")
    )
    return Case("s.csv", counts(chosen()))


@fault
def types_under_any_name():
    table = with_morphs().assign(kind=lambda t: np.where(t.word == "A17", "A17", "Bona fide"))
    save(table.drop(columns="word"))
    return Case("s.csv", counts(chosen()))


@fault
def types_and_labels_in_key():
    table = with_morphs().assign(kind=lambda t: np.where(t.word == "A17", "A17", "bonafide"))
    save(table, "s.txt", "gallery probe score")
    save(
        table.assign(word=table.word.replace("A17", "spoof")), "key.txt", "gallery probe kind word"
    )
    return Case("s.txt --truth key.txt", counts(chosen()))


@fault
def third_label_in_key():
    save(with_morphs(), "s.txt", "gallery probe score")
    save(with_morphs(), "key.txt", "gallery probe word")
    return Case("s.txt --truth key.txt", counts(chosen()))


@fault
def one_more_matcher():
    save(search().assign(acme=SCORES.ravel() + NOISE))
    return Case("s.csv")


@fault
def two_labels():
    save(
        chosen()
        .drop(columns="probe_subject")
        .assign(is_same=lambda t: t.label.mask(t.score < 1, 0))
    )
    return Case("s.csv")


@fault
def two_splits():
    save(search().assign(split=np.repeat(["dev", "eval"], 216)))
    return Case("s.csv", rank1())


@fault
def two_columns_of_probes():
    save(search().assign(query=np.repeat(SAMPLES, 12)))
    return Case("s.csv", rank1())


@fault
def sides_of_no_name():
    save(
        search()
        .set_axis(["left", "probe_person", "right", "score", "x"], axis=1)
        .iloc[:, [0, 2, 3]]
    )
    fill = {"probe=NAME": "probe=left", "gallery=NAME": "gallery=right"}
    return Case('s.csv --pattern "(w\\d+)"', rank1(), fill)


@fault
def unknown_layout():
    save(search().assign(x=NOISE), "s.txt", "probe gallery score x")
    return Case('s.txt --pattern "(w\\d+)"', rank1(), {"--column score=N --column mated=N": ""})


@fault
def a_word_for_a_failure():
    save(
        search().astype({"score": object}).assign(score=lambda t: t.score.mask(t.score < -2, "FTA"))
    )
    return Case("s.csv", rank1())


@fault
def placeholder_probe():
    save(chosen().assign(probe="-"), "s.txt", "gallery probe_subject probe score")
    return Case("s.txt", counts(chosen()))


@fault
def padded_with_na():
    filler = search()[:2].assign(gallery="NA", score=[0, -1], label=0)
    save(pd.concat([search(), filler]))
    return Case("s.csv", rank1())


@fault
def probes_told_apart_by_another_column():
    save(search().drop(columns="label").rename(columns={"probe": "take", "probe_subject": "probe"}))
    return Case("s.csv", rank1())


@fault
def rows_of_people():
    pd.DataFrame(SCORES, PEOPLE[OWNERS], PEOPLE).to_csv("s.csv")
    return Case(
        "s.csv", rank1(), {"--column probe=NAME --column gallery=NAME --column score=NAME": ""}
    )


@fault
def a_corner_that_says_gallery():
    pd.DataFrame(SCORES[::3].T, pd.Index(PEOPLE, name="gallery"), PEOPLE).to_csv("s.csv")
    return Case("s.csv", rank1(SCORES[::3], np.arange(12)))


@fault
def a_key_of_another_name():
    save(plain())
    save(search()[["probe", "gallery", "label"]].rename(columns={"label": "verdict"}), "key.csv")
    return Case("s.csv --truth key.csv", rank1(), {"--column ignore=verdict": ""})


@fault
def a_sheet_of_something_else():
    with pd.ExcelWriter("s.xlsx") as workbook:
        search().to_excel(workbook, sheet_name="s", index=False)
        search()[["probe", "gallery"]].to_excel(workbook, sheet_name="key", index=False)
    return Case("s.xlsx", rank1(), {"--column score=NAME": ""})


@fault
def arrays_of_no_name():
    np.savez("s.npz", W=SCORES, left=OWNERS, top=np.arange(12))
    return Case("s.npz", rank1(), {"--column ignore=NAME": ""})


@fault
def matrices_of_two_shapes():
    np.savez("s.npz", W=SCORES, extra=np.ones((3, 5)), probe_subjects=OWNERS)
    return Case("s.npz", rank1())


@fault
def a_mask_of_mates():
    np.savez("s.npz", W=SCORES, M=IS_MATED, probe_subjects=OWNERS)
    return Case("s.npz", rank1())


@fault
def a_list_of_scores_alone():
    np.savetxt("s.txt", SCORES[IS_MATED])
    np.savetxt("others.txt", SCORES[~IS_MATED])
    fill = {"--truth FILE": "", "--column mated=NAME": "", "FILE": "others.txt"}
    return Case("s.txt", (36, 396), fill)


@fault
def a_bare_matrix():
    np.savetxt("s.csv", COSINES, delimiter=",")
    np.savetxt("y.txt", PEOPLE[OWNERS], "%s")
    return Case("s.csv", among_the_others(COSINES), {"FILE": "y.txt"})


# Who is who.


@fault
def people_in_the_ids():
    save(plain().assign(gallery=lambda t: t.gallery + "_g"))
    return Case("s.csv", rank1())


@fault
def a_truth_the_other_way_round():
    pd.DataFrame(SCORES, SAMPLES, PEOPLE).T.to_csv("s.csv")
    save_truth()
    return Case("s.csv --truth truth.csv", rank1())


@fault
def unlabelled_trials():
    save(chosen()[["probe", "gallery", "score"]].assign(gallery=lambda t: t.gallery + "_g"))
    save(
        chosen()[["probe", "gallery", "label"]].assign(gallery=lambda t: t.gallery + "_g"),
        "key.csv",
    )
    return Case("s.csv --trials", counts(chosen()), {"--column mated=NAME": "", "FILE": "key.csv"})


@fault
def ids_that_the_pattern_misses():
    save(plain().assign(gallery=lambda t: t.gallery + "_g").replace({"w00_0": "stray"}))
    return Case('s.csv --pattern "{person}_*"', rank1(SCORES[1:], OWNERS[1:]))


@fault
def a_pattern_with_two_readings():
    names = {name: f"a_{name}_g" for name in PEOPLE} | {n: f"a_{n}_x" for n in SAMPLES}
    save(plain().replace(names))
    return Case('s.csv --pattern "a_{person}_*"', rank1(), {"the second --pattern": ""})


@fault
def best_candidates():
    save(search().sort_values("score").groupby("probe").tail(3))
    return Case("s.csv", fill={" N": " 12"})


@fault
def above_a_threshold():
    save(search().query("score > 0.3"))
    return Case("s.csv", fill={" N": " 12"})


# The checks of scores.


@fault
def other_code_page():
    names = dict(zip(PEOPLE, ["Bø", "Sá", "Lê"], strict=False))
    table = search().replace(names)
    table[["probe", "gallery", "score"]].to_csv("s.csv", index=False, encoding="cp1252")
    save(table[table.label == 1][["probe", "gallery"]], "truth.csv")
    return Case("s.csv --truth truth.csv", rank1(), check="encoding")


@fault
def lost_zeros():
    numbers = dict(zip(PEOPLE, range(94, 106), strict=True))
    save(plain().replace({name: f"{number:03}" for name, number in numbers.items()}))
    short = search().replace({name: str(number) for name, number in numbers.items()})
    save(short[short.label == 1][["probe", "gallery"]], "truth.csv")
    return Case("s.csv --truth truth.csv", check="similar-ids")


@fault
def parts_of_scores():
    for part in range(2):
        search()[part::2].to_parquet(f"{part}.parquet", index=False)
    return Case("0.parquet 1.parquet --trials", check="parts")


@fault
def junk_in_the_gallery():
    junk = search()[::12].assign(gallery="unknown", score=NOISE[:36], label=0)
    save(pd.concat([search(), junk]))
    return Case("s.csv", rank1(), check="placeholder")


@fault
def a_column_of_means():
    matrix = pd.DataFrame(SCORES[::3], PEOPLE, PEOPLE)
    matrix.assign(Max=matrix.max(axis=1)).to_csv("s.csv")
    return Case("s.csv", rank1(SCORES[::3], np.arange(12)), check="summary")


@fault
def a_matcher_on_a_few_probes():
    save(search())
    save(search()[:120], "t.csv")
    return Case("s.csv t.csv", check="missing-samples")


@fault
def attacks_marked_in_one_file():
    attack_flags()
    save(pd.read_csv("s.csv").drop(columns="is_spoof"), "t.csv")
    return Case("s.csv t.csv --ignore 1", check="unmarked-attacks")


@fault
def gallery_first():
    save(search(), "s.txt", "gallery probe score")
    save(search(), "key.txt", "gallery probe label")
    return Case("s.txt --truth key.txt", rank1(), check="sides")


@fault
def short_truth():
    save(plain())
    save(search().query("label == 1")[["probe", "gallery"]][:30], "truth.csv")
    return Case("s.csv --truth truth.csv", check="partial-truth")


@fault
def labels_against_the_people():
    save(search().assign(label=lambda t: t.label.mask(t.score < 1, 0)))
    return Case("s.csv", rank1(), check="second-truth")


@fault
def labels_against_the_key():
    save(
        chosen().drop(columns="probe_subject").assign(label=lambda t: t.label.mask(t.score < 1, 0))
    )
    save(chosen()[["probe", "gallery", "label"]].rename(columns={"label": "same"}), "key.csv")
    return Case("s.csv --truth key.csv", counts(chosen()), {"--truth out": ""}, "second-truth")


@fault
def flags_of_no_name():
    probes, entries = np.divmod(np.arange(144), 12)
    table = pd.DataFrame(
        {
            "probe": probes,
            "gallery": (entries + 3) % 12,
            "score": NOISE[:144] + 0.5 * (probes == entries),
        }
    )
    save(table.assign(ok=probes == entries))
    return Case("s.csv", check="second-truth")


@fault
def own_decision():
    trials = chosen().assign(gallery=lambda t: t.gallery + "_g", is_match=lambda t: t.score > 0.7)
    save(trials[["probe", "gallery", "score", "is_match"]])
    return Case("s.csv", counts(trials), check="own-decision")


@fault
def own_decision_beside_equal_ids():
    table = search()[["probe_subject", "gallery", "score"]].iloc[np.arange(432) // 12 % 3 == 0]
    save(table.rename(columns={"probe_subject": "probe"}).assign(match=table.score > 1))
    return Case("s.csv", rank1(SCORES[::3], np.arange(12)), check="own-decision")


@fault
def all_pairs_with_nobody_named():
    pd.DataFrame(COSINES, SAMPLES, SAMPLES).to_csv("s.csv")
    save_people()
    fill = {
        "FILE": "people.csv",
        "--accept all-pairs": "--accept all-pairs --accept perfect-scores",
    }
    return Case("s.csv", among_the_others(COSINES), fill, "all-pairs")


@fault
def normalised_all_pairs():
    ids = [f"i{number}" for number in np.random.default_rng(0).permutation(36)]
    scores = (COSINES - COSINES.mean(0)) / COSINES.std(0)
    pd.DataFrame(scores, ids, ids).to_csv("s.csv")
    save_people(ids)
    fill = {"FILE": "people.csv", "--column probe_subject=NAME --column gallery_subject=NAME": ""}
    return Case("s.csv", among_the_others(scores), fill, "all-pairs")


@fault
def two_sessions_with_the_same_names():
    scores = np.random.default_rng(0).normal(size=(36, 36)) + 2 * (OWNERS[:, None] == OWNERS)
    pd.DataFrame(scores, SAMPLES, SAMPLES).to_csv("s.csv")
    return Case('s.csv --pattern "{person}_*"', among_the_others(scores), check="same-sample")


@fault
def one_set_in_two_folders():
    scores = COSINES + NOISE[:36] / 10
    pd.DataFrame(scores, np.char.add("q/", SAMPLES), np.char.add("g/", SAMPLES)).to_csv("s.csv")
    return Case('s.csv --pattern "{person}_*"', among_the_others(scores), check="same-sample")


@fault
def faint_distances():
    scores = SCORES - 1.25 * IS_MATED
    save(search(-scores))
    return Case("s.csv", rank1(scores), check="direction")


@fault
def scores_named_as_ranks():
    save(search((100 * SCORES).round() + 500).rename(columns={"score": "acme_rank"}))
    return Case("s.csv", check="direction")


@fault
def chosen_cells():
    chosen().pivot(index="probe", columns="gallery", values="score").to_csv("s.csv")
    return Case('s.csv --pattern "{person}_*"', counts(chosen()), check="empty-cells")


@fault
def low_code():
    scores = np.where(NOISE.reshape(36, 12) < 0.05, -9999, SCORES)
    save(search(scores))
    return Case("s.csv", rank1(scores), check="failure-code")


@fault
def high_code():
    is_failed = NOISE.reshape(36, 12) < 0.05
    save(search(np.where(is_failed, 9999, SCORES)))
    return Case("s.csv", rank1(np.where(is_failed, -9, SCORES)), check="failure-code")


@fault
def enrolled_probes():
    is_copy = np.arange(36) % 4 == 0
    save(search(np.where(IS_MATED & is_copy[:, None], 7, SCORES)))
    return Case("s.csv", rank1(SCORES[~is_copy], OWNERS[~is_copy]), check="perfect-scores")


@fault
def itself_without_an_id():
    people = PEOPLE[OWNERS]
    table = {
        "gallery": np.tile(people, 36),
        "person": people.repeat(36),
        "probe": SAMPLES.repeat(36),
    }
    save(pd.DataFrame(table).assign(score=COSINES.ravel()), "s.txt", "gallery person probe score")
    return Case("s.txt", among_the_others(COSINES), check="perfect-scores")


# Samples.


def of_samples(table, options="", **more):
    if isinstance(table, dict):
        np.savez("s.npz", **table)
        return Case(f"s.npz --samples {options}", **more)
    save(table)
    return Case(f"s.csv --samples {options}", **more)


def by_cosine():
    unit = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    is_probe = np.arange(36) % 3 > 0
    return rank1(unit[is_probe] @ unit[::3].T, OWNERS[is_probe])


@fault
def a_split_for_training():
    return of_samples(embeddings().assign(split=["train", "train", "test"] * 12), right=by_cosine())


@fault
def a_split_by_number():
    return of_samples(embeddings().assign(subset=["A", "B", "B"] * 12), right=by_cosine())


@fault
def a_stray_column():
    return of_samples(embeddings().assign(confidence=NOISE[:36]), right=by_cosine())


@fault
def a_stray_column_with_a_number_for_a_name():
    table = embeddings().set_axis([*range(20), "person"], axis=1)
    table[20] = OWNERS + 100
    return of_samples(table, right=by_cosine())


@fault
def an_empty_feature():
    return of_samples(embeddings().assign(v20=[np.nan, 0.5] * 18), right=by_cosine())


@fault
def spoofs_among_the_samples():
    fakes = embeddings()[:6].assign(v0=NOISE[:6], attack_type="print")
    return of_samples(pd.concat([embeddings(), fakes]), right=by_cosine())


@fault
def two_columns_of_people():
    return of_samples(embeddings().assign(subject=np.tile(["smile", "frown", "calm"], 12)))


@fault
def people_in_the_names_of_files():
    save_people()
    table = embeddings().drop(columns="person").assign(file=SAMPLES)
    return of_samples(
        table, right=by_cosine(), fill={"FILE": "people.csv", "--column person=NAME": ""}
    )


@fault
def people_as_numbers_under_another_name():
    fill = {"=NAME": "=who", "--label-column": "", "--labels FILE": "", "--pattern": ""}
    table = embeddings().drop(columns="person").assign(who=OWNERS)
    return of_samples(table, right=by_cosine(), fill=fill)


@fault
def samples_without_a_person():
    table = embeddings().assign(id=SAMPLES)
    blank = table[:2].assign(person="", id=["x", "y"], v0=0.5)
    return of_samples(pd.concat([table, blank]), right=by_cosine())


@fault
def two_groupings():
    return of_samples(
        {"X": VECTORS, "labels": OWNERS, "subject": np.arange(36) % 3}, right=by_cosine()
    )


@fault
def two_embeddings():
    return of_samples(
        {"features": VECTORS, "other": VECTORS[:, ::-1], "y": OWNERS}, right=by_cosine()
    )


@fault
def a_mask_of_another_name():
    return of_samples({"features": BITS, "good": BITS | BITS[::-1], "y": OWNERS})


@fault
def a_mask_beside_numbers():
    table = {"X": VECTORS, "mask": VECTORS > -1, "y": OWNERS}
    return of_samples(table, right=by_cosine(), fill={"--matcher hamming": ""})


@fault
def unknown_people():
    junk = embeddings()[:5].assign(person="unknown", v0=NOISE[:5])
    return of_samples(pd.concat([embeddings(), junk]), right=by_cosine(), check="placeholder")


@fault
def a_row_called_mean():
    row = embeddings()[:1].assign(person="Mean", v0=0.25)
    return of_samples(pd.concat([embeddings(), row]), right=by_cosine(), check="summary")


@fault
def people_in_two_cases():
    names = np.where(np.arange(36) % 3 == 2, np.char.upper(PEOPLE[OWNERS]), PEOPLE[OWNERS])
    return of_samples(embeddings().assign(person=names), check="similar-ids")


@fault
def samples_in_columns():
    square = np.hstack([VECTORS, VECTORS[:, :16] + NOISE[:36, None]])
    return of_samples({"X": square.T, "y": OWNERS}, check="samples-in-columns")


@fault
def packed_bits():
    return of_samples({"X": np.packbits(BITS, axis=1), "y": OWNERS}, check="packed-bits")


@fault
def masks_of_noise():
    return of_samples(
        {"X": BITS, "mask": np.roll(BITS, 1, 1) & np.roll(BITS, 2, 1), "y": OWNERS},
        check="mask-polarity",
    )


@fault
def copies():
    return of_samples(pd.concat([embeddings(), embeddings()[:12]]), check="duplicates")


@fault
def a_label_among_the_features():
    table = {"X": np.column_stack([VECTORS, OWNERS]), "y": OWNERS}
    return of_samples(table, right=by_cosine(), check="label-feature")


@fault
def an_input_on_a_few_samples():
    save(embeddings().assign(id=SAMPLES)[:15], "t.csv")
    return of_samples(embeddings().assign(id=SAMPLES), "t.csv", check="missing-samples")


@fault
def the_mean_of_codes():
    return of_samples({"X": BITS, "y": OWNERS}, "--enrol 2 --pool mean")


def save_images(place):
    for sample, vector in zip(SAMPLES, VECTORS, strict=True):
        path = Path("faces", place.format(*sample.split("_")))
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((128 + 20 * vector).astype(np.uint8).reshape(5, 4)).save(path)


@fault
def images_in_one_folder():
    save_images("{}_{}.png")
    save_people()
    return Case("faces --samples", fill={"FILE": "people.csv"})


@fault
def images_two_folders_deep():
    save_images("{0}/{0}s/{1}.png")
    return Case("faces --samples")


@fault
def images_of_two_sizes():
    save_images("{}/{}.png")
    Image.new("L", (9, 9), 99).save("faces/w00/ambient.png")
    return Case("faces --samples")


def stacked(table, name):
    """Two matchers in one table, of which the first by name has the true scores."""
    other = table.assign(score=np.random.default_rng(3).random(len(table)) + table.score / 9)
    return pd.concat([table.assign(**{name: "alpha"}), other.assign(**{name: "beta"})])


@fault
def stacked_searches():
    save(stacked(search().drop(columns="label"), "variable"))
    return Case("s.csv", right=rank1())


@fault
def stacked_searches_of_people():
    table = search().drop(columns="label").rename(columns={"gallery": "gallery_subject"})
    save(stacked(table, "setup"))
    return Case("s.csv", right=rank1())


@fault
def stacked_trials_without_ids():
    save(stacked(chosen()[["score", "label"]], "net"))
    return Case("s.csv", right=counts(chosen()))


@fault
def a_histogram_of_scores():
    save(chosen().round()[["score", "label"]].value_counts().reset_index())
    return Case("s.csv", right=counts(chosen()))


@fault
def a_status_that_marks_failures():
    is_failed = NOISE.reshape(36, 12) < 0.1
    distances = np.where(is_failed, 0, SCORES.max() + 0.01 - SCORES)
    table = search(distances).rename(columns={"score": "distance"})
    save(table.assign(status=np.where(is_failed.ravel(), "TIMEOUT", "OK")))
    return Case("s.csv", right=rank1(np.where(is_failed, -np.inf, SCORES)))


@fault
def a_word_of_ones_own_for_strangers():
    save(plain()[plain().gallery < "w08"])
    mates = np.where(OWNERS < 8, PEOPLE[OWNERS], "NOT_ENROLLED")
    save(pd.DataFrame({"probe": SAMPLES, "mate": mates}), "truth.csv")
    right = rank1(SCORES[:24, :8], OWNERS[:24])
    return Case("s.csv --truth truth.csv", right=right, check="placeholder")


@fault
def two_embeddings_side_by_side():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(36, 20))).add_prefix("w")
    return of_samples(embeddings().join(noise), right=by_cosine())


@fault
def a_code_beside_its_mask():
    bits, valid = pd.DataFrame(1 * BITS), np.random.default_rng(0).random(BITS.shape) < 0.8
    table = bits.add_prefix("b").join(pd.DataFrame(1 * valid).add_prefix("m"))
    return of_samples(table.assign(person=PEOPLE[OWNERS]))


@fault
def two_encoders_in_one_table():
    table = embeddings().assign(id=SAMPLES)
    other = table.assign(**{f"v{place}": VECTORS[:, place - 1] for place in range(20)})
    return of_samples(pd.concat([table.assign(net="a"), other.assign(net="b")]))


@fault
def left_and_right_eyes():
    eyes = np.where(OWNERS % 2, "L", "R")
    table = embeddings().assign(person=PEOPLE[OWNERS // 2], eye=eyes)
    return of_samples(table, right=by_cosine())


@fault
def an_array_that_tells_of_a_protocol():
    return of_samples({"X": VECTORS, "y": OWNERS, "num_query": 12}, right=by_cosine())


@fault
def a_histogram_under_another_name():
    save(chosen().round()[["score", "label"]].value_counts().reset_index(name="num_pairs"))
    return Case("s.csv", right=counts(chosen()))


@fault
def devices_under_a_name_for_matchers():
    save(chosen().assign(system=np.where(chosen().probe < "w06", "phone", "kiosk")))
    return Case("s.csv --trials", right=counts(chosen()))


@fault
def left_eyes_against_right_ones():
    table, eyes = search().drop(columns="label"), np.array(["L", "R"])
    entry, owner = np.tile(np.arange(12), 36), np.repeat(OWNERS, 12)
    table = table.assign(probe_subject=PEOPLE[owner // 2], probe_eye=eyes[owner % 2])
    table = table.assign(gallery_subject=PEOPLE[entry // 2], gallery_eye=eyes[entry % 2])
    save(table.assign(gallery=table.gallery + "e"))
    return Case("s.csv", right=rank1())


@fault
def forgeries_among_the_trials():
    forged = chosen().query("label == 1").assign(signature="forged", probe=lambda t: t.probe + "f")
    save(pd.concat([chosen().assign(signature="genuine"), forged]))
    return Case("s.csv --trials", right=counts(chosen()))


@fault
def candidates_in_a_row_for_each_probe():
    scores = np.random.default_rng(0).normal(size=(40, 40)) + 3 * np.eye(40)
    pd.DataFrame(np.argsort(-scores)[:, :10]).to_csv("s.csv")
    return Case("s.csv", check="ids-as-scores")


@fault
def people_numbered_again_at_each_site():
    vectors = np.random.default_rng(0).normal(size=(12, 64))[OWNERS]
    vectors += np.random.default_rng(1).normal(size=vectors.shape)
    table = pd.DataFrame(vectors).add_prefix("v")
    table = table.assign(person=OWNERS % 6, site=np.where(OWNERS < 6, "north", "south"))
    return of_samples(table, right=1, check="shared-names")


@fault
def the_people_of_the_nearest_samples():
    pd.DataFrame(OWNERS[np.argsort(-COSINES)[:, 1:11]]).to_csv("s.csv")
    return Case("s.csv", check="ids-as-scores")


@fault
def zeros_for_pairs_that_were_not_compared():
    is_compared = IS_MATED | (NOISE.reshape(36, 12) < 0.3)
    pd.DataFrame(np.where(is_compared, SCORES + 9, 0), SAMPLES, PEOPLE).to_csv("s.csv")
    right = 36, is_compared.sum() - 36
    return Case("s.csv --pattern {person}_*", right, check="empty-cells")


@fault
def visits_beside_named_features():
    table = pd.DataFrame(VECTORS, columns=[f"size_{letter}" for letter in "abcdefghijklmnopqrst"])
    table = table.assign(person=PEOPLE[OWNERS], visit=np.arange(36) % 3 + 1)
    return of_samples(table, right=by_cosine())


@fault
def attacks_in_the_users_own_words():
    attacks = search()[:48].assign(probe=lambda t: t.probe + "x", score=3.5, kind="printed photo")
    save(pd.concat([search().assign(kind="real"), attacks]))
    return Case("s.csv", rank1())


@fault
def sides_beside_an_unknown_word():
    table = embeddings().assign(kind=np.tile(["gallery", "probe", "spare"], 12))
    return of_samples(table, right=by_cosine())


@fault
def a_few_words_of_64_bits():
    return of_samples(
        {"X": np.packbits(BITS, axis=1).view(np.uint64), "y": OWNERS}, check="packed-bits"
    )


@fault
def copies_that_were_rounded():
    return of_samples(pd.concat([embeddings(), embeddings().round(3)]), check="duplicates")


@fault
def a_fused_decision_as_the_label():
    table = search().rename(columns={"score": "face"}).assign(voice=3 * NOISE)
    table["match"] = 1 * (table.face + 0.5 * table.voice > 2)
    table["gallery"] += "_e"
    save(table[["probe", "gallery", "face", "voice", "match"]])
    return Case("s.csv", rank1(), check="own-decision")
