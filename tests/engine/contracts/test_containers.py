"""Any container goes in, the same kind comes out, and the input is left as it was."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from tests.engine.containers import LIBRARIES, NAMES, frame, library_of, names_of, values_of
from tests.engine.public_names import OF_ESTIMATORS, OTHER_CALLS, PUBLIC, SETTINGS, each_name

LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "object": lambda X: X.astype(object),
    "list": np.ndarray.tolist,
}


def assert_same(result, expected):
    assert_allclose(values_of(result), expected, rtol=1e-9, atol=1e-9)


def test_every_public_name_is_under_contract():
    public = {name for name in cuprep.__all__ if not name.startswith("_")}
    assert public == {entry.name for entry in PUBLIC} | set(OTHER_CALLS) | SETTINGS | OF_ESTIMATORS


@each_name()
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_array(backend, rng, entry, layout):
    X, y = entry.data(rng)
    result = entry.run(LAYOUTS[layout](X), y)
    assert type(result) is np.ndarray
    assert_same(result, entry.run(X, y))


@pytest.mark.parametrize("dtype", [">f4", ">i2", ">i8"])
def test_big_endian_rows_grow_as_native_ones_do(backend, rng, dtype):
    X, y = rng.integers(99, size=(30, 2)).astype(dtype), np.arange(30) < 10
    found, expected = (
        cuprep.SMOTE(random_state=0).fit_resample(rows, y)[0] for rows in (X, X.astype(dtype[1:]))
    )
    assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist())


@each_name()
def test_read_only_memory_map(backend, rng, entry, tmp_path):
    X, y = entry.data(rng)
    np.save(tmp_path / "X.npy", X)
    assert_same(entry.run(np.load(tmp_path / "X.npy", mmap_mode="r"), y), entry.run(X, y))


@each_name(lambda entry: entry.gives_table)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_keeps_its_device_and_float_type(backend, rng, entry, dtype):
    X, y = entry.data(rng, dtype=dtype)
    placed = backend.put(X)
    result = entry.run(placed, backend.put(y))
    assert type(result) is type(placed)
    assert result.dtype == dtype or (not entry.computes and entry.gives != "rows")
    assert_allclose(backend.get(result), entry.run(X, y), rtol=1e-5, atol=1e-4)


@each_name(lambda entry: entry.computes)
@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8", "u8"])
def test_integers_are_computed_as_float64(backend, rng, entry, dtype):
    X, y = entry.data(rng, dtype=dtype)
    result = entry.run(X, y)
    assert result.dtype == np.float64
    assert_same(result, entry.run(X.astype(np.float64), y))


@each_name()
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_gives_a_frame_of_its_library(backend, rng, entry, library):
    X, y = entry.data(rng)
    table = frame(library, X)
    result = entry.run(table, y)
    assert type(result) is (type(table) if entry.gives_table else np.ndarray)
    assert_same(result, entry.run(X, y))
    assert_array_equal(values_of(table), X)
    if entry.gives == "new columns":
        assert names_of(result) == entry.fit(table).get_feature_names_out().tolist()
    elif entry.gives_table:
        assert names_of(result) == NAMES


@each_name(lambda entry: entry.gives == "rows" or (entry.computes and entry.gives_table))
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_float32_frame_stays_float32(backend, rng, entry, library):
    X, y = entry.data(rng, dtype=np.float32)
    assert values_of(entry.run(frame(library, X), y)).dtype == np.float32


# Samplers round new cells to their column's type, and a gain takes booleans for categories.
@each_name(
    lambda entry: (
        not (entry.gives == "rows" and entry.searches) and entry.name != "information_gain"
    )
)
@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_of_different_types(backend, rng, entry, library):
    X, y = entry.data(rng)
    columns = [X[:, 0], X[:, 1].astype("f4"), X[:, 2].astype("i2"), X[:, 3] > X[:, 3].mean()]
    result = entry.run(frame(library, dict(zip(NAMES, columns, strict=True))), y)
    assert_allclose(values_of(result), entry.run(np.column_stack(columns), y), 1e-6, 1e-6)


@each_name()
def test_arrow_table_in_sliced_chunks(backend, rng, entry):
    X, y = entry.data(rng)
    whole = frame("pyarrow", X)
    pieces = pa.concat_tables([whole.slice(0, 7), whole.slice(7, 0), whole.slice(7)])
    assert_same(entry.run(pieces, y), entry.run(X, y))


@each_name(lambda entry: entry.make and entry.gives in ("columns", "new columns"))
def test_a_pandas_index_is_kept(rng, entry):
    X, y = entry.data(rng)
    index = pd.Index(rng.integers(20, size=len(X)), name="repeats")
    result = entry.run(pd.DataFrame(X, index=index, columns=NAMES), y)
    pd.testing.assert_index_equal(result.index, index)
    assert_same(result, entry.run(X, y))


@each_name(lambda entry: entry.gives in ("columns", "rows"))
@pytest.mark.parametrize("labels", [[40, 10, 30, 20], [("a", 1), ("a", 2), ("b", 1), ("b", 2)]])
def test_pandas_labels_need_not_be_text(rng, entry, labels):
    X, y = entry.data(rng)
    result = entry.run(pd.DataFrame(X, columns=pd.Index(labels)), y)
    assert library_of(result) == "pandas"
    assert names_of(result) == labels


@each_name()
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("writable", [True, False])
def test_input_is_never_changed(backend, entry, order, writable):
    X = np.array([[0.1, 9], [0.7, 2], [3.3, 5], [8.9, 1], [0.3, 7]], order=order)
    y = np.array([0, 0, 1, 1, 0])
    X.flags.writeable = y.flags.writeable = writable
    before = X.tobytes(), y.tobytes()
    result = entry.run(X, y)
    if entry.use:
        entry.use(entry.make().fit(X, y), X)
    assert (X.tobytes(), y.tobytes()) == before
    assert X.flags.writeable == writable
    assert not np.shares_memory(result, X)


@each_name()
def test_input_on_the_device_is_never_changed(backend, rng, entry):
    X, y = entry.data(rng)
    placed = backend.put(X.copy())
    entry.run(placed, backend.put(y))
    assert_array_equal(backend.get(placed), X)


@each_name(lambda entry: entry.use)
def test_a_fitted_model_does_not_follow_later_edits_to_its_input(backend, rng, entry):
    X, _ = entry.data(rng)
    queries, _ = entry.data(rng, 10)
    fitted = entry.fit(X)
    before = entry.use(fitted, queries)
    X[:] = 0
    assert_array_equal(entry.use(fitted, queries), before)


@pytest.mark.gpu
@each_name(lambda entry: entry.gives_table)
def test_a_torch_tensor_gives_a_torch_tensor(rng, entry):
    torch = pytest.importorskip("torch")
    X, y = entry.data(rng)
    result = entry.run(torch.asarray(X, device="cuda"), torch.asarray(y, device="cuda"))
    assert result.is_cuda
    assert_same(result.cpu().numpy(), entry.run(X, y))
