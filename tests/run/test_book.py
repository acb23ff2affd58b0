import shutil

import pytest

from biocap_core import InputError
from biocap_core.run.book import build_book

READS_DATA = """
from biocap_core.io.public import public_folder
print((public_folder("orl") / "count").read_text() + " people")
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A book of one page and one chapter, which each test writes."""
    files = {
        "_config.yml": "only_build_toc_files: true",
        "_toc.yml": "format: jb-book\nroot: book/commands\nchapters:\n- file: notebooks/chapter",
        "book/commands.md": "# Commands",
        "data/orl/count": "40",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("BIOCAP_DATA", str(tmp_path / "data"))
    # Workers that joblib keeps from another test would have that test's environment.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return tmp_path


def test_a_failing_cell_fails_the_build(checkout, notebook):
    notebook("notebooks/chapter.ipynb", "x = 1", "assert x == 2")
    with pytest.raises(ChildProcessError, match="chapter.ipynb.*AssertionError"):
        build_book(checkout)


def test_a_warning_fails_the_build(checkout, notebook):
    notebook("notebooks/chapter.ipynb", "x = 1")
    (checkout / "book/commands.md").write_text("# Commands\n[gone](nowhere.md)")
    with pytest.raises(ChildProcessError, match="did not build"):
        build_book(checkout)


def test_a_record_is_checked_with_the_data_and_shown_with_a_note_without(checkout, notebook):
    notebook("notebooks/chapter.ipynb", "x = 1", READS_DATA)
    page = checkout / "_build/html/notebooks/chapter.html"
    build_book(checkout, record=True)
    assert "40 people" in page.read_text() and "Recorded outputs" not in page.read_text()

    (checkout / "data/orl/count").write_text("41")
    with pytest.raises(ChildProcessError, match="stale"):
        build_book(checkout, check=True)

    shutil.rmtree(checkout / "data")
    with pytest.raises(InputError, match="cannot be checked"):
        build_book(checkout, check=True)
    build_book(checkout)
    assert "40 people" in page.read_text() and "Recorded outputs" in page.read_text()
