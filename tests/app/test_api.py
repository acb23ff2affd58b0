"""The reports from Python."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

import biocap_core
from biocap_core import InputError, SampleSet, ScoreSet, capacity_report, fusion_report
from biocap_core.app.cli import cli
from biocap_core.app.options.commands import QUESTIONS
from biocap_core.simulate.gaussian import gaussian_identities

A, B = np.random.default_rng(0).normal(size=(2, 40, 40)) + 2.5 * np.eye(40)
PEOPLE = gaussian_identities(30, 3, np.geomspace(9, 0.5, 4))
FRAME = pd.DataFrame(PEOPLE.features, columns=list("wxyz")).assign(person=PEOPLE.labels)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_the_function_gives_what_the_command_does(question, tmp_path):
    FRAME.to_csv("samples.csv", index=False)
    np.savez("scores.npz", a=A, b=B)
    path = {"data": "samples.csv", "scores": "scores.npz"}[question.inputs]
    command = [question.command, path, "--seed", "3", "--target-rank1", "0.8", "--out", "command"]
    printed = subprocess.check_output([sys.executable, "-m", "biocap_core", *command], text=True)
    report = getattr(biocap_core, question.function)(path, seed=3, target_rank1=0.8)
    report.save("python")
    assert report.results == json.loads((tmp_path / "command/results.json").read_bytes())
    assert report.answer in printed
    files = filter(Path.is_file, Path("python").rglob("[!.]*"))
    saved = {file.relative_to("python").as_posix(): file.read_bytes() for file in files}
    assert {"results.json", "report.html", "tables/each-matcher.csv"} <= set(saved)
    assert ("model.json" in saved) == (question.command != "capacity")
    assert all((tmp_path / "command" / name).read_bytes() == saved[name] for name in saved)


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_an_option_has_one_name_and_default_everywhere(question):
    function = getattr(biocap_core, question.function)
    defaults = {name: option.default for name, option in question.options.declared().items()}
    keywords = list(inspect.signature(function).parameters.values())[1:]
    assert {keyword.name: keyword.default for keyword in keywords} == defaults
    assert {flag.name for flag in cli.commands[question.command].params} == {
        "inputs",
        "out",
        *defaults,
    }
    recorded = function().results["parameters"]
    defaults |= {"margin": 0.02} if "margin" in defaults else {}  # That of searches.
    assert {name: None if recorded[name] == [] else recorded[name] for name in defaults} == defaults


def test_every_form_of_scores_gives_one_verdict():
    probe, gallery = np.indices(A.shape).reshape(2, -1)
    long = pd.DataFrame({"probe": probe, "gallery": gallery, "a": A.ravel(), "b": B.ravel()})
    shuffled = np.random.default_rng(0).permutation(40)
    forms = [
        fusion_report({"a": A, "b": B}),
        fusion_report({"a": pd.DataFrame(A), "b": B.tolist()}),
        fusion_report({"a": A, "b": pd.DataFrame(B).rename_axis("probe").reset_index()}),
        fusion_report({"a": pd.DataFrame(A, dtype=object), "b": pd.DataFrame(B).convert_dtypes()}),
        fusion_report({"a": A, "b": long.set_index(["probe", "gallery"])[["b"]]}),
        fusion_report({"a": A[shuffled], "b": B[shuffled]}, truth=shuffled),
        fusion_report(ScoreSet.from_arrays({"a": A, "b": -B}, range(40)), distance={"b"}),
        fusion_report(long, truth={n: n for n in range(40)}),
    ]
    for report in forms:
        assert report.results["matchers"]["b"]["rank1"] == np.mean(B.argmax(axis=1) == range(40))
        assert report.results["verdict"]["gain"] == forms[0].results["verdict"]["gain"]
        assert not report.results["simulated"]
    assert forms[0].results["parameters"]["scores"] == ["a=<ndarray>", "b=<ndarray>"]


def test_masked_scores_have_failed_and_a_missing_label_is_no_person():
    masked, blank = np.ma.masked_greater(A, 2.5), np.where(A > 2.5, np.nan, A)
    one, other = (fusion_report({"a": matrix}).results["matchers"] for matrix in (masked, blank))
    assert one == other and one["a"]["failed_comparisons"] == np.sum(A > 2.5)
    with pytest.raises(InputError, match="label of sample 2 is missing"):
        SampleSet(np.eye(3), ["a", np.nan, "a"])


def test_paths_may_come_from_a_generator(tmp_path):
    np.save("a.npy", A)
    FRAME.to_csv("b.csv", index=False)
    assert fusion_report(tmp_path.glob("*.npy")).parameters["scores"] == [str(tmp_path / "a.npy")]
    assert capacity_report(tmp_path.glob("*.csv")).results["datasets"][0]["identities"] == 30


def test_every_form_of_samples_gives_one_figure():
    np.savez("file.npz", features=PEOPLE.features, labels=PEOPLE.labels)
    arrays = SampleSet(PEOPLE.features, PEOPLE.labels)
    listed = capacity_report([FRAME, arrays, "file.npz"]).results
    named = capacity_report({"frame": FRAME.set_index("person"), "file": "file.npz"}).results
    datasets = listed["datasets"] + named["datasets"]
    assert [one["name"] for one in datasets] == ["samples 1", "samples 2", "file", "frame", "file"]
    nats = capacity_report(arrays).results["datasets"][0]["held_out"]["nats"]
    assert [one["held_out"]["nats"] for one in datasets] == pytest.approx([nats] * 5)


@pytest.mark.parametrize(
    ("function", "inputs", "options", "message"),
    [
        (fusion_report, {"a": A}, {"margins": 0.1}, "did you mean 'margin'"),
        (fusion_report, {"a": A}, {"seed": None}, "whole number"),
        (fusion_report, {"a": A}, {"truth": [0, 1]}, "40 whole numbers"),
        (fusion_report, {"a": pd.DataFrame(A)[::-1]}, {"truth": range(40)}, "without IDs"),
        (fusion_report, {"a": [[1, 2], [3]]}, {}, "rows of one length"),
        (fusion_report, [A, B], {}, "needs a name"),
        (fusion_report, {}, {}, "empty"),
        (fusion_report, None, {"truth": FRAME}, "without any scores"),
        (fusion_report, ScoreSet.from_arrays({"a": -A}, range(40)), {}, "--distance a"),
        (fusion_report, ScoreSet.from_arrays({"a": A}, range(40)), {"truth": {}}, "own mates"),
        (capacity_report, PEOPLE.features, {}, "labels="),
        (capacity_report, PEOPLE, {"resolution": "2x2"}, "no images"),
    ],
)
def test_a_slip_in_a_call_is_named(function, inputs, options, message):
    with pytest.raises(InputError, match=message):
        function(inputs, **options)


def test_in_jupyter_a_report_shows_its_answer_and_one_figure_and_changes_no_setting(capsys):
    settings = matplotlib.rcParams.copy()
    for report in (fusion_report({"<b>": A, "b": B}), capacity_report({"<b>": FRAME[:12]})):
        shown, _ = DisplayFormatter().format(report)
        assert shown["text/plain"] == report.answer
        assert shown["text/html"].count('<img src="data:image/png') == 1
        assert report.answer[-40:] in shown["text/html"] and "<b>" not in shown["text/html"]
    assert settings.find_all("^(?!backend)") == matplotlib.rcParams.find_all("^(?!backend)")
    assert capsys.readouterr().out == ""


def test_mypy_sees_real_types(tmp_path):
    lines = [f"reveal_type(biocap_core.{name})" for name in biocap_core.__all__]
    lines += ["biocap_core.fusion_report('a.csv', margin='wide').anwser"]
    (tmp_path / "user.py").write_text("\n".join(["import biocap_core", *lines]))
    command = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "user.py"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    revealed = re.findall(r'Revealed type is "(.*)"', said)
    assert len(revealed) == len(biocap_core.__all__)
    assert all(one.startswith("def (") and not one.endswith("-> Any") for one in revealed)
    assert 'Argument "margin"' in said and 'no attribute "anwser"' in said
