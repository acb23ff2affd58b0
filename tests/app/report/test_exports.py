from pathlib import Path
from xml.etree import ElementTree

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

from biocap_core import capacity_report, evaluation_report, fusion_report
from biocap_core.app.report.content import Figure
from biocap_core.app.report.exports import latex_table
from biocap_core.app.report.wording import threshold_text

A, B = np.random.default_rng(0).normal(size=(2, 60, 60)) + 2.5 * np.eye(60)
AWKWARD = "=1+1 <b>&東京"


@pytest.fixture(scope="module")
def report():
    return fusion_report({AWKWARD: A, "007": B}, fpir=0.1)


@pytest.mark.parametrize("is_capacity", [False, True])
def test_every_figure_and_table_of_the_page_is_a_file(report, tmp_path, is_capacity):
    (capacity_report() if is_capacity else report).save(tmp_path)
    page = "".join(path.read_text("utf-8") for path in tmp_path.glob("*.html"))
    figures, tables = list(tmp_path.glob("figures/*.svg")), list(tmp_path.glob("tables/*.csv"))
    # A table's folded rows are in its own file.
    assert len(figures) == page.count("<picture") == len(list(tmp_path.glob("figures/*.pdf")))
    assert len(tables) == page.count("<table") - page.count("<details>")
    assert all(path.with_suffix(".tex").exists() for path in tables)
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)
    assert all(len(pd.read_csv(path)) for path in tables)


def test_a_table_holds_numbers_in_full_and_names_as_text(report, tmp_path):
    report.save(tmp_path)
    path = tmp_path / "tables/searches-for-people-who-are-not-enrolled.csv"
    assert '\n"007",60,' in path.read_text("utf-8")
    row, point = pd.read_csv(path).iloc[0], report.results["matchers"][AWKWARD]["operating_point"]
    assert row.iloc[0] == f"'{AWKWARD}"
    expected = [point["fnir"], *point["fnir_interval"], point["threshold"], 1 - point["fnir"]]
    assert row.iloc[2:].tolist() == pytest.approx(expected)
    assert AWKWARD in ElementTree.parse(tmp_path / "figures/each-matcher.svg").getroot().itertext()


def test_a_name_stays_text_in_latex():
    rows = [{"[a]": r"\input{x} 5% & $y_1^2$ ~#<", "b": "*--≥\n1"}]
    lines = latex_table(["[a]", "b"], rows).splitlines()
    assert lines[3] == r"{[}a] & b \\"
    assert lines[5] == (
        r"\textbackslash{}input\{x\} 5\% \& \$y\_1\textasciicircum{}2\$ \textasciitilde{}\#$<$ & "
        r"{*}-{}-$\geq$ 1 \\"
    )


def test_a_figure_is_a_pdf_with_fonts_that_journals_take(report):
    pdf = report.files(Path())["figures/each-matcher.pdf"]
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf and b"/FontFile2" in pdf


def test_a_matcher_has_one_colour_in_every_figure_and_the_advice_is_drawn_last():
    scores = {"lists": pd.DataFrame(A), "best": A + 2 * np.eye(60), "other": B}
    scores["lists"] = scores["lists"].stack().nlargest(900).rename_axis(["probe", "gallery"])
    scores["lists"] = scores["lists"].reset_index(name="score")
    pieces = evaluation_report(scores, fpir=0.1, gallery_size=60).pieces
    looks = []
    for piece in (piece for piece in pieces if isinstance(piece, Figure)):
        axes = matplotlib.figure.Figure().subplots(1, len(piece.widths), squeeze=False)[0]
        piece.draw(*axes)
        lines = {line.get_label(): line for line in axes[0].lines}
        looks.append((lines["best"].get_color(), lines["other"].get_color()))
        assert lines["best"].zorder > lines["other"].zorder
    # The lists have no DET curve, so counting each figure's lines would shift the colours.
    assert len(looks) == 4 and len(set(looks)) == 1


def test_a_control_character_in_a_name_leaves_the_figure_well_formed():
    files = fusion_report({"\x1b[32mface": A}).files(Path())
    assert "[32mface" in "".join(
        ElementTree.fromstring(files["figures/each-matcher.svg"]).itertext()
    )


def test_a_later_run_clears_stale_files_and_leaves_the_users_own(report, tmp_path):
    report.save(tmp_path)
    (tmp_path / "tables/mine.csv").write_text("mine")
    fusion_report({"a": A}).save(tmp_path)
    assert not (tmp_path / "tables/which-matchers-to-buy.csv").exists()
    assert (tmp_path / "tables/mine.csv").read_text() == "mine"


@pytest.mark.parametrize("was_saved", [False, True])
def test_a_table_that_the_user_wrote_or_changed_is_kept(report, tmp_path, was_saved):
    if was_saved:
        report.save(tmp_path)
    (tmp_path / "tables").mkdir(exist_ok=True)
    (tmp_path / "tables/each-matcher.csv").write_text("my notes")
    report.save(tmp_path)
    assert (tmp_path / "tables/each-matcher.kept-1.csv").read_text() == "my notes"
    assert "Rank-1" in (tmp_path / "tables/each-matcher.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("level", "kind", "words"),
    [
        (float(np.float32(0.69798)), "scores", "≥ 0.69798"),
        (-41 / 128, "distances", "≤ 0.3203125"),
        (0.9999999978123456, "scores", "≥ 0.99999999781235"),
        (float(np.nextafter(100.0, 200)), "scores", "> 100"),
    ],
)
def test_a_printed_threshold_keeps_the_digits_that_decide(level, kind, words):
    assert " ".join(threshold_text(level, kind).split()) == words
