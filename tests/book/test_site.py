"""Open every page of the built book in Chromium. Run by `make check-site`, after `make book`."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
import yaml
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_bytes())
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]

FAULTS_IN_THE_PAGE = """async () => {
    await window.MathJax?.startup?.promise;
    const all = selector => [...document.querySelectorAll(selector)];
    const text = element => element.textContent.slice(0, 80);
    // MathJax shows an unknown command in red, and raises no error.
    const badMaths = all('mjx-merror, mjx-assistive-mml [mathcolor=red]');
    const prose = all('article p, article li').filter(e => !e.querySelector('code'));
    return [
        ...badMaths.map(e => 'maths error: ' + text(e)),
        ...all('.math:not(:has(mjx-container))').map(e => 'maths not typeset: ' + text(e)),
        ...prose.filter(e => e.innerText.includes('$')).map(e => 'stray dollar: ' + text(e)),
        ...all('img').filter(e => !e.naturalWidth).map(e => 'broken image: ' + e.src),
        ...all('.output.stderr, .output.traceback').map(e => 'error output: ' + text(e)),
    ];
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def link_works(address):
    parts = urlsplit(address)
    target = Path(url2pathname(parts.path))
    if not target.is_file():
        return False
    return not parts.fragment or f'id="{unquote(parts.fragment)}"' in target.read_text("utf-8")


def faults(browser, path):
    found = []

    def keep_local(route):
        if route.request.url.startswith("file:"):
            route.continue_()
        else:
            found.append(f"outside request: {route.request.url}")
            route.abort()

    with browser.new_page() as page:
        page.route("**/*", keep_local)
        page.on("requestfailed", lambda request: found.append(f"failed request: {request.url}"))
        page.goto(path.as_uri())
        found += page.evaluate(FAULTS_IN_THE_PAGE)
        links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
    local = {link for link in links if link.startswith("file:")}
    return found + [f"broken link: {link}" for link in local if not link_works(link)]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_has_no_fault(browser, name):
    assert faults(browser, ROOT / "_build" / "html" / f"{name}.html") == []


def test_each_kind_of_fault_is_noticed(browser, tmp_path):
    (mathjax,) = (ROOT / "_build" / "html" / "_static").glob("mathjax/tex-chtml.js")
    (tmp_path / "bad.html").write_text(
        f'<script src="{mathjax.as_uri()}"></script><article><p>$x</p>'
        r'<div class="math">\[ x^^2 \]</div><div class="math">\[ \nosuchcommand \]</div>'
        '<img src="http://127.0.0.1/a.png"><a href="gone.html">a</a><a href="#gone">b</a></article>'
    )
    kinds = [fault.split(":")[0] for fault in faults(browser, tmp_path / "bad.html")]
    assert kinds.count("maths error") == kinds.count("broken link") == 2
    assert {"stray dollar", "broken image", "outside request"} <= set(kinds)
