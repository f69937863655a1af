import numpy as np
import pytest
from rapidfuzz import fuzz, process

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster, Under
from bench.people import pair_f1, people

ROWS = 50_000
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
