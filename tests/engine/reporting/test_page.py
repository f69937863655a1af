"""The page as a file, and in a browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from cuprep import report
from tests.engine.reporting.messy import AWKWARD, awkward, messy

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
FLAGS += "--disable-component-update --disable-sync"
ELEMENTS = "html head meta title style body main h1 h2 h3 section article div span p ul ol li dl "
ELEMENTS += "dt dd code pre figure figcaption svg rect table tbody tr th td "
ELEMENTS += "b i input select option output script"
WIDTHS = (375, 1280)

# A page around the reports measures them, and uses their search and their sorting.
MEASURE = """<script>onload = () => {
  const pages = [...document.querySelectorAll("iframe[name]")].map(frame => {
    const page = frame.contentDocument, root = page.documentElement;
    const all = query => [...page.querySelectorAll(query)];
    const visible = () => all(".cards h3").filter(x => x.offsetWidth).map(x => x.textContent);
    const after = (query, value, event) => {
      page.querySelector(query).value = value;
      page.querySelector(query).dispatchEvent(new Event(event));
      return visible();
    };
    return [frame.name, {
      overflow: Math.max(...[root, ...all(".card")].map(x => x.scrollWidth - x.clientWidth)),
      elements: all("*").map(x => x.localName),
      ids: all("[id]").length,
      title: page.title,
      names: visible(),
      scripts: page.scripts.length,
      tools: page.querySelector(".tools").offsetHeight > 0,
      sorted: Object.fromEntries(all("option").reverse().map(
        x => [x.value, after("select", x.value, "change")])),
      found: Object.fromEntries([" TY  ci", "date", "<script>", "nowhere", ""].map(
        x => [x, after("input", x, "input")])),
      count: page.querySelector("output").value,
      code: all("pre").map(x => x.textContent),
      across: all(".cards").map(x => getComputedStyle(x).gridTemplateColumns.split(" ").length)[0],
    }];
  });
  const notebook = {
    margin: getComputedStyle(document.body).margin,
    sheets: document.styleSheets.length,
  };
  document.body.textContent = JSON.stringify({...Object.fromEntries(pages), notebook});
}</script>"""


@pytest.fixture(scope="module")
def pages():
    earlier = messy().assign(ratio=lambda X: X["ratio"] + 50)
    others = awkward().rename(columns={AWKWARD[1]: AWKWARD[2] + "x"})
    return {
        "messy": report(messy(), "won", reference=earlier),
        "awkward": report(awkward(), AWKWARD[0], reference=others),
    }


@pytest.fixture(scope="module")
def measured(pages, tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    frames = [
        f'<iframe name="{name} {width}" width={width} srcdoc="{html.escape(page.html)}"></iframe>'
        for name, page in pages.items()
        for width in WIDTHS
    ]
    path = tmp_path_factory.mktemp("pages") / "frames.html"
    body = "".join([*frames, pages["awkward"]._repr_html_(), MEASURE])
    path.write_text(f'<!DOCTYPE html><meta charset="utf-8"><body>{body}', "utf-8")
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [chromium, *flags, "--dump-dom", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.mark.parametrize("name", ["messy", "awkward"])
@pytest.mark.parametrize(("width", "across"), [(375, 1), (1280, 3)])
def test_the_page_fits(measured, name, width, across):
    found = measured[f"{name} {width}"]
    assert (found["overflow"], found["across"]) == (0, across)


def test_names_and_cells_stay_text(measured, pages):
    found = measured["awkward 375"]
    assert set(found["elements"]) <= set(ELEMENTS.split())
    assert (found["ids"], found["scripts"], found["title"]) == (0, 1, "Data report")
    assert found["names"][:7] == AWKWARD[:7]
    assert found["code"]
    assert all(code in pages["awkward"].code for code in found["code"])


def test_columns_can_be_searched(measured):
    page = measured["messy 375"]
    assert (page["tools"], page["count"]) == (True, "9 of 9")
    expected = {" TY  ci": ["city"], "date": ["seen"], "nowhere": [], "": list(messy())}
    assert {words: page["found"][words] for words in expected} == expected
    found = measured["awkward 375"]["found"]
    assert found["<script>"] == AWKWARD[:1]


def test_columns_can_be_sorted(measured):
    found = measured["messy 1280"]["sorted"]
    assert (found[""], found["name"]) == (list(messy()), sorted(messy()))
    assert found["missing"][:2] == ["empty", "age"]
    assert (found["drift"][0], found["outliers"][0]) == ("ratio", "ratio")
    assert (found["distinct"][0], found["kind"][-1]) == ("age", "won")


def test_a_notebook_keeps_its_style(measured, pages):
    assert pages["messy"]._repr_html_().startswith('<iframe sandbox="allow-scripts" ')
    assert measured["notebook"] == {"margin": "8px", "sheets": 0}


def test_the_page_refers_to_nothing(pages):
    page = pages["messy"].html
    assert """"Content-Security-Policy" content="default-src 'none';""" in page
    assert not re.search(r"<link|src=|href=|url\(|@import|://", page)


def test_the_file_is_utf_8_whatever_the_cells(tmp_path):
    X = pd.DataFrame({"温度": ["\x00é\u202e", "b"] * 3})
    X.columns = pd.Index(["温度\ud800"], dtype=object)
    report(X).save(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text("utf-8")
    assert r"温度\ud800" in text
    assert r"\x00é\u202e" in text
