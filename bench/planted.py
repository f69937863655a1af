"""Real tables with mistyped copies of their rows. `python -m bench.planted HALF COUNT` scores them.

HALF is `tuning` or `held_out`. A table's own rows are taken for distinct things.
"""

import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

import cuprep
from bench import real_tables

MOST_ROWS = 2000
SCORES = [0.5, 0.7, 0.9, 0.99, 1]


def tables(half: str, *, with_names: bool) -> Iterator[pd.DataFrame]:
    """With or without a column of text in which most values differ."""
    for _, table in getattr(real_tables, half)():
        table = table.drop(columns="rownames", errors="ignore")
        if len(table) < 100 or not 3 <= table.shape[1] <= 60:
            continue
        table = table[:MOST_ROWS].drop_duplicates(ignore_index=True)
        has_names = (table.select_dtypes(exclude="number").nunique() > len(table) / 2).any()
        if len(table) >= 100 and has_names == with_names:
            yield table


def _mistyped(value, rng):
    if not isinstance(value, str):
        return value if isinstance(value, bool) else value * rng.normal(1, 0.002)
    if len(words := value.split()) > 2 and rng.random() < 0.5:
        return " ".join(rng.permutation(words)[1:])
    at = rng.integers(len(value) + 1)
    return value[:at] + rng.choice(["", *"aeinrst"]) + value[at + 1 :]


def retyped(table: pd.DataFrame, rows: np.ndarray, rng) -> pd.DataFrame:
    """Of these rows' cells, 15% have a slip, 5% are another row's and 5% are missing."""
    copy = {}
    for name, column in table.items():
        values, fate = column.to_numpy(object)[rows], rng.random(len(rows))
        slips = (fate < 0.15) & pd.notna(values)
        values[slips] = [_mistyped(value, rng) for value in values[slips]]
        values[fate > 0.9] = rng.choice(column.to_numpy(object), (fate > 0.9).sum())
        values[fate > 0.95] = np.nan
        copy[name] = values
    return pd.DataFrame(copy).infer_objects()


def _judged(pairs, left_things, right_things):
    return pairs.assign(is_true=left_things[pairs.left] == right_things[pairs.right])


def _f1(pairs, n_true):
    return 2 * pairs.is_true.sum() / (len(pairs) + n_true)


def trial(table: pd.DataFrame) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
    """The figures of one table, and each function's pairs."""
    rng, n = np.random.default_rng(0), len(table)
    rows = rng.permutation(n)
    copied, ours, theirs = rows[: n // 10], rows[: n // 2], rows[n // 4 : 3 * n // 4]
    things = np.append(np.arange(n), copied)
    near = cuprep.near_duplicates(pd.concat([table, retyped(table, copied, rng)]))
    near = _judged(near, things, things)
    left = table.iloc[ours].reset_index(drop=True)
    links = _judged(cuprep.link_records(left, retyped(table, theirs, rng)), ours, theirs)
    strangers = table.iloc[rows[n // 2 :]].reset_index(drop=True)
    figures = {
        "near_duplicates, F1": _f1(near, len(copied)),
        "near_duplicates, rows paired with no copies": cuprep.near_duplicates(table).right.nunique()
        / n,
        "link_records, F1": _f1(links, n // 2 - n // 4),
        "link_records, rows linked with no overlap": len(cuprep.link_records(left, strangers))
        / len(left),
    }
    return figures, {"near_duplicates": near, "link_records": links}


def report(chosen: Iterator[pd.DataFrame]) -> None:
    figures, pairs = zip(*map(trial, chosen), strict=True)
    print(pd.DataFrame(figures).agg(["mean", "median"]).T.round(3))
    for name in pairs[0]:
        found = pd.concat([each[name] for each in pairs])
        shares = found.groupby(pd.cut(found.score, SCORES), observed=True).is_true.mean()
        print(f"{name}, true pairs by score:", shares.round(2).to_list())


if __name__ == "__main__":
    for with_names in True, False:
        print("With names" if with_names else "Without names")
        report(islice(tables(sys.argv[1], with_names=with_names), int(sys.argv[2])))
