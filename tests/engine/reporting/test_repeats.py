"""Which repeated rows the report's code drops."""

import itertools

import numpy as np
import pandas as pd
import pytest

from cuprep import report
from tests.engine.containers import LIBRARIES, frame


def rows_left(X, target=None):
    names = {"X": X, "y": target}
    exec(report(X, target).code, names)
    return len(names["X"])


def orders(rng, n_rows):
    return {
        "price": rng.lognormal(3, 1, n_rows).round(2),
        "weight": rng.lognormal(0, 1, n_rows).round(3),
        "town": rng.choice([f"town {i}" for i in range(30)], n_rows),
    }


@pytest.mark.parametrize("library", LIBRARIES)
def test_answers_to_two_questions_all_stay(library, rng):
    X = frame(library, {name: rng.choice(["yes", "no"], 200) for name in ("smokes", "drinks")})
    assert rows_left(X) == 200
    assert "observation of its own" in report(X).html


@pytest.mark.parametrize("seed", range(30))
def test_rows_that_meet_by_chance_stay(seed):
    rng = np.random.default_rng(seed)
    n_rows, width = rng.choice([30, 300, 3000]), rng.integers(1, 9)
    common = rng.normal(size=(n_rows, 1)) * rng.choice([0, 3])
    X = ((common + rng.normal(size=(n_rows, width))) * rng.choice([0.3, 2, 10], width)).round()
    assert rows_left(X) == n_rows


def test_the_replicates_of_a_design_stay():
    design = pd.DataFrame(itertools.product(range(4), "abcd", [0.5, 1.5, 2.5]))
    assert rows_left(pd.concat([design] * 2)) == 96
    assert rows_left(design.loc[design.index.repeat(4)]) == 192


@pytest.mark.parametrize("library", LIBRARIES)
def test_copies_that_chance_does_not_explain_go(library, rng):
    rows = rng.permutation(np.r_[:500, 10:30])
    assert rows_left(frame(library, {k: x[rows] for k, x in orders(rng, 500).items()})) == 500


def test_a_table_that_was_loaded_twice_goes_back_to_one(rng):
    X = pd.DataFrame({name: rng.integers(3, size=100) for name in "ab"})
    assert rows_left(pd.concat([X, X])) == 100


def test_a_repeated_key_is_a_copy(rng):
    X = pd.DataFrame({"order_id": np.arange(50), "paid": rng.choice(["yes", "no"], 50)})
    assert rows_left(X.iloc[np.r_[:50, 7, 9]]) == 50


@pytest.mark.parametrize("library", LIBRARIES)
def test_only_the_copies_go_where_other_rows_repeat_by_chance(library, rng):
    columns = orders(rng, 400) | {"tax": rng.random(400)}
    columns["price"][:12] = columns["weight"][:12] = columns["tax"][:12] = 0
    columns["town"][:12] = "town 1"
    X = frame(library, {k: x[np.r_[:400, 200:210]] for k, x in columns.items()})
    assert rows_left(X) == 400


def test_rows_with_different_targets_are_no_copies(rng):
    X = pd.DataFrame(orders(rng, 200)).iloc[np.r_[:200, :20]]
    assert rows_left(X, np.arange(220) / 2) == 220
