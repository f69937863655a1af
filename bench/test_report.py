import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd
from bench.harness.targets import Under

ROWS = 250_000
SECONDS_A_ROW = 10 / 1_000_000


def census(tables):
    """Like Adult as read from its file: 6 numbers and 9 categories, with stray spaces and "?"."""
    numbers = (tables.measurements(ROWS, 6) * [1, 10_000, 1, 100, 100, 2]).astype(np.int64)
    columns = {f"amount {j}": values for j, values in enumerate(numbers.T)}
    for j, levels in enumerate((9, 16, 7, 15, 6, 5, 3, 42, 3)):
        labels = np.array([" ?", *(f" label {i}" for i in range(1, levels))], object)
        columns[f"group {j}"] = labels[tables.codes(ROWS, 1, levels)[:, 0]]
    return pd.DataFrame(columns)


def gaps_reference(frame):
    expected = f"Gaps in {(frame == ' ?').any(axis=1).sum():,} rows"
    return lambda page: float(expected not in page.html)


def skrub_report(frame):
    import skrub

    return skrub.TableReport(frame, verbose=0).html()


def test_report(compare, tables):
    pytest.importorskip("pandas")
    peers = {"skrub": Contender(skrub_report, remark=lambda _: "not compared")}
    work = Work("report", lambda X: cuprep.report(X, "group 8"), gaps_reference, peers, tolerance=0)
    compare(work, census(tables), Under(ROWS * SECONDS_A_ROW), note="census")
