import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mutual_info_score

from cuprep import EntropyDiscretizer, entropy, information_gain
from cuprep.algorithms.information import findings
from cuprep.data import as_column, as_table
from tests.engine.containers import LIBRARIES, frame, series
from tests.engine.statistics import mixed_sets
from tests.reference import information

nan = np.nan


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_published_weather_gains(backend, shared_data, library):
    names = ["outlook", "temperature", "humidity", "windy", "play"]
    lines = (shared_data / "weather.nominal.arff").read_text().partition("@data")[2].split()
    table = pd.DataFrame([line.split(",") for line in lines], columns=names)
    table["windy"], y = table["windy"] == "TRUE", table.pop("play")
    found = information_gain(mixed_sets.in_library(library, table), y)
    assert_allclose(found, [0.246750, 0.029223, 0.151836, 0.048127], atol=5e-7)
    assert entropy(y) == pytest.approx(0.940286, abs=5e-7)


@pytest.mark.parametrize("library", LIBRARIES)
def test_titanic(shared_data, library):
    source = mixed_sets.read(shared_data, "titanic")
    y, table = source.pop("Survived"), mixed_sets.in_library(library, source)
    found = findings(as_table(table), as_column(y, "y"), None, tested=False)
    gains = {name: each.gain for name, each in zip(source, found, strict=True)}
    assert_array_equal(information_gain(table, y), [gain.discounted for gain in gains.values()])
    assert gains["Sex"].bits == pytest.approx(mutual_info_score(source["Sex"], y) / np.log(2))
    assert gains["Sex"].bits > gains["PassengerId"].bits == 0
    assert gains["Name"] == (pytest.approx(entropy(y)), 1, True)
    assert not gains["Sex"].is_identifier
    assert not gains["Fare"].is_identifier
    assert gains["Cabin"].discounted < gains["Sex"].discounted


@pytest.mark.parametrize("categorical", [None, [0]])
def test_products_of_counts_pass_32_bits(backend, categorical):
    pairs = np.repeat(np.int32([[0, 0], [0, 1], [1, 0], [1, 1]]), [60000, 20000, 20000, 60000], 0)
    found = information_gain(backend.put(pairs[:, :1]), backend.put(pairs[:, 1]), categorical)
    assert_allclose(backend.get(found), [0.188722], atol=5e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_are_cut_as_by_the_discretizer(backend, rng, dtype):
    y = rng.integers(0, 3, 300)
    X = (rng.normal(size=(300, 4)) + y[:, None] * [0, 1, 2, 9]).round(1).astype(dtype)
    X[rng.random(X.shape) < 0.1] = nan
    found = backend.get(information_gain(backend.put(X), backend.put(y)))
    expected = [information.numeric_gain(x, y) * np.mean(x == x) for x in X.T]
    assert_allclose(found, expected, atol=1e-12)
    bins, order = EntropyDiscretizer().fit_transform(X, y), rng.permutation(300)
    assert_allclose(found, information_gain(bins, y, range(4)), atol=1e-12)
    assert_array_equal(found, information_gain(X[order], y[order]))


@given(arrays(np.int64, (12, 2), elements=st.integers(0, 3)))
def test_a_nominal_gain_is_symmetric_and_bounded(backend, X):
    a, b = X.T
    (gain,) = information_gain(X[:, :1], b, [0])
    assert gain == pytest.approx(information.nominal_gain(a, b), abs=1e-12)
    assert gain == pytest.approx(information_gain(X[:, 1:], a, [0])[0], abs=1e-12)
    assert 0 <= gain <= min(entropy(a), entropy(b)) + 1e-12


@pytest.mark.parametrize("n_rows", [1, 2, 3, 1000, 1001])
def test_entropy_counts_every_row(backend, rng, n_rows):
    y = rng.integers(0, 7, n_rows).astype(float)
    y[1::5] = nan
    assert entropy(backend.put(y)) == pytest.approx(information.bits(y[y == y]), abs=1e-12)


def test_many_levels_and_many_classes(backend, rng):
    x, y = rng.integers(0, 900, 2000).astype(float), rng.integers(0, 300, 2000)
    x[::9] = nan
    found = information_gain(x[:, None], y, [0], missing="skip")
    assert_allclose(found, information.nominal_gain(x, y))
    assert entropy(y) == pytest.approx(information.bits(y))


@pytest.mark.parametrize("library", LIBRARIES)
def test_dates_are_cut_unless_listed(backend, library):
    days = [datetime.datetime(2020, 1, 1) + datetime.timedelta(day) for day in range(40)]
    mixed = days[::2] + days[1::2]
    table = frame(library, {"ordered": [*days, None], "mixed": [*mixed, None]})
    y = [0] * 20 + [1] * 21
    assert_allclose(information_gain(table, y), [40 / 41, 0])
    assert_allclose(information_gain(table, y, ["mixed"]), [40 / 41, 40 / 41])


def test_periods_are_cut_as_dates_are():
    months = pd.DataFrame({"month": pd.period_range("2020", periods=40, freq="M")})
    assert_allclose(information_gain(months, [0] * 20 + [1] * 20), [1])
    assert_allclose(information_gain(months, [0, 1] * 20), [0])


@pytest.mark.parametrize("library", LIBRARIES)
def test_missing_cells_and_classes_are_skipped(backend, library):
    columns = {
        "text": ["a", "b", None, None, "a"],
        "number": [1.0, 2.0, None, None, 1.0],
        "empty": [nan] * 5,
        "last": [None, None, None, None, "a"],
    }
    table, y = frame(library, columns), series(library, ["p", "q", "p", "q", None])
    assert_allclose(information_gain(table, y, missing="skip"), [1, 1, 0, 0])
    assert_allclose(information_gain(table, y), [0.5, 0.5, 0, 0])
    assert entropy(y) == 1


@pytest.mark.parametrize("cells", [["a", "b"], [1.0, 2.0]])
def test_two_lucky_cells_do_not_outrank_a_full_column(backend, cells):
    table = pd.DataFrame({"sparse": cells + [None] * 98, "full": ["p", "q"] * 40 + ["p"] * 20})
    sparse, full = information_gain(table, [0, 1] * 50)
    assert sparse == pytest.approx(0.02)
    assert full > 0.5


def test_constants_have_no_information(backend):
    assert entropy([7, 7]) == 0
    assert_array_equal(information_gain(np.c_[[0.3] * 9 + [0.1 + 0.2] * 9], [0] * 9 + [1] * 9), 0)
    assert_array_equal(information_gain(np.eye(3), [1, 1, 1]), 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "requires y"),
        ({"y": [0, 1]}, "3 rows, and y has 2"),
        ({"y": [0.5, 1.5, 2]}, "continuous"),
        ({"y": [nan] * 3}, "only missing"),
        ({"X": [[1, 1], [2, np.inf], [3, 1]]}, "column 1 has infinite"),
        ({"categorical": [5]}, "categorical names 5"),
        ({"categorical": [True, False, True]}, "mask"),
        ({"missing": "fill"}, "missing must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        information_gain(**{"X": np.eye(3), "y": [0, 1, 1], **change})


def test_the_entropy_of_nothing_is_refused():
    with pytest.raises(ValueError, match="only missing"):
        entropy([None, nan])
