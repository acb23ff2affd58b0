import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failure: it would hide missing data or a missing browser."""
    report = yield
    if report.skipped and os.environ.get("BIOCAP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr}"
    return report
