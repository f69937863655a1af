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


def test_demo_prints_each_step_and_writes_its_report(backend, capsys, monkeypatch, tmp_path):
    report = tmp_path / "page.html"
    monkeypatch.setattr(sys, "argv", ["cuprep", "demo", "--rows=1000", f"--report={report}"])
    assert main() == 0
    printed = capsys.readouterr().out
    steps = re.findall(r"^  (\w+) +(\w+) +[\d,.]+ ms", printed, re.MULTILINE)
    names = 2 * ["StandardScaler", "chi2_matrix", "LocalOutlierFactor", "PCA", "SMOTE"]
    assert steps == [(name, backend.traced) for name in [*names, "AutoPreprocessor", "report"]]
    assert float(re.search(r"AUC of ([\d.]+)", printed)[1]) > 0.8
    assert f"The report is at {report.resolve()}" in printed
    assert "</html>" in report.read_text(encoding="utf-8")


def test_demo_refuses_a_report_with_no_folder_before_it_starts(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["cuprep", "demo", f"--report={tmp_path / 'no' / 'a.html'}"])
    with pytest.raises(SystemExit):
        main()
    assert "a folder that exists" in capsys.readouterr().err
