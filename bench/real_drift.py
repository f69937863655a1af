"""How often `drift` flags real columns: `python -m bench.real_drift [tuning] [count]`.

Each table is split at random, and then one column of the second part is changed.
"""

import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

import cuprep
from bench import real_tables

SIZES = {"under 50": 50, "50 to 499": 500, "500 or more": np.inf}  # rows of the current table
BATCH = 10  # rows


def faults(before: pd.DataFrame, after: pd.DataFrame, rng) -> Iterator[tuple[str, pd.Series]]:
    """Columns are chosen by their types alone, so a wrong `kind` counts as a miss."""
    distinct, chance = before.nunique(), rng.random(len(after))
    numbers = [x for x in before.select_dtypes("number") if distinct[x] > 1]
    labels = [x for x in before.select_dtypes(exclude="number") if 1 < distinct[x] <= 20]
    if numbers:
        column = after[name := rng.choice(numbers)].astype(float)
        for size in (0.5, 1):
            yield f"shift of {size} deviations", column + size * before[name].std()
        for factor in (2.54, 1000):
            yield f"unit times {factor}", column * factor
    for share in (0.05, 0.2) if labels else ():
        column = after[rng.choice(labels)].astype(object)
        yield f"new label in {share:.0%} of rows", column.mask(chance < share, "planted")
    yield "20% of cells go missing", after[rng.choice(after.columns)].mask(chance < 0.2)


def trials(name: str, X: pd.DataFrame) -> Iterator[tuple[str, int, list[bool]]]:
    """Yield each case, the rows of its current table, and whether each column was flagged."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    X = X.drop(columns="rownames", errors="ignore").sample(frac=1, random_state=rng)
    before, after = X[: len(X) // 2], X[len(X) // 2 :]
    for case, parts in {"halves": (before, after), "a batch": (X[BATCH:], X[:BATCH])}.items():
        found = cuprep.drift(*parts)
        for each in found[found["drifted"]].itertuples():
            print(f"{name}, {case}: {each.column}: {each.cause}")
        yield f"no change, {case}", len(parts[1]), found["drifted"].tolist()
    for case, column in faults(before, after, rng):
        found = cuprep.drift(before[[column.name]], column.to_frame())
        yield case, len(after), found["drifted"].tolist()


def main(half: str = "held_out", count: str = "400") -> None:
    flags = defaultdict(lambda: defaultdict(list))
    for name, X in getattr(real_tables, half)(int(count)):
        for case, n_rows, found in trials(name, X):
            flags[case][next(size for size, end in SIZES.items() if n_rows < end)] += found
    print("| case |", " | ".join(SIZES), "|")
    for case, by_size in sorted(flags.items()):
        cells = [by_size[size] for size in SIZES]
        print(f"| {case} |", *(f"{np.mean(x):.2%} of {len(x):,} |" if x else "|" for x in cells))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
