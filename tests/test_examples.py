"""The demo, and the examples in the docstrings and the docs, run as written."""

import doctest
import re
import sys
from pathlib import Path

import pytest

import cuprep
from cuprep.__main__ import main

ROOT = Path(__file__).parents[1]
PAGES = [
    page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```pycon" in page.read_text()
]


def check(text, name):
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert runner.run(examples) == (0, len(examples.examples))


@pytest.mark.parametrize("name", cuprep.__all__)
def test_docstrings(name):
    check(getattr(cuprep, name).__doc__, name)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_pages(page):
    check("\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL)), page.name)


def test_demo_prints_each_step_with_its_back_end(backend, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["cuprep", "demo", "--rows", "1000"])
    main()
    steps = re.findall(r"^  (\w+) +(\w+) +[\d,.]+ ms", capsys.readouterr().out, re.MULTILINE)
    names = ["StandardScaler", "chi2_matrix", "LocalOutlierFactor", "PCA", "SMOTE"]
    assert steps == 2 * [(name, backend.name) for name in names]
