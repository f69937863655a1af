import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency
from scipy.stats.contingency import association

from cuprep import chi2_matrix, chi2_test, config_context, contingency_table
from tests.engine.containers import LIBRARIES, frame, names_of, series, values_of
from tests.reference import contingency

nan = np.nan
FIELDS = ["statistic", "pvalue", "dof", "cramers_v"]


def fields_of(result):
    return {name: getattr(result, name) for name in FIELDS}


def assert_table(table, counts, rows, columns, get=np.asarray):
    assert get(table.counts).dtype == np.int64
    assert get(table.counts).tolist() == np.asarray(counts).tolist()
    assert (get(table.rows).tolist(), get(table.columns).tolist()) == (rows, columns)


@pytest.mark.parametrize("n_labels", [(1, 1), (2, 2), (7, 3), (300, 200)])
@pytest.mark.parametrize("dtype", ["i2", "i8", "f4", "f8"])
def test_counts(backend, rng, n_labels, dtype):
    a, b = ((3 * rng.integers(n, size=2001) - 5).astype(dtype) for n in n_labels)
    table = contingency_table(backend.put(a), backend.put(b))
    assert_table(table, *contingency.contingency_table(a.tolist(), b.tolist()), get=backend.get)


def test_counts_in_many_chunks(backend, rng):
    a, b = np.sort(rng.integers(9, size=30_001))[::-1], rng.integers(4, size=30_001)
    with config_context(memory_limit=50_000):
        table = contingency_table(a, b)
    assert_table(table, *contingency.contingency_table(a.tolist(), b.tolist()))


@pytest.mark.parametrize(
    ("a", "counts", "rows"),
    [
        (np.array([0.0, -0.0, nan, -nan]), [2], [0]),
        (np.array([2**53, 2**53 + 1, 2**53]), [2, 1], [2**53, 2**53 + 1]),
        (np.array([2**63 - 1, -(2**63), -1]), [1, 1, 1], [-(2**63), -1, 2**63 - 1]),
        (np.array([2**64 - 1, 0, 2**64 - 1], "u8"), [1, 2], [0, 2**64 - 1]),
        (np.array([127, -128, 127], "i1"), [1, 2], [-128, 127]),
        (np.array([0.5, 0.25, -0.5, 0.5]), [1, 1, 2], [-0.5, 0.25, 0.5]),
        (np.array([True, False, True]), [1, 2], [False, True]),
        (np.array(["red", None, "blue", nan, pd.NA, pd.NaT], object), [1, 1], ["blue", "red"]),
        (np.array(["b", "", "nan", "b"]), [1, 2, 1], ["", "b", "nan"]),
        (["red", nan, "blue", None], [1, 1], ["blue", "red"]),
    ],
    ids=str,
)
def test_labels_are_equal_by_value(backend, a, counts, rows):
    assert_table(contingency_table(a, np.ones(len(a), int)), np.c_[counts], rows, [1])


@pytest.mark.parametrize(
    ("library", "dtype"),
    [
        *[(library, None) for library in LIBRARIES],
        *[("pandas", dtype) for dtype in ("string", "object", "category")],
    ],
)
def test_pairs_with_a_missing_side_are_left_out(backend, library, dtype):
    a = series(library, ["oak", None, "elm", "oak", "yew", "oak"])
    b = series(library, [2, 3, 1, 1, None, 2])
    table = contingency_table(a.astype(dtype) if dtype else a, b)
    assert_table(table, [[1, 0], [1, 2]], ["elm", "oak"], [1, 2])


@pytest.mark.parametrize("library", LIBRARIES)
def test_large_integers_beside_a_null_stay_distinct(backend, library):
    values = [2**53, 2**53 + 1, None, 2**53]
    a = series(library, pd.array(values, "Int64") if library == "pandas" else values)
    assert_table(contingency_table(a, [0] * 4), [[2], [1]], [2**53, 2**53 + 1], [0])


def test_categories_are_sorted_and_unused_ones_dropped(backend):
    a = pd.Series(pd.Categorical(["low", "high", "low"], ["low", "unused", "high"]))
    assert_table(contingency_table(a, [0, 0, 1]), [[1, 0], [1, 1]], ["high", "low"], [0, 1])


def test_dates_are_labels_too(backend):
    days = np.array(["2021-05-01", "NaT", "2020-01-01", "2021-05-01"], "datetime64[D]")
    table = contingency_table(days, [0] * 4)
    assert_array_equal(table.counts, [[1], [2]])
    assert_array_equal(table.rows, days[[2, 0]])


@pytest.mark.parametrize("shape", [(2, 2), (2, 5), (6, 4)])
@pytest.mark.parametrize("correction", [False, True])
def test_agrees_with_scipy(backend, rng, shape, correction):
    a, b = (rng.integers(n, size=400) for n in shape)
    b[:60] = a[:60] % shape[1]
    counts = pd.crosstab(a, b).to_numpy()
    expected = chi2_contingency(counts, correction=correction)
    for given in [(backend.put(a), backend.put(b)), (backend.put(counts),), (counts.tolist(),)]:
        result = chi2_test(*given, correction=correction)
        assert [type(value) for value in fields_of(result).values()] == [float, float, int, float]
        assert_allclose([result.statistic, result.pvalue, result.dof], expected[:3], rtol=1e-10)
        assert_allclose(backend.get(result.expected), expected.expected_freq)
        if not correction:
            assert result.cramers_v == pytest.approx(association(counts))


def test_a_frame_of_counts():
    counts = {"yes": [12, 5, 9], "no": [3, 14, 9]}
    expected = contingency.chi2_test(list(counts.values()))
    assert fields_of(chi2_test(pd.DataFrame(counts))) == pytest.approx(expected)


def test_yates_correction_does_not_overshoot(backend):
    corrected = chi2_test([[200, 2], [3, 0]], correction=True)
    assert (corrected.statistic, corrected.pvalue) == (0, 1)
    assert chi2_test([[200, 2], [3, 0]]).statistic == pytest.approx(0.029996, abs=1e-6)


def test_empty_rows_and_columns_are_ignored(backend):
    counts = [[6, 0, 2], [0, 0, 0], [2, 0, 6]]
    result = chi2_test(counts)
    assert_allclose(list(fields_of(result).values()), [4, 0.0455, 1, 0.5], rtol=1e-5)
    assert_allclose(result.expected, [[4, 0, 4], [0, 0, 0], [4, 0, 4]])
    assert chi2_test(counts, correction=True).statistic == pytest.approx(2.25)


@pytest.mark.parametrize("given", [([[3, 4, 5]],), ([[3, 0], [4, 0]],), ([1, 1, 1], [1, 2, 3])])
def test_no_degrees_of_freedom(backend, given):
    assert_array_equal(list(fields_of(chi2_test(*given)).values()), [0, 1, 0, nan])


def test_products_of_counts_do_not_overflow(backend):
    counts = np.int32([[60000, 20000], [20000, 60000]])
    a, b = (np.repeat(np.int32(x), counts.ravel()) for x in ([0, 0, 1, 1], [0, 1, 0, 1]))
    assert chi2_test(backend.put(counts)).statistic == pytest.approx(40000)
    assert chi2_test(backend.put(a), backend.put(b)).statistic == pytest.approx(40000)
    assert chi2_test(counts.astype(np.int64) * 10**9).statistic == pytest.approx(4e13)


def test_a_tiny_pvalue_is_not_rounded_to_zero():
    counts = [[250, 200], [50, 1000]]
    assert_allclose(chi2_test(counts).pvalue, contingency.chi2_test(counts)["pvalue"], rtol=1e-9)


def assert_all_pairs(result, columns, get):
    tests = [
        [contingency.chi2_test(contingency.contingency_table(a, b)[0]) for b in columns]
        for a in columns
    ]
    for name in FIELDS:
        found = get(getattr(result, name))
        assert found.dtype.kind == ("i" if name == "dof" else "f")
        expected = [[test[name] for test in row] for row in tests]
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_matrix_of_an_array(backend, rng, missing):
    X = rng.integers([2, 3, 1, 25, 4, 2], size=(300, 6)).astype(float)
    X[:, 4] = (X[:, 4] > 0) * X[:, 1]
    if missing:
        X[rng.random(X.shape) < missing] = nan
        X[X[:, 1] == 2, 0] = nan  # this pair of columns loses a label, and so a degree of freedom
    assert_all_pairs(chi2_matrix(backend.put(X)), X.T.tolist(), backend.get)


@pytest.mark.parametrize("setting", ["_CACHED_CELLS", "_SHORT"])
def test_matrix_in_many_batches(backend, rng, monkeypatch, setting):
    for name in (setting, "_BATCH_CELLS"):
        monkeypatch.setattr(f"cuprep.statistics.crosstabs.{name}", 90)
    X = rng.integers([2, 3, 4, 5, 2, 3, 4, 9], size=(100, 8))
    assert_all_pairs(chi2_matrix(backend.put(X)), X.T.tolist(), backend.get)


@pytest.mark.parametrize("library", LIBRARIES)
def test_matrix_of_a_mixed_frame(backend, rng, library):
    columns = {
        "tree": rng.choice(np.array(["oak", "elm", None]), 80).tolist(),
        "id": (2**53 + rng.integers(3, size=80)).tolist(),
        "share": rng.choice([0.5, 1.5, nan], 80).tolist(),
        "flag": (rng.random(80) < 0.4).tolist(),
    }
    result = chi2_matrix(frame(library, columns))
    assert_all_pairs(result, list(columns.values()), values_of)
    for table in fields_of(result).values():
        assert names_of(table) == list(columns)
        assert library != "pandas" or list(table.index) == list(columns)


def test_matrix_with_columns_that_share_no_row(backend):
    result = chi2_matrix(np.array([[0, nan], [1, nan], [nan, 0], [nan, 1]]))
    assert_array_equal([table[0, 1] for table in fields_of(result).values()], [0, 1, 0, nan])


@pytest.mark.parametrize("function", [contingency_table, chi2_test])
def test_columns_are_never_changed(backend, function):
    a, b = np.array([3.0, nan, -0.0, 3.0]), np.array([9, 2, 2, 5])
    placed = backend.put(a.copy()), backend.put(b.copy())
    function(*placed)
    assert [backend.get(x).tobytes() for x in placed] == [a.tobytes(), b.tobytes()]


@pytest.mark.parametrize("function", [contingency_table, chi2_test])
@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([1, 2, 3], [1, 2], "3.*2"),
        ([], [], "empty|(0|no) (sample|row)"),
        (np.ones((3, 2)), [1, 2, 3], "column|dim|1-?D"),
    ],
)
def test_bad_columns(function, a, b, cause):
    with pytest.raises(ValueError, match=cause):
        function(a, b)


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ([[1, -2], [3, 4]], "negative"),
        ([[1, np.inf], [3, 4]], "infinite"),
        ([[1, nan], [3, 4]], "missing"),
        ([["a", "b"], ["c", "d"]], "text"),
        ([1, 2, 3], "table|dim|2-?D"),
    ],
)
def test_bad_tables_of_counts(counts, cause):
    with pytest.raises(ValueError, match=cause):
        chi2_test(counts)


@pytest.mark.parametrize("limit", [1, 3000, 50_000])
def test_a_matrix_is_the_same_within_any_memory_limit(backend, rng, limit):
    X = np.column_stack([rng.integers(n, size=600) for n in (2, 9, 60, 1, 40)]).astype(float)
    X[:, 4] = (X[:, 4] + X[:, 2]) // 30
    X[rng.random(X.shape) < 0.1] = nan
    X[:300, 0] = X[300:, 1] = nan
    expected = fields_of(chi2_matrix(X))
    with config_context(memory_limit=limit):
        for name, found in fields_of(chi2_matrix(backend.put(X))).items():
            assert_allclose(backend.get(found), expected[name], rtol=1e-9, atol=1e-9)


def test_a_matrix_of_many_labels_keeps_to_the_memory_limit(rng):
    X = rng.integers(5000, size=(200_000, 2))
    with config_context(backend="cpu", memory_limit=10**7):
        chi2_matrix(X[:20_000])
        tracemalloc.start()
        found = chi2_matrix(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 10**7
    assert found.dof[0, 1] == 4999**2
    pairs = pd.DataFrame(X).value_counts().reset_index()
    totals = [pairs.groupby(j)["count"].transform("sum") for j in (0, 1)]
    squares = (pairs["count"] ** 2 / totals[0] / totals[1]).sum()
    assert_allclose(found.statistic[0, 1], len(X) * (squares - 1))
