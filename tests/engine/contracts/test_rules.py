"""Missing cells, constant columns, seeds, inverses and progress, for every name that has them."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.runtime import chunks, progress
from tests.engine.containers import LIBRARIES, NAMES, frame, library_of, names_of, values_of
from tests.engine.public_names import SCALERS, each_name

NEARLY_CONSTANT = 0.7 + np.resize([0, 1, 2], 60) * np.spacing(0.7)
TINY = np.resize([1, 2, 4], 60) * 1e-30
LARGE_INTEGERS = 2**60 + np.resize([0, 1, 3], 60)


def has(entry, method):
    return entry.make and hasattr(entry.make(), method)


@each_name()
def test_every_missing_object_is_missing(rng, entry):
    X, y = entry.data(rng)
    cells, masked = X.astype(object), np.ma.array(X.copy())
    cells[:5, 2] = None, np.nan, pd.NA, pd.NaT, np.float32("nan")
    masked[:5, 2], X[:5, 2] = np.ma.masked, np.nan
    for table in (cells, cells.tolist(), masked):
        if entry.skips_missing:
            result = entry.run(table, y)
            is_gap = pd.isna(np.ma.getdata(result)) | np.ma.getmaskarray(result)
            result = np.where(is_gap, np.nan, result).astype(float)
            assert_allclose(result, entry.run(X, y), atol=1e-9)
        else:
            with pytest.raises(ValueError, match=r"column 2.*imputer"):
                entry.run(table, y)


@each_name(lambda entry: entry.name.endswith(("Scaler", "Discretizer", "BinSmoother")))
def test_missing_cells_are_skipped_and_passed_on(backend, rng, entry):
    X, y = entry.data(rng)
    X[::7] = np.nan
    result, whole = entry.run(X, y), ~np.isnan(X[:, 0])
    assert np.isnan(result[~whole]).all()
    assert_allclose(result[whole], entry.run(X[whole], y[whole]), atol=1e-9)


# These take each distinct value for a category.
@each_name(lambda entry: not entry.nominal)
@pytest.mark.filterwarnings("ignore:.*constant")
def test_a_column_that_varies_only_by_rounding_is_constant(backend, rng, entry):
    X, y = entry.data(rng)
    X[:, 2] = 0.7
    expected = entry.run(X, y)
    X[:, 2] = NEARLY_CONSTANT
    if entry.name == "describe":  # which counts distinct values
        expected[2] = 3
    assert_allclose(entry.run(X, y), expected, rtol=1e-7, atol=1e-7)


@each_name(
    lambda entry: (
        entry.name in {*SCALERS, "correlation", "information_gain", "RedundancyFilter"}
        or entry.name.endswith("Discretizer")
    )
)
@pytest.mark.parametrize("column", [TINY, LARGE_INTEGERS], ids=["tiny", "large integers"])
def test_no_other_column_is_constant(backend, entry, column):
    y = (np.arange(60) % 3 == 2).astype(int)
    result = entry.run(column[:, None], y)
    if entry.name in {"MaxAbsScaler", "DecimalScaler"}:  # which do not centre
        assert (result > 0).all()
    elif entry.name in {"correlation", "information_gain"}:
        assert result.item() > 0.9
    else:
        assert len(np.unique(result)) > 1


@each_name(lambda entry: entry.name in SCALERS)
def test_a_scale_of_zero_becomes_one(backend, entry):
    fitted = entry.fit(np.zeros((8, 1)))
    assert_array_equal(fitted.transform([[0.0], [5.0]]), [[0], [5]])


def seeded(entry, X, y, seed):
    """All that depends on the draws, as one array."""
    if not entry.make:
        return getattr(cuprep, entry.name)(X, 20, random_state=seed).ravel()
    estimator = entry.make()
    estimator.set_params(
        **{name: seed for name in estimator.get_params() if "random_state" in name}
    )
    if hasattr(estimator, "fit_resample"):
        return estimator.fit_resample(X, y)[0].ravel()
    estimator.fit(X, y)
    return (entry.use(estimator, X) if entry.use else estimator.sample_).ravel()


@each_name(
    lambda entry: "random_state" in inspect.signature(getattr(cuprep, entry.name)).parameters
)
def test_a_seed_settles_the_result_and_leaves_the_global_one_alone(rng, entry):
    X, y = entry.data(rng)
    before = np.random.get_bit_generator().state["state"]["pos"]
    for make in (int, np.int64, np.random.RandomState, np.random.default_rng):
        assert_array_equal(seeded(entry, X, y, make(5)), seeded(entry, X, y, make(5)))
    assert np.random.get_bit_generator().state["state"]["pos"] == before
    if entry.gives == "rows":
        assert not np.array_equal(seeded(entry, X, y, 5), seeded(entry, X, y, 6))
    with pytest.raises(ValueError, match="random_state"):
        seeded(entry, X, y, "five")


@each_name(lambda entry: entry.has_inverse)
@pytest.mark.parametrize("library", ["array", *LIBRARIES])
def test_the_inverse_gives_the_first_container_and_the_same_result_again(
    backend, rng, entry, library
):
    X, y = entry.data(rng)
    table = backend.put(X) if library == "array" else frame(library, X)
    read = backend.get if library == "array" else values_of
    fitted = entry.make().fit(table, y)
    result = fitted.transform(table)
    before = read(result).copy()
    restored = fitted.inverse_transform(result)
    assert type(restored) is type(table)
    assert library == "array" or names_of(restored) == NAMES
    assert_array_equal(read(result), before)
    assert_allclose(read(fitted.transform(restored)), before, atol=1e-9)
    if not entry.selects and not entry.name.endswith("Discretizer"):
        assert_allclose(read(restored), X, atol=1e-9)


@each_name(lambda entry: has(entry, "partial_fit") and entry.use)
@pytest.mark.parametrize("library", LIBRARIES)
def test_partial_fits_of_frames_give_one_fit(rng, entry, library):
    X, y = entry.data(rng)
    estimator, table = entry.make(), frame(library, X)
    for rows in (slice(25), slice(25, None)):
        estimator.partial_fit(frame(library, X[rows]), y[rows])
    result = entry.use(estimator, table)
    assert library_of(result) == library
    assert_allclose(values_of(result), entry.run(X, y), atol=1e-9)


@each_name(lambda entry: entry.runs_ops)
def test_long_work_shows_progress(rng, entry, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(chunks, "_SMALL_TASK", 2**12)
    monkeypatch.setattr(chunks, "_LARGE_TASK", 2**12)

    def shows_a_bar(n_rows):
        with cuprep.config_context(backend="cpu", progress=True, n_threads=1, memory_limit=2**21):
            entry.run(*entry.data(rng, n_rows))
        return "cuprep" in capsys.readouterr().err

    assert shows_a_bar(6000) or shows_a_bar(150_000)  # some work comes in larger pieces
