import numpy as np
import pytest
from rapidfuzz import fuzz, process

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster, Under
from bench.people import pair_f1, people

ROWS = 200_000
SECONDS_A_ROW = 60 / 1_000_000


def sorted_neighbourhood(table, window=10):
    """Rows near each other in the order of a column, whose joined cells RapidFuzz finds alike."""
    texts = table.astype(str).fillna("")
    rows = texts.iloc[:, 0].str.cat(texts.iloc[:, 1:], sep=" ").to_numpy(object)
    found = []
    for key in table.nunique().nlargest(8).index:
        order = table[key].dropna().sort_values().index.to_numpy()
        for step in range(1, window + 1):
            pairs = np.sort([order[:-step], order[step:]], axis=0)
            alike = process.cpdist(*rows[pairs], scorer=fuzz.ratio, score_cutoff=75, workers=-1)
            found.append(pairs[:, alike > 0])
    return dict(zip(("left", "right"), np.unique(np.hstack(found), axis=1), strict=True))


def test_near_duplicates(compare, tables):
    """The error is the distance of the pairs' F1 from 1."""
    pytest.importorskip("pandas")
    table, person = people(len(tables.codes(ROWS, 1)))
    peer = Contender(sorted_neighbourhood, remark=lambda pairs: f"F1 {pair_f1(pairs, person):.3f}")
    work = Work(
        "near_duplicates",
        cuprep.near_duplicates,
        lambda _: lambda pairs: 1 - pair_f1(pairs, person),
        peers={"pandas + RapidFuzz": peer},
        tolerance=0.05,
    )
    compare(work, table, Under(ROWS * SECONDS_A_ROW), Faster(2), note="people")


def with_near_copies(X):
    """The last hundredth of the rows repeat the first, but for a small error in one column."""
    n_copies = len(X) // 100
    X[-n_copies:] = X[:n_copies]
    X[-n_copies:, 0] += 1e-3
    return X


def test_near_duplicates_of_numbers(compare, tables):
    X = with_near_copies(tables.measurements(ROWS, 8))
    origin = np.arange(len(X)) % (len(X) - len(X) // 100)
    work = Work(
        "near_duplicates",
        cuprep.near_duplicates,
        lambda _: lambda pairs: 1 - pair_f1(pairs, origin),
        tolerance=0.05,
    )
    compare(work, X, Under(ROWS * SECONDS_A_ROW))


def union_find(pairs):
    parents = list(range(2 * len(pairs)))

    def root(row):
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    for left, right in pairs.tolist():
        low, high = sorted((root(left), root(right)))
        parents[high] = low
    return np.unique([root(row) for row in range(len(parents))], return_inverse=True)[1]


def test_duplicate_groups(compare, tables):
    def reference(pairs):
        expected = union_find(pairs)
        return lambda labels: (labels != expected).mean()

    n_pairs = len(tables.codes(ROWS, 1))
    work = Work(
        "duplicate_groups",
        lambda pairs: cuprep.duplicate_groups(pairs, 2 * n_pairs),
        reference,
        peers={"Python": union_find},
    )
    compare(work, tables.codes(ROWS, 2, levels=2 * n_pairs))
