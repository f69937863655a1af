"""How the supervised discretizers find their cuts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cuprep
from cuprep.algorithms import splitting
from cuprep_kernels import tally
from cuprep_kernels.runtime import progress
from cuprep_kernels.tally import indexed
from tests.engine.containers import LIBRARIES, col, frame, series
from tests.reference import cuts as reference

REFERENCES = {
    "EntropyDiscretizer": reference.mdl_cuts,
    "TreeDiscretizer": lambda x, y: reference.tree_cuts(x, y, reference.gini, 8),
    "NaiveDiscretizer": reference.naive_cuts,
    "SemiNaiveDiscretizer": reference.semi_naive_cuts,
}
each_name = pytest.mark.parametrize("name", REFERENCES)
MDL_IRIS = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]


def cuts_of(name, X, y, **options):
    return [cuts.tolist() for cuts in getattr(cuprep, name)(**options).fit(X, y).cut_points_]


def noisy(rng, n_rows=300, dtype=float):
    """Columns that tell less and less about three classes, with ties and gaps."""
    y = rng.integers(0, 3, n_rows)
    X = (rng.normal(size=(n_rows, 3)) + y[:, None] * [3, 1, 0]).round(1).astype(dtype)
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.mark.parametrize(("file", "skip"), [("iris_fisher.csv", 1), ("iris_uci.csv", 0)])
def test_the_published_mdl_cuts_on_iris(backend, shared_data, file, skip):
    cells = np.loadtxt(shared_data / file, str, delimiter=",", skiprows=skip)
    X = backend.put(cells[:, :4].astype(float))
    assert_allclose(cuts_of("EntropyDiscretizer", X, cells[:, 4]), MDL_IRIS)


@pytest.mark.parametrize("container", ["array", *LIBRARIES])
def test_mdl_never_cuts_inside_a_run_of_equal_values(backend, rng, container):
    def cuts(x, y):
        order = rng.permutation(len(x))
        x, y = np.array(x)[order], np.array(y)[order]
        if container == "array":
            return cuts_of("EntropyDiscretizer", backend.put(col(x)), backend.put(y))
        return cuts_of("EntropyDiscretizer", frame(container, {"x": x}), series(container, y))

    assert cuts([1] * 8 + [2] * 4 + [3] * 8, [0] * 9 + [1] * 11) == [[1.5]]
    assert cuts([5] * 20, [0] * 10 + [1] * 10) == [[]]


@each_name
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_against_the_definition(backend, rng, name, dtype):
    X, y = noisy(rng, dtype=dtype)
    assert cuts_of(name, backend.put(X), backend.put(y)) == [REFERENCES[name](x, y) for x in X.T]


@each_name
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 3)), min_size=1, max_size=40))
def test_small_tables_full_of_ties(backend, name, rows):
    x, y = np.transpose(rows)
    assert cuts_of(name, col(x), y) == [REFERENCES[name](x, y)]


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 9)), min_size=1, max_size=30))
def test_small_tables_with_a_numeric_target(backend, rows):
    x, y = np.transpose(rows)
    found = cuts_of("TreeDiscretizer", col(x), y, criterion="variance", max_bins=4)
    assert found == [reference.tree_cuts(x, y, np.var, 4)]


@pytest.mark.parametrize("max_bins", [2, 3])
def test_max_bins_keeps_the_best_entropy_cuts(backend, rng, max_bins):
    X, y = noisy(rng)
    expected = [reference.mdl_cuts(x, y, max_bins) for x in X.T]
    assert cuts_of("EntropyDiscretizer", X, y, max_bins=max_bins) == expected


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_the_tree_is_scikit_learns(backend, shared_data, tree):
    cells = np.loadtxt(shared_data / "mammography.csv.gz", str, delimiter=",")
    X = cells[:, :6].astype(np.float32)
    y = cells[:, 6] if tree is DecisionTreeClassifier else X[:, 5].astype(float)
    for x, found in zip(X.T, cuts_of("TreeDiscretizer", X[:, :4], y), strict=False):
        nodes = tree(max_leaf_nodes=8).fit(x[:, None], y).tree_
        assert_allclose(found, np.sort(nodes.threshold[nodes.feature == 0]), atol=1e-6)


@pytest.mark.parametrize("name", [*REFERENCES, "variance"])
def test_row_order_threads_and_memory_change_nothing(backend, rng, name):
    X, y = noisy(rng, 5000)
    if name == "variance":
        name, y = "TreeDiscretizer", y + rng.random(len(y))
    with cuprep.config_context(backend="cpu", n_threads=1):
        expected = cuts_of(name, X, y)
    order = rng.permutation(len(X))
    for options in ({"n_threads": 3}, {"memory_limit": 20_000}):
        with cuprep.config_context(**options):
            assert cuts_of(name, X[order], y[order]) == expected


@pytest.mark.parametrize("target", [[0.5, 0.5, 0.5, 0.7], [1e300, 1e300, 1e300, -1e300]])
def test_a_numeric_target_that_is_level_is_not_cut(backend, target):
    X = col([1, 2, 3, 4])
    assert cuts_of("TreeDiscretizer", X, target, criterion="variance") == [[3.5]]


def test_a_target_of_large_integers(backend):
    y = 2**60 + np.array([0, 0, 1, 1])
    assert cuts_of("TreeDiscretizer", col([1, 2, 3, 4]), y, criterion="variance") == [[2.5]]


def test_a_class_for_every_row(backend):
    X = col(np.arange(1024))
    assert cuts_of("EntropyDiscretizer", X, np.arange(1024) // 2, max_bins=2) == [[511.5]]
    assert len(cuts_of("NaiveDiscretizer", X, np.arange(1024).astype(str))[0]) == 1023


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbouring_floats_are_parted(backend, dtype):
    X = col([0, 1, np.nextafter(dtype(1), dtype(2)), 2], dtype)
    bins = cuprep.NaiveDiscretizer().fit_transform(X, [0, 0, 1, 1])
    assert_array_equal(bins, col([0, 0, 1, 1]))


@each_name
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([0, 1], "X has 3 rows, and y has 2"),
        ([0, np.nan, 1], "y has 1 missing"),
        (["a", None, "b"], "y has 1 missing"),
    ],
)
def test_a_bad_target(backend, name, y, message):
    with pytest.raises(ValueError, match=message):
        cuts_of(name, col([1, 2, 3]), y)


@each_name
def test_a_continuous_target_where_classes_are_needed(backend, name):
    options = {"criterion": "gini"} if name == "TreeDiscretizer" else {}
    with pytest.raises(ValueError, match="y is continuous, and must hold classes"):
        cuts_of(name, col([1, 2, 3]), [0.5, 1, 2], **options)


@pytest.mark.parametrize("y", [[0.5, np.nan, 1], [0.5, np.inf, 1], ["a", "b", "c"]])
def test_a_bad_numeric_target(backend, y):
    with pytest.raises(ValueError, match=r"y (has missing|must hold numbers)"):
        cuts_of("TreeDiscretizer", col([1, 2, 3]), y, criterion="variance")


def test_long_runs_of_a_class_among_mixed_values(backend, rng):
    y = np.repeat(rng.integers(0, 3, 12), rng.integers(5, 40, 12))
    x = np.arange(len(y)) // 2  # so that some values hold two classes
    expected = reference.mdl_cuts(x, y)
    assert len(expected) > 3
    assert_array_equal(cuts_of("EntropyDiscretizer", col(x), y)[0], expected)


def test_alternating_classes_are_cut_at_every_border(backend):
    x = np.arange(1500)
    cuts = cuts_of("EntropyDiscretizer", col(x), x // 50 % 2)[0]
    assert_array_equal(cuts, np.arange(50, 1500, 50) - 0.5)


def in_runs(rng, n_runs, n_classes):
    """Classes that take turns, in runs of like lengths, with a few strays and mixed values."""
    lengths = rng.integers(40, 41 + rng.choice([0, 2, 30]), n_runs)
    y = (np.arange(n_runs) % n_classes).repeat(lengths)
    y[rng.integers(len(y), size=rng.choice([0, 5]))] = n_classes
    return col(np.arange(len(y)) // rng.choice([1, 3])), y


@pytest.mark.parametrize("seed", range(12))
def test_the_index_changes_no_cut(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    X, y = in_runs(rng, 700, [2, 3, 40, 700][seed % 4]) if seed else noisy(rng, 3000)
    found = []
    for scans in (0, 10**9):
        monkeypatch.setattr(splitting, "_SCANS", scans)
        found.append([cuts_of("EntropyDiscretizer", X, y, max_bins=n) for n in (None, 9)])
    assert found[0] == found[1]


def test_the_index_takes_over_from_either_back_end(backend, monkeypatch):
    monkeypatch.setattr(splitting, "_SCANS", 3)
    x = np.arange(6000)
    cuts = cuts_of("EntropyDiscretizer", backend.put(col(x)), x // 40 % 2)[0]
    assert_array_equal(cuts, np.arange(40, 6000, 40) - 0.5)


@pytest.mark.parametrize("n_classes", [2, 3, 10**6])
@pytest.mark.parametrize("call", [cuprep.EntropyDiscretizer().fit, cuprep.information_gain])
def test_classes_that_keep_changing_take_near_linear_work(monkeypatch, call, n_classes):
    steps = []

    def scanned(table, intervals, criterion, with_sides):
        steps.extend(stop - start + criterion.n_classes for start, stop in intervals)
        return tally.class_splits(table, intervals, criterion, with_sides)

    def searched(*arguments, search=indexed._search):
        found = search(*arguments)
        steps.append(found[2])
        return found

    monkeypatch.setattr(splitting, "class_splits", scanned)
    monkeypatch.setattr(indexed, "_search", searched)

    for n_runs in (1000, 8000):  # a scan of each interval would take n_runs / 2 for each run
        steps.clear()
        x = np.arange(60 * n_runs)
        with cuprep.config_context(backend="cpu"):
            call(col(x), x // 60 % n_classes)
        assert len(steps) >= n_runs - 1
        assert sum(steps) < 200 * n_runs


def test_a_long_search_for_cuts_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    x = np.arange(400)
    with cuprep.config_context(backend="cpu", progress=True):
        cuprep.EntropyDiscretizer().fit(col(x), x // 40 % 2)
    assert "cuprep tally" in capsys.readouterr().err
