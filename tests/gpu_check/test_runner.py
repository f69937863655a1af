"""A stage goes on past failures, crashes and hangs, keeps to its time, and resumes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.gpu_check import __main__ as command
from tests.gpu_check import stages
from tests.gpu_check.journal import Entry, Journal
from tests.gpu_check.runner import Job, Runner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it ends processes by their group")
ROOT = Path(__file__).parents[2]

SAMPLE = """
import os, signal, time
from pathlib import Path
import pytest
from cuprep_kernels.runtime import gpu

here = Path(__file__).parent

@pytest.fixture(autouse=True)
def note(request):
    with (here / "ran").open("a") as file:
        print(request.node.name, os.getpid(), file=file)

def test_first(): pass
def test_fails(): assert (here / "mended").exists()
def test_skips(): pytest.skip("not here")
def test_crashes(): os.kill(os.getpid(), signal.SIGKILL)
def test_quits(): raise KeyboardInterrupt
def test_waits():
    while not (here / "mended").exists():
        time.sleep(0.05)
def test_breaks_cuda():
    def refuse(): raise RuntimeError("cudaErrorIllegalAddress")
    gpu.has_started, gpu.synchronize = lambda: True, refuse
    refuse()
def test_last(): assert not gpu.has_started()
"""


class Sample:
    """The smoke stage, with one job of the tests above."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.file = folder / "test_sample.py"
        self.file.write_text(SAMPLE)
        (folder / "pytest.ini").touch()

    def check(self, tests, *options, tool=()):
        job = Job("sample", (str(self.file), "-k", " or ".join(tests.split())), tool)
        stage = stages.Stage(lambda folder, marker: [job], seconds=100, patience=50)
        self._monkeypatch.setitem(stages.STAGES, "smoke", stage)
        return command.main(["smoke", "--virtual", f"--folder={self.folder}", *options])

    def stop_at(self, test):
        """Let time run out when this test has started, however slow the machine is."""
        self._monkeypatch.setattr(Runner, "_is_time_up", lambda *_: test in self.ran())

    def mend(self):
        (self.folder / "mended").touch()

    def runs(self):
        path = self.folder / "ran"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def ran(self):
        return [name.removeprefix("test_") for name, _ in self.runs()]

    def page(self):
        return (self.folder / "smoke-virtual.md").read_text()


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [ROOT / "engine", ROOT / "kernels"])))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return Sample(tmp_path, monkeypatch)


def test_a_stage_goes_on_past_a_failure_a_crash_and_a_broken_context(sample):
    tests = "first fails skips crashes quits breaks_cuda last"
    assert sample.check(tests) == command.FAILED
    assert sample.ran() == tests.split()
    assert len({process for _, process in sample.runs()}) == 4
    page = sample.page()
    assert "2 passed, 1 skipped, 2 failed, 2 crashed, 0 hung." in page
    assert "## crashed: test_sample.py::test_crashes" in page
    assert "cudaErrorIllegalAddress" in page
    assert "Nothing ran on a real one" in page

    assert sample.check(tests) == command.FAILED
    assert (sample.ran(), sample.page()) == (tests.split(), page)


def test_a_hung_test_is_ended_and_shows_where_it_was(sample):
    assert sample.check("waits last", "--patience=8") == command.FAILED
    assert "1 passed, 0 skipped, 0 failed, 0 crashed, 1 hung." in sample.page()
    assert "in test_waits" in sample.page()


def test_a_stage_keeps_to_its_time(sample):
    started = time.monotonic()
    assert sample.check("waits", "--seconds=1") == command.UNFINISHED
    assert time.monotonic() - started < 10
    assert "0 hung.\n\nUnfinished jobs: 1." in sample.page()


def test_a_stage_resumes_at_the_test_that_was_cut_off(sample):
    sample.stop_at("waits")
    assert sample.check("first waits last") == command.UNFINISHED
    with pytest.raises(ProcessLookupError):
        os.kill(int(sample.runs()[-1][1]), 0)
    sample.stop_at(None)
    sample.mend()
    assert sample.check("first waits last") == command.PASSED
    assert sample.ran() == ["first", "waits", "waits", "last"]


def test_a_retry_runs_only_what_failed_and_says_if_the_sources_changed(sample, monkeypatch):
    assert sample.check("first fails") == command.FAILED
    sample.mend()
    monkeypatch.setattr(command, "_sources", lambda: "edited")
    assert sample.check("first fails", "--retry") == command.PASSED
    assert "Some results are of other sources" in sample.page()
    assert sample.check("first", "--fresh") == command.PASSED
    assert "other sources" not in sample.page()
    assert sample.ran() == ["first", "fails", "fails", "first"]


def test_a_wider_selection_runs_the_rest_and_an_empty_one_does_not_pass(sample):
    assert sample.check("absent") == command.UNFINISHED
    assert "Nothing was checked" in sample.page()
    assert sample.check("first") == command.PASSED


@pytest.mark.parametrize(
    ("source", "heading"),
    [("import absent", "failed: test_sample.py"), ("import os; os.kill(0, 9)", "crashed: sample")],
    ids=["error", "crash"],
)
def test_a_file_that_does_not_load_is_reported_once(sample, source, heading):
    sample.file.write_text(source)
    assert sample.check("first") == command.FAILED
    assert sample.page().count("## ") == sample.page().count(f"## {heading}") == 1


def test_a_sanitizers_verdict_fails_a_job_even_if_it_was_cut_off_before(sample):
    tool = "sh", "-c", '"$@"; echo "========= Invalid __global__ read"; exit 99', "sh"
    sample.stop_at("waits")
    assert sample.check("first waits", tool=tool) == command.UNFINISHED
    sample.stop_at(None)
    sample.mend()
    assert sample.check("first waits", tool=tool) == command.FAILED
    assert sample.ran() == ["first", "waits"] * 2
    assert "Invalid __global__ read\nstatus 99" in sample.page()


def test_a_tool_that_succeeds_without_running_the_tests_does_not_pass(sample):
    assert sample.check("first", tool=("true",)) == command.FAILED
    assert "## crashed: sample" in sample.page()


def test_a_journal_outlasts_a_torn_line(tmp_path):
    journal = Journal(tmp_path / "job.jsonl")
    journal.path.write_text('{"event": "pas')
    journal.add(Entry("passed", "next"))
    assert list(journal.outcomes()) == ["next"]


def test_a_stage_with_no_gpu_says_why_and_records_no_result(sample, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert command.main(["test", f"--folder={sample.folder}"]) == command.UNAVAILABLE
    assert "The stage did not run: " in (sample.folder / "test.md").read_text()
    assert not (sample.folder / "test").exists()


def test_findings_are_kept_once_the_gpu_is_gone(sample, monkeypatch):
    monkeypatch.setattr(command, "_PROBE", "raise SystemExit('no card')")
    (sample.folder / "test").mkdir()
    (sample.folder / "test.md").write_text("3 passed")
    assert command.main(["test", f"--folder={sample.folder}"]) == command.UNAVAILABLE
    assert (sample.folder / "test.md").read_text() == "3 passed"


def test_a_missing_sanitizer_is_named(sample, monkeypatch):
    for variable in ("PATH", "CUDA_HOME"):
        monkeypatch.setenv(variable, str(sample.folder))
    status = command.main(["sanitize", "--virtual", f"--folder={sample.folder}"])
    assert status == command.UNAVAILABLE
    assert "compute-sanitizer is neither" in (sample.folder / "sanitize-virtual.md").read_text()


def test_the_test_stage_has_every_file_once_and_the_kernels_first(sample):
    files = [Path(job.arguments[0]) for job in stages.STAGES["test"].jobs(sample.folder, "gpu")]
    assert files[0].parts[1] == "kernels"
    assert len(set(files)) == len(files)
    left_out = {path.parent.name for path in set(Path("tests").rglob("test_*.py")) - set(files)}
    assert left_out == {"gpu_check", "mock_driver"}


def test_the_smoke_stage_counts_the_kernels_that_it_reached(virtual_gpu, sample, monkeypatch):
    monkeypatch.setattr(stages.workload, "PARTS", ["compress"])
    monkeypatch.setattr(stages, "CASES", ["random"])
    assert command.main(["smoke", "--virtual", f"--folder={sample.folder}"]) == command.PASSED
    assert "2 passed" in sample.page()
    missed = sample.page().partition("Not launched: ")[2]
    assert "scatter.cuda." in missed
    assert "narrowing.cuda." not in missed


def test_a_signal_ends_a_stage_with_its_page_written(sample):
    options = "test", "--virtual", "--workers=1", f"--folder={sample.folder}"
    with subprocess.Popen([sys.executable, "-m", "tests.gpu_check", *options]) as process:
        while process.poll() is None and not any(sample.folder.glob("*/*.jsonl")):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert "Unfinished jobs" in (sample.folder / "test-virtual.md").read_text()
