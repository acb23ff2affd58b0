import json
import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from biocap_core import read_scores
from biocap_core.app.notebooks.reports import report_notebook
from biocap_core.fusion.verdict import study_fusion

AWKWARD = "_$x^$ <script>{a}"


@pytest.fixture
def score_files(tmp_path):
    ids, rng = ["=1+1", "007", *(f"p{n}" for n in range(78))], np.random.default_rng(0)
    for name in "ab":
        scores = rng.normal(size=(80, 80)) + 2.5 * np.eye(80)
        pd.DataFrame(scores, ids, ids).to_csv(tmp_path / f"{name}.csv")
    return [f"{AWKWARD}={tmp_path / 'a.csv'}", str(tmp_path / "b.csv")]


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_one_line_error(run, *words):
    assert run.returncode and "Traceback" not in run.stderr
    assert all(word in run.stderr.splitlines()[-1] for word in ("biocap: ", *words))


def test_neither_the_page_nor_the_notebook_of_one_matcher_is_titled_a_fusion(
    biocap, tmp_path, score_files
):
    biocap("fuse", score_files[1], "--out", "one")
    files, title = contents(tmp_path / "one"), "Matcher report: how well does this matcher"
    assert f"<h1>{title}".encode() in files["report.html"]
    assert "".join(json.loads(files["report.ipynb"])["cells"][0]["source"]).startswith(f"# {title}")
    # Under papermill, the notebook keeps the title that it has.
    heading = json.loads(report_notebook("fusion_report").read_bytes())["cells"][0]["source"][0]
    assert "one matcher" in heading


def test_fuse_writes_an_offline_report_and_a_model_that_a_new_process_applies(
    biocap, tmp_path, score_files
):
    run = biocap("fuse", *score_files, "--out", "007")
    files = contents(tmp_path / "007")
    assert "Fuse (combine) the scores" in run.stdout and "Reading the scores" in run.stderr
    assert set(files) >= {"report.html", "report.ipynb", "results.json", "model.json"}
    assert list(json.loads(files["results.json"])["matchers"]) == [AWKWARD, "b"]
    assert b"_$x^$ &lt;script&gt;{a}" in files["report.html"]
    assert not re.search(rb'<script|<link|src="(?!data:)', files["report.html"])

    biocap("apply", "007/model.json", *score_files[::-1], "--out", "lists.csv", "--top", 3)
    scores = read_scores(score_files)
    expected = study_fusion(scores).model.rank(scores, 3).replace("=1+1", "'=1+1")
    lists = pd.read_csv(tmp_path / "lists.csv", dtype={"probe": str, "gallery": str})
    pd.testing.assert_frame_equal(lists, expected, check_dtype=False)
    assert_one_line_error(
        biocap("apply", "007/model.json", *score_files, "--out", "b.csv"), "input"
    )

    (tmp_path / "b.csv").write_text(",a,b\na,1,oops\n")
    assert_one_line_error(biocap("fuse", *score_files, "--out", "007"), "b.csv")
    assert contents(tmp_path / "007") == files


def test_a_report_on_images_says_that_it_measured_pixels(biocap, tmp_path):
    rng = np.random.default_rng(0)
    for person, face in enumerate(rng.integers(0, 200, (12, 8, 6))):
        (tmp_path / f"faces/{person}").mkdir(parents=True)
        for n, noise in enumerate(rng.integers(0, 50, (3, 8, 6))):
            Image.fromarray(np.uint8(face + noise)).save(tmp_path / f"faces/{person}/{n}.png")
    run = biocap("capacity", f"{AWKWARD}=faces", "faces", "--resolution", "4x3", "--out", "out")
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert "measures pixels" in run.stdout and "statistically tied" in run.stdout
    assert [found["features"] for found in results["datasets"]] == [12, 12]


def test_an_unrelated_file_is_never_overwritten(biocap, tmp_path):
    (tmp_path / "results.json").write_text("mine")
    assert_one_line_error(biocap("fuse", "--out", "."), "results.json")
    assert contents(tmp_path) == {"results.json": b"mine"}


def test_an_interrupted_run_writes_nothing(tmp_path):
    command = [sys.executable, "-m", "biocap_core", "fuse", "--consensus", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "Ranking" in line)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()
    assert run.returncode == 130 and "Traceback" not in said
    assert not list(tmp_path.iterdir())


def test_plain_papermill_runs_a_report_and_stops_at_a_misspelled_parameter(biocap, tmp_path):
    np.save(tmp_path / "m.npy", np.eye(5))
    arguments = (report_notebook("fusion_report"), "o.ipynb", "-p", "out", "out", "-p")
    misspelled = biocap(*arguments, "score", "m.npy", module="papermill")
    assert misspelled.returncode and "did you mean 'scores'" in misspelled.stderr
    assert not (tmp_path / "out").exists()
    biocap(*arguments, "scores", "m.npy", module="papermill")
    assert json.loads((tmp_path / "out/results.json").read_text())["matchers"]["m"]["rank1"] == 1


def test_help_loads_nothing_heavy():
    code = "import sys, biocap_core.app.cli; print({'numpy', 'papermill'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_name_that_the_terminal_cannot_show_is_escaped(biocap, score_files, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1251")
    run = biocap("fuse", f"顔={score_files[1]}", new_process=True)
    assert run.returncode == 0 and "\\u9854" in run.stdout


def test_one_core_and_all_of_them_write_the_same_files(biocap, tmp_path, monkeypatch):
    scores = np.random.default_rng(0).normal(size=(2, 300, 600)) + 2.5 * np.eye(300, 600)
    for name, matrix in zip("ab", scores, strict=True):
        np.save(tmp_path / name, matrix)
    written = []
    for cores in ("1", "2"):
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", cores)
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        assert biocap("fuse", "a.npy", "b.npy", "--out", cores, new_process=True).returncode == 0
        files = [*(tmp_path / cores).glob("[!.]*.json"), *(tmp_path / cores).glob("figures/*")]
        written.append({path.name: path.read_bytes() for path in files})
    assert "each-matcher.pdf" in written[0] and written[0] == written[1]
