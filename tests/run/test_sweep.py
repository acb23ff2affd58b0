import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from biocap_core import InputError
from biocap_core.run.sweep import sweep
from biocap_core.run.sweep_grid import read_grid

BODY = """
import os, time
from pathlib import Path
from biocap_core.notebook import record
while x == 4 and Path("hold").exists():
    Path("holding").touch()
    time.sleep(0.05)
record(y=int(Path(source).read_text()) / x, started_by=os.getppid())
"""


@pytest.fixture
def run(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = notebook("divide.ipynb", 'x = 1\nsource = "number.txt"', BODY)
    Path("number.txt").write_text("12")

    def run_grid(grid, **options):
        Path("grid.yaml").write_text(grid)
        return sweep(path, Path("grid.yaml"), Path("out"), **options)

    return run_grid


def test_a_failure_spares_the_others_and_only_changed_runs_repeat(run, biocap):
    first = run("x: [0, 3]")
    assert first.table.status.tolist() == ["failed", "ok"] and first.table.y[1] == 4
    again = biocap("sweep", "divide.ipynb", "grid.yaml", "--out", "out")
    assert again.returncode == 1 and "ZeroDivisionError" in again.stdout
    assert run("x: [3]").reused == 1
    Path("number.txt").write_text("30")
    assert run("x: [3]").table.y.tolist() == [10]


def test_a_killed_sweep_resumes_to_the_whole_table(run):
    Path("hold").touch()
    Path("grid.yaml").write_text("x: [2, 4, 6]")
    arguments = ["sweep", "divide.ipynb", "grid.yaml", "--out", "out", "--jobs", "1"]
    command = [sys.executable, "-m", "biocap_core", *arguments]
    with subprocess.Popen(command, start_new_session=True) as process:
        while not Path("holding").exists() and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    Path("hold").unlink()
    assert run("x: [2, 4, 6]").reused == 1
    assert pd.read_csv("out/sweep.csv")[["x", "y"]].values.tolist() == [[2, 6], [4, 3], [6, 2]]
    assert Path("out/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_dask_cluster_does_the_same_runs(run):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster:
        result = run("x: [2, 4]", scheduler=cluster.scheduler_address, jobs=1)
        workers = [worker.pid for worker in cluster.workers.values()]
    assert result.table.y.tolist() == [6, 3]
    assert result.table.started_by.tolist() == workers * 2


def test_grid_values_stay_as_typed(tmp_path):
    (tmp_path / "g.yaml").write_text("a: [007, 0x45, 1e-3, null, [x, y]]\nflag: no\nword: 12")
    assert read_grid(tmp_path / "g.yaml", {"a": None, "flag": True, "word": ""}) == {
        "a": ["007", "0x45", 0.001, None, ["x", "y"]],
        "flag": [False],
        "word": ["12"],
    }


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("sorce: [1]", "did you mean 'source'"),
        ("x: []", "no values"),
        ("x: 1\nx: 2", "twice"),
        ("x: *.csv", "line 1.*quotes"),
        (f"x: {list(range(200))}\nsource: {list(range(200))}", "40,000 runs"),
    ],
)
def test_a_bad_grid_stops_before_any_run(run, grid, message):
    with pytest.raises(InputError, match=f"grid.yaml: .*{message}"):
        run(grid)
    assert not Path("out").exists()
