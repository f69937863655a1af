"""Whole jobs from Parquet to Parquet, on tables of ten times `memory_limit` or more."""

import importlib.util
import json
import math
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from bench.harness.libraries import pl
from bench.harness.records import Case, Result
from bench.harness.targets import Faster, Peak
from bench.jobs.tables import clicks, trips

pytest.importorskip("polars")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")

FILE_ROWS, MOST_BYTES = 1_000_000, 1.5e9


def write_table(folder, build, n_rows):
    """Gives its size in memory."""
    folder.mkdir()
    n_files, n_bytes = math.ceil(n_rows / FILE_ROWS), 0
    for k in range(n_files):
        frame = build(n_rows // n_files, seed=k)
        frame.write_parquet(folder / f"{k:04}.parquet")
        n_bytes += frame.to_arrow(compat_level=pl.CompatLevel.oldest()).nbytes
    return n_bytes


def timed(result, job, root, limit):
    """Fills in the result, and gives the first and last rows that were written."""
    paths = root / "sample", root / "table", root / f"{result.name}.parquet"
    command = [sys.executable, "-m", "bench.jobs.files", result.name, job, *paths, str(limit)]
    result.seconds, result.extra_bytes = json.loads(subprocess.check_output(command))
    written = pl.scan_parquet(paths[-1])
    return pl.concat([written.head(1000), written.tail(1000)]).collect().to_numpy().astype(float)


@pytest.mark.parametrize(
    ("job", "build", "n_rows"),
    [("Trips", trips, 40e6), ("Clicks", clicks, 5e6)],
    ids=["trips", "clicks"],
)
def test_from_parquet_to_parquet(compare, pytestconfig, job, build, n_rows):
    scale = pytestconfig.option.scale
    results = [Result("cuprep", "subject"), Result("cuprep, from a path", "baseline")]
    results += [Result("polars", "peer"), Result("DuckDB", "peer")]
    with TemporaryDirectory() as name:
        root = Path(name)
        write_table(root / "sample", build, int(200_000 * scale))
        n_bytes = write_table(root / "table", build, int(n_rows * scale))
        present = results if importlib.util.find_spec("duckdb") else results[:-1]
        found = {x.name: timed(x, job, root, n_bytes / 10 / scale) for x in present}
    for result in present:
        result.error = float(np.abs(found[result.name] - found["polars"]).max())
    table = f"{int(n_rows * scale):,} rows, {n_bytes / 1e9:.2g} GB in memory, limit a tenth"
    case = Case(compare.area, f"{job}, Parquet to Parquet", table, n_bytes, results)
    compare.conclude(case, Faster(1), Peak(MOST_BYTES), tolerance=1e-4)


def test_auto_preprocessor_past_memory(compare, pytestconfig):
    n_rows, result = int(170e6 * pytestconfig.option.scale**2), Result("cuprep", "subject")
    with TemporaryDirectory() as name:
        root = Path(name)
        write_table(root / "sample", trips, min(200_000, n_rows))
        n_bytes = write_table(root / "table", trips, n_rows)
        assert np.isfinite(timed(result, "Auto", root, 1e9)).all()
    table = f"Trips, {n_rows:,} rows, {n_bytes / 1e9:.3g} GB in memory"
    compare.conclude(
        Case(compare.area, "AutoPreprocessor, Parquet to Parquet", table, n_bytes, [result]),
        Peak(MOST_BYTES),
    )
