"""The jobs' tables, numbers first. Another seed gives another sample of the same distribution."""

import numpy as np

from bench.harness.arrays import blocks, library
from bench.harness.libraries import pl

TRIP_LABELS = {
    "payment": ["card", "cash", "voucher", "dispute"],
    "zone": ["airport", "centre", "docks", "east", "north", "south", "suburbs", "west"],
}
CLICK_LEVELS = [3, 4, 10, 15, 18, 24, 27, 50, 100, 105, 300, 600, 700, 1500, 2200, 3000, 5000, 5600]
CLICK_LEVELS += [12_000, 15_000, 20_000, 90_000, 140_000, 280_000, 1_000_000, 1_000_000]


def trips(n_rows, seed=0):
    """10 float32 columns, every other one with nulls, and 2 of text."""
    rng, columns = np.random.default_rng(seed), {}
    for j in range(10):
        values = rng.normal(3 * j, j + 1, n_rows).astype(np.float32)
        columns[f"x{j}"] = _with_nulls(pl.Series(values), 0.05 * (j % 2), rng)
    for name, labels in TRIP_LABELS.items():
        columns[name] = pl.Series(labels).gather(rng.integers(len(labels), size=n_rows))
    return pl.DataFrame(columns)


def clicks(n_rows, seed=0, label_bytes=(8, 8)):
    """Like Criteo's log: 13 counts, and 26 columns of hashes of which a few take most rows."""
    rng, columns = np.random.default_rng(seed), {}
    for j in range(13):
        counts = rng.lognormal(1 + j / 4, 1.5, n_rows).astype(np.int64)
        columns[f"I{j}"] = _with_nulls(pl.Series(counts), 0.03 * (j + 1), rng)
    for j, levels in enumerate(CLICK_LEVELS):
        labels = _hashes(min(levels, n_rows), *label_bytes, seed=j)
        cells = labels.gather(((len(labels) + 1) ** rng.random(n_rows)).astype(int) - 1)
        cells = _with_nulls(cells, 0.05 * (j % 3 == 0), rng)
        # Through Arrow, so that each cell has bytes of its own, as when read from a CSV file.
        columns[f"C{j}"] = pl.Series(cells.to_arrow())
    return pl.DataFrame(columns)


def chain(n_rows, gaps=0.05):
    """An array of 64 float32 columns. 8 factors of unlike strength settle its principal axes."""
    rng, X = np.random.default_rng(0), np.empty((n_rows, 64), np.float32)
    loadings = np.linalg.qr(rng.normal(size=(64, 8)))[0].T * np.geomspace(16, 4, 8)[:, None]
    for block in blocks(X):
        block[...] = rng.normal(size=(len(block), 8)) @ loadings + np.linspace(-10, 10, 64)
        block += rng.standard_normal(block.shape, np.float32)
        block[rng.random(block.shape, np.float32) < gaps] = np.nan
    return X


def held_in(container, table):
    """A table in "polars", "pandas", "pyarrow" or "numpy", copied only where it must be."""
    if library(table) == container:
        return table
    if library(table) == "pandas":
        return held_in(container, pl.from_pandas(table))
    if library(table) == "pyarrow" and container == "pandas":
        return table.to_pandas(split_blocks=True)
    if library(table) != "polars":
        return held_in(container, pl.DataFrame(table, nan_to_null=True))
    return table.to_numpy() if container == "numpy" else held_in(container, table.to_arrow())


def numbers_and_text(frame):
    """The names of a polars frame's columns of each kind."""
    text = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    return [name for name in frame.columns if name not in text], text


def _with_nulls(column, share, rng):
    return column.set(pl.Series(rng.random(len(column)) < share), None) if share else column


def _hashes(count, shortest, longest, seed):
    rng = np.random.default_rng([seed, count])
    digits = np.frombuffer(rng.bytes(count * longest // 2).hex().encode(), f"S{longest}")
    lengths = pl.Series(rng.integers(shortest, longest + 1, count))
    return pl.Series(digits).cast(pl.String).str.head(lengths)
