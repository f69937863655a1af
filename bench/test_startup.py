from bench.harness.first_calls import seconds_in_a_new_process
from bench.harness.records import Case, Result
from bench.harness.targets import Under


def test_import(compare):
    seconds = min(seconds_in_a_new_process("import cuprep") for _ in range(5))
    result = Result("cuprep", "subject", seconds)
    compare.conclude(
        Case(compare.area, "import cuprep", "new process", results=[result]), Under(0.1)
    )
