"""Open reports with awkward names in Chromium: on a phone, on a desk and in print."""

import io

import nbformat
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from biocap_core import capacity_report, fusion_report
from biocap_core.app.sweep import sweep

from .layout import CLIPPED, WIDTHS

pytestmark = pytest.mark.site

SPACED = "Acme Biometrics face recognition engine, release 12.4, with the masked model"
UNBROKEN = "AcmeBiometricsFingerprintMatcherRelease2024SlapAndRolledHighAccuracy"
CJK = "東京大学生体認証研究室の顔照合エンジン第三版"
NAMES = [SPACED, UNBROKEN, CJK, "虹膜", "_$x$ <b>", *(f"vendor {n}" for n in range(6, 13))]
PEOPLE = [f"{n * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 16**32:032x}" for n in range(1, 61)]
SITES = np.resize(NAMES[:3], len(PEOPLE))
KINDS = ("fusion", "capacity", "trials", "sweep")
# A4, less Chromium's margins.
PAPER = 718


def write_fusion(folder):
    noise = np.random.default_rng(0).normal(size=(12, 60, 60))
    scores = noise + np.linspace(2.4, 1, 12)[:, None, None] * np.eye(60)
    tables = {n: pd.DataFrame(own, PEOPLE, PEOPLE) for n, own in zip(NAMES, scores, strict=True)}
    labels = pd.DataFrame({"person": PEOPLE, "site": SITES})
    fusion_report(tables, fpir=0.1, labels=labels, group="site").save(folder)


def write_capacity(folder):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    features = rng.normal(size=(60, 6))[person] + 0.5 * rng.normal(size=(2, 180, 6))
    known = {"person": np.array(PEOPLE)[person], "site": SITES[person]}
    tables = [pd.DataFrame(own).add_prefix("f").assign(**known) for own in features]
    data = {UNBROKEN: tables[0], CJK: tables[1]}
    capacity_report(data, fpir=0.1, group="site").save(folder)


def write_trials(folder):
    rng, probe = np.random.default_rng(0), np.arange(1200) % 60
    shift = np.arange(1200) // 60
    pairs = pd.DataFrame(
        {
            "probe": np.array(PEOPLE)[probe],
            "gallery": [f"{PEOPLE[n]}b" for n in (probe + shift) % 60],
            "mated": (shift == 0).astype(int),
        }
    )
    tables = {name: pairs.assign(score=rng.normal(2 * pairs.mated)) for name in NAMES[:4]}
    fusion_report(tables, trials=True, fmr=[0.1, 0.05, 0.01]).save(folder)


def write_sweep(folder):
    folder.mkdir()
    figures = ", ".join(f"a_recorded_figure_{n}=1 / 3" for n in range(8))
    cells = [
        nbformat.v4.new_code_cell('name = ""\nx = 1', metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(
            f"from biocap_core.notebook import record\nassert x > 0 or ' ' in name, name\n"
            f"record(y=len(name) + x, {figures})"
        ),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, folder / "names.ipynb")
    (folder / "grid.yaml").write_text(f"name: {[SPACED, UNBROKEN + CJK]}\nx: [0, 1]", "utf-8")
    assert sweep(folder / "names.ipynb", folder / "grid.yaml", folder, jobs=1).failed == 1


@pytest.fixture(scope="module")
def written(browser, tmp_path_factory):
    """The page of each kind, made when it is first asked for."""
    root = tmp_path_factory.mktemp("pages")
    writers = dict(
        zip(KINDS, (write_fusion, write_capacity, write_trials, write_sweep), strict=True)
    )

    def path_of(kind):
        path = root / kind / ("sweep.html" if kind == "sweep" else "report.html")
        if not path.exists():
            writers[kind](root / kind)
        return path

    return path_of


@pytest.fixture
def opened(browser, written):
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:

        def open_page(kind):
            page.goto(written(kind).as_uri())
            return page

        yield open_page


def faults(page):
    found = []
    for media, width in [*(("screen", width) for width in WIDTHS), ("print", PAPER)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        found += [f"{media} {width}: {fault}" for fault in page.evaluate(CLIPPED)]
        if media == "print" and page.evaluate(SCROLLING):
            found.append(f"{media} {width}: a table scrolls")
    return found


SCROLLING = """() => [...document.querySelectorAll('.scrolls')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).length"""


@pytest.mark.parametrize("kind", KINDS)
def test_no_table_is_clipped_and_the_page_never_scrolls_sideways(opened, kind):
    assert faults(opened(kind)) == []


@pytest.mark.parametrize(
    ("spoiler", "fault"),
    [
        (".scrolls { background: none }", "screen 390: clipped"),
        (".scrolls { overflow: hidden !important }", "screen 390: clipped"),
        ("p { overflow-wrap: normal }", "screen 390: the page scrolls sideways"),
        (".name { white-space: nowrap; max-width: none }", "print 718: a table scrolls"),
    ],
)
def test_the_check_can_fail(opened, spoiler, fault):
    page = opened("trials")
    page.add_style_tag(content=spoiler)
    assert any(found.startswith(fault) for found in faults(page))


@pytest.mark.parametrize("kind", KINDS[:3])
def test_on_a_desk_no_table_of_a_report_scrolls(opened, kind):
    assert opened(kind).evaluate(SCROLLING) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_first_screen_is_the_answer_and_one_figure(opened, kind):
    page = opened(kind)
    for width, parts in {1280: ("#answer", "header figure"), 390: ("#answer",)}.items():
        page.set_viewport_size({"width": width, "height": 844})
        for part in parts:
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] <= 844, (part, width)
    targets = page.eval_on_selector_all("nav a", "all => all.map(a => a.hash.slice(1))")
    assert targets == page.eval_on_selector_all("section", "all => all.map(one => one.id)")
    assert page.locator("script").count() == page.locator("b").count() == 0


def test_twelve_matchers_each_have_a_line_of_their_own_in_every_figure(opened):
    legends = opened("fusion").locator(".legend", has_text=CJK).all()
    assert len(legends) == 4
    for legend in legends:
        assert legend.locator("span").all_inner_texts()[:12] == NAMES
        samples = [key.get_attribute("src") for key in legend.locator("img").all()]
        assert len(set(samples)) == len(samples)


def test_on_a_phone_a_table_that_scrolls_keeps_its_row_names_in_view(opened):
    page = opened("trials")
    page.set_viewport_size({"width": 390, "height": 800})
    box = page.locator(".scrolls").first
    before = box.locator("tbody th").first.bounding_box()
    assert box.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 100
    assert box.locator("tbody th").first.bounding_box()["x"] == before["x"]
    assert before["width"] < 390 / 2


def test_the_other_rules_are_folded_away(opened):
    rules = opened("fusion").locator("#ways-to-combine-them")
    assert rules.get_by_role("rowheader", name="mean rank, eq. (3) weights").is_visible()
    assert not rules.get_by_text("highest rank").is_visible()
    rules.locator("summary").click()
    assert rules.get_by_text("highest rank").is_visible()


def test_a_phone_gets_figures_that_are_drawn_for_it(opened):
    page = opened("capacity")
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    pictures = page.eval_on_selector_all(
        "picture img", "all => all.map(one => [one.width / one.naturalWidth, one.alt])"
    )
    assert pictures and all(scale > 0.9 and "A chart of" in alt for scale, alt in pictures)


def test_the_theme_follows_the_system_in_figures_too_but_not_in_print(opened):
    page = opened("trials")

    def brightness(**media):
        page.emulate_media(**media)
        shots = page.screenshot(), page.locator("picture img").first.screenshot()
        return [np.median(Image.open(io.BytesIO(shot)).convert("L")) for shot in shots]

    assert min(brightness(color_scheme="light")) > 240
    assert max(brightness(color_scheme="dark")) < 40
    assert min(brightness(color_scheme="dark", media="print")) > 240
