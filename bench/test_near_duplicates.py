import numpy as np
import pytest
from rapidfuzz import fuzz, process

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster, Peak, Under
from bench.people import listings, pair_f1, people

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


def two_lists_of_people(n_rows):
    """The tables, and the thing of each one's rows."""
    table, person = people(2 * n_rows)
    sides = [np.unique(person[side::2], return_index=True)[1] * 2 + side for side in range(2)]
    return [table.iloc[rows].reset_index(drop=True) for rows in sides], [person[x] for x in sides]


def two_shops(n_rows):
    return listings(n_rows), [np.arange(n_rows), np.arange(n_rows)[::-1]]


@pytest.mark.parametrize("make", [two_lists_of_people, two_shops])
def test_link_records(compare, tables, make):
    """The error is the distance of the links' F1 from 1."""
    pytest.importorskip("pandas")
    sources, (ours, theirs) = make(len(tables.codes(100_000, 1)))

    def error(links):
        n_true = (ours[links["left"]] == theirs[links["right"]]).sum()
        return 1 - 2 * n_true / (len(links) + len(np.intersect1d(ours, theirs)))

    work = Work(
        "link_records", lambda a, b: cuprep.link_records(a, b), lambda *_: error, tolerance=0.05
    )
    compare(work, tuple(sources), Under(30), Peak(2e9), note=make.__name__.replace("_", " "))
