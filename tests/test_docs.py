"""The manual's links lead somewhere, and its indexes leave nothing out."""

import re
import runpy
from pathlib import Path

import pytest

import cuprep
from tests.kernels.test_completeness import OPS

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


def read(page):
    """A page, less its code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def sections(page):
    """The text under each heading, by the anchor that GitHub gives it."""
    found, parts = {}, re.split(r"(?m)^#+ (.*)$", read(page))
    for heading, text in zip(parts[1::2], parts[2::2], strict=True):
        anchor = first = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found[anchor] = f"{heading}\n{text}"
    return found


def links(page):
    """The file and the anchor of each relative link or picture."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", read(page)))
    parts = [target.partition("#") for target in targets if not re.match(r"\w+:", target)]
    return {((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts}


def sections_that_match(pattern, index):
    return {
        (page, anchor)
        for page in PAGES
        if page.parent == DOCS and page.name not in (index, "reference.md")
        for anchor, text in sections(page).items()
        if re.search(pattern, text)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in sections(file))
    ]
    assert broken == []


def test_the_reference_is_current():
    builder = runpy.run_path(str(DOCS / "build_reference.py"))
    built = {"reference.md": builder["build"](), "sources.md": builder["sources_page"]()}
    is_current = all((DOCS / name).read_text(encoding="utf-8") == built[name] for name in built)
    assert is_current, "run python docs/build_reference.py"


def test_choosing_leads_to_every_name_and_page():
    page = DOCS / "choosing.md"
    assert set(cuprep.__all__) - set(re.findall(r"`(\w+)", read(page))) == set()
    assert set(DOCS.glob("*.md")) - {page, *(file for file, _ in links(page))} == set()


def test_each_section_of_differences_is_linked():
    pattern = r"\ADifferences from .*(scikit|imbalanced|`)|\| difference from (scikit|imbalanced)"
    found = sections_that_match(pattern, "differences.md")
    assert found
    assert found - links(DOCS / "differences.md") == set()


def test_each_section_of_limits_is_linked():
    found = sections_that_match(r"\A.*\b[Ll]imits\n", "limits.md")
    assert found
    assert found - links(DOCS / "limits.md") == set()


def test_the_architecture_lists_every_op_and_folder():
    named = set(re.findall(r"`([\w/]+)`", read(DOCS / "architecture.md")))
    folders = {f"{path.parent.name}/" for path in ROOT.glob("engine/cuprep/*/__init__.py")}
    assert {*OPS, *folders} - named == set()
