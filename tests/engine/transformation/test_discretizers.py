"""What all discretizers share."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils import estimator_checks

import cuprep
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, names_of, values_of
from tests.engine.contracts.test_pickles import globals_in

SUPERVISED = ["EntropyDiscretizer", "TreeDiscretizer", "NaiveDiscretizer", "SemiNaiveDiscretizer"]
NAMES = ["KBinsDiscretizer", *SUPERVISED]
each_name = pytest.mark.parametrize("name", NAMES)
each_encoding = pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense"])
pytestmark = pytest.mark.filterwarnings("ignore:column .* (is constant|has too few):UserWarning")

STEPS, CLASSES = np.arange(20), np.arange(20) // 10  # each discretizer cuts these at 9.5


def make(name, encode="ordinal", **options):
    """One that gives two bins for `STEPS`."""
    return getattr(cuprep, name)(*[2] * (name == "KBinsDiscretizer"), encode=encode, **options)


@each_name
@pytest.mark.rotates("backend")
def test_check_estimator(backend, name):
    estimator = getattr(cuprep, name)()
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("encode", ["ordinal", "onehot-dense"])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names:UserWarning")
def test_checks_that_check_estimator_leaves_out(check, encode):
    getattr(estimator_checks, check)("TreeDiscretizer", make("TreeDiscretizer", encode))


@each_name
def test_a_value_on_a_cut_goes_up_and_gaps_stay(backend, name):
    X = np.column_stack([[*STEPS, np.nan], np.full(21, np.nan)])
    X.flags.writeable = False
    model = make(name).fit(X, [*CLASSES, 0])
    assert [cuts.tolist() for cuts in model.cut_points_] == [[9.5], []]
    assert (model.bin_edges_[0].tolist(), model.n_bins_.tolist()) == ([0, 9.5, 19], [2, 1])
    bins = model.transform([[-99, 1], [9.5, np.nan], [99, 1], [np.nan, 1]])
    assert_array_equal(bins, [[0, 0], [1, np.nan], [1, 0], [np.nan, 0]])
    assert_array_equal(model.inverse_transform(bins)[:, 0], [4.75, 14.25, 14.25, np.nan])


@each_name
@pytest.mark.parametrize(("start", "dtype"), [(2**60 + 5, "i8"), (12_000_000, "f4")])
def test_values_far_from_zero(backend, name, start, dtype):
    X = col(STEPS + start, dtype)
    model = make(name).fit(backend.put(X), CLASSES)
    assert_array_equal(model.transform(X), col(CLASSES))
    assert_array_equal(
        model.transform(col([start - 5000, start + 9, start + 10], dtype)), col([0, 0, 1])
    )


@each_name
@pytest.mark.parametrize("library", LIBRARIES)
def test_other_columns_pass_through(backend, name, library):
    table = frame(library, {"kind": ["oak"] * 21, "age": [*STEPS.tolist(), None]})
    result = make(name, columns="numeric").fit_transform(table, [*CLASSES, 1])
    assert (library_of(result), names_of(result)) == (library, ["kind", "age"])
    assert cells(result["kind"]) == ["oak"] * 21
    assert_array_equal(np.array(cells(result["age"]), float), [*CLASSES, np.nan])


@pytest.mark.parametrize("library", LIBRARIES)
def test_one_hot_columns_stand_in_their_place(backend, library):
    table = frame(library, {"kind": ["oak"] * 20, "age": STEPS, "id": STEPS})
    model = make("TreeDiscretizer", "onehot-dense", columns=["age"])
    result = model.fit_transform(table, CLASSES)
    assert names_of(result) == ["kind", "age_0.0", "age_1.0", "id"]
    assert cells(result["age_1.0"]) == CLASSES.tolist()
    back = model.inverse_transform(result)
    assert (names_of(back), cells(back["age"])[-1]) == (names_of(table), 14.25)
    with pytest.raises(ValueError, match=r"'kind' passes through.*onehot-dense"):
        model.set_params(encode="onehot").transform(table)


@each_encoding
@pytest.mark.parametrize("columns", [None, [1]])
def test_results_stay_on_the_device_and_can_be_undone(backend, encode, columns):
    X = np.float32([[*STEPS, 3], [*STEPS, np.nan]]).T
    model = make("NaiveDiscretizer", encode, columns=columns)
    result = model.fit_transform(backend.put(X), [*CLASSES, 0])
    back = model.inverse_transform(result)
    result = result.toarray() if encode == "onehot" else result
    for array in (result, back):
        assert (type(array), array.dtype) == (backend.xp.ndarray, np.float32)
    assert_array_equal(backend.get(result)[:, -1], [*CLASSES, np.nan if encode == "ordinal" else 0])
    assert_array_equal(backend.get(back)[:, 1], [*(4.75 + 9.5 * CLASSES), np.nan])
    assert not columns or (backend.get(back)[:, 0] == X[:, 0]).all()


@each_encoding
def test_a_table_that_streams_through_little_memory(backend, rng, encode):
    X = rng.poisson([0.3, 99], size=(3000, 2)).astype(float)
    model = cuprep.KBinsDiscretizer(encode=encode)
    expected = model.fit_transform(X)
    middles = model.inverse_transform(expected)
    with cuprep.config_context(memory_limit=30_000):
        assert (model.fit_transform(X[::-1]) != expected[::-1]).sum() == 0
        assert_array_equal(model.inverse_transform(expected), middles)


def test_more_bins_than_a_byte_holds(backend):
    X = col(np.arange(300))
    result = make("NaiveDiscretizer", "onehot-dense").fit_transform(X, np.arange(300) % 2)
    assert_array_equal(result, np.eye(300))


@each_name
def test_bad_cells_name_their_column_and_leave_the_fit(backend, name):
    table = frame("pandas", col(STEPS))
    model = make(name).fit(table, CLASSES)
    for call in (model.transform, lambda X: model.fit(X, CLASSES)):
        with pytest.raises(ValueError, match="'age' has infinite values"):
            call(table.replace(3, np.inf))
    assert_array_equal(values_of(model.transform(table)), col(CLASSES))
    with pytest.raises(ValueError, match="'age' must hold bins from 0 to 1"):
        model.inverse_transform(table)


@each_name
def test_pickles_are_plain(backend, name):
    saved = pickle.dumps(make(name).fit(backend.put(col(STEPS)), backend.put(CLASSES)))
    assert {g for g in globals_in(saved) if not g[0].startswith("numpy")} == {("cuprep", "_new")}
    with cuprep.config_context(backend="cpu"):
        assert_array_equal(pickle.loads(saved).transform(col(STEPS)), col(CLASSES))
