import contextlib
import gc
import io
import logging
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from biocap_core.app.cli import main

if "PYTEST_XDIST_WORKER" in os.environ:
    # Each core has a worker already, and more threads would only fight over it.
    os.environ.update(OMP_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")
# Otherwise each process that a test starts compiles all its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Each collection would visit every object of every library that the tests have loaded.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """A function from a data set's name to its folder, which skips the test if it is absent."""

    def folder(name):
        root = os.environ.get("BIOCAP_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"needs the public data set {name!r} in the folder BIOCAP_DATA")
        return Path(root) / name

    return folder


@pytest.fixture
def biocap(tmp_path):
    """A function that runs the command in ``tmp_path``. A new process costs seconds of imports."""

    def run(*arguments, new_process=False, module="biocap_core"):
        arguments = list(map(str, arguments))
        if new_process or module != "biocap_core":
            command = [sys.executable, "-m", module, *arguments]
            return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with (
            contextlib.chdir(tmp_path),
            mock.patch.multiple(
                sys, argv=["biocap", *arguments], stdout=streams[0], stderr=streams[1]
            ),
            mock.patch.object(logging.getLogger("biocap"), "handlers", []),
            pytest.raises(SystemExit) as ending,
        ):
            main()
        printed = (stream.buffer.getvalue().decode() for stream in streams)
        return subprocess.CompletedProcess(arguments, ending.value.code or 0, *printed)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failure: it would hide missing data or a missing browser."""
    report = yield
    if report.skipped and os.environ.get("BIOCAP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr}"
    return report
