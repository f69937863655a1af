"""Kinds of column are told apart by their cells, and whole numbers also by their name."""

import datetime

import pytest

from cuprep.data import as_table
from cuprep.parsing.kinds import examined
from tests.engine.containers import LIBRARIES, frame

ROWS = range(100)
CASES = {
    "height": ([i / 7 for i in ROWS], "number"),
    "count": ([i * i % 41 for i in ROWS], "number"),
    "year": ([1900 + i for i in ROWS], "number"),
    "day": (list(ROWS), "number"),
    "position": ([i + 1 for i in ROWS], "number"),
    "paid": ([i * 13 for i in ROWS], "number"),
    "wait": ([datetime.timedelta(hours=i) for i in ROWS], "number"),
    "passenger": ([i + 1 for i in ROWS], "identifier"),
    "orderID": ([2**60 + 7 * i for i in ROWS], "identifier"),
    "ref": ([f"C{i:05}" for i in ROWS], "identifier"),
    "store_id": ([i % 30 for i in ROWS], "category"),
    "Area code": ([200 + i % 25 for i in ROWS], "category"),
    "city": ([f"town {i % 30}" for i in ROWS], "category"),
    "flag": ([i % 3 == 0 for i in ROWS], "boolean"),
    "answer": ([["yes", "no", None][i % 3] for i in ROWS], "boolean"),
    "ticked": ([["x", None][i % 2] for i in ROWS], "boolean"),
    "born": ([datetime.date(1950 + i, 1, 1) for i in ROWS], "date"),
    "remark": ([f"seen {i} times" for i in ROWS], "text"),
    "planet": (["Earth"] * 100, "constant"),
    "rate": ([0.5] * 100, "constant"),
    "blank": ([None] * 100, "constant"),
    "tags": ([[i, i] for i in ROWS], "other"),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_kind(library):
    table = as_table(frame(library, {name: cells for name, (cells, _) in CASES.items()}))
    found = {name: examined(table, j, name)[0].kind for j, name in enumerate(CASES)}
    assert found == {name: kind for name, (_, kind) in CASES.items()}
