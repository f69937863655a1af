"""Each kind of fault that a table of numbers can provoke, for every name that it could reach.

The right result is the one for small, plain float64 numbers on the CPU, carried over by a law.
Faults in the shape of the data, rather than in its type, take the frame libraries in turn.
"""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.containers import LIBRARIES, frame
from tests.engine.laws import (
    LAWS,
    SUBJECTS,
    Change,
    as_cells,
    assert_close,
    each_subject,
    result_of,
)

FLOAT32 = 2.0**-22


def whole_table(entry, rng, step=1):
    X, y = entry.data(rng, 40)
    return (X if entry.nominal else (X / step).round()), y


def on_cpu(entry, X, y):
    with cuprep.config_context(backend="cpu"):
        return result_of(entry, X, y)


def results(entry, backend, X, y, libraries=LIBRARIES):
    """By container. Frames reach the kernels as arrays do, so the emulator is spared them."""
    yield "array", result_of(entry, backend.put(X), y)
    for library in () if backend.emulated else libraries:
        table = frame(library, {f"x{j}": x.copy() for j, x in enumerate(X.T)})
        yield library, result_of(entry, table, y)


def assert_gives(entry, backend, X, y, expected, libraries=LIBRARIES, **limits):
    for container, result in results(entry, backend, X, y, libraries):
        assert_close(result, expected, (container, X.dtype), **limits)


def right_result(entry, X, y, kind, change):
    law = getattr(LAWS[entry.name], kind)
    return law(on_cpu(entry, X, y), change) if callable(law) else on_cpu(entry, change.of(X), y)


@each_subject()
@pytest.mark.parametrize(("shift", "dtype"), [(12e6, "f4"), (1.7e9, "f8")])
def test_close_values_far_from_zero(backend, rng, entry, shift, dtype):
    (X, y), change = whole_table(entry, rng), Change(shift=shift)
    expected = right_result(entry, X, y, "shift", change)
    limits = {"rounding": np.finfo(dtype).eps, "share": 1e-5}
    assert_gives(entry, backend, change.of(X).astype(dtype), y, expected, **limits)


@each_subject(lambda entry: callable(LAWS[entry.name].shift))
def test_integers_past_float64_and_at_the_ends_of_their_type(backend, rng, entry):
    X, y = whole_table(entry, rng)
    X = (X - X.min()) * (255 // np.ptp(X))  # differences overflow a signed byte
    plain, is_cells = on_cpu(entry, X, y), LAWS[entry.name].shift is as_cells
    types = [(-128, "i1"), (0, "u1"), (17 * 10**17, "i8"), (2**64 - 256, "u8")]
    for (low, dtype), library in zip(types, cycle(LIBRARIES)):
        whole = (X.astype(int).astype(object) + low).astype(dtype)
        for container, result in results(entry, backend, whole, y, [library]):
            if not is_cells:
                assert_close(result, plain, (container, dtype))
            elif entry.computes and any(isinstance(x, float) for x in result[0].tolist()):
                result = result.astype(float)
                assert_close(result, plain + float(low), (container, dtype), rounding=2**-51)
            else:  # new cells may be rounded to the nearest whole number
                error = (result.astype(object) - low).astype(float) - plain
                assert np.abs(error).max() <= 0.5 + 1e-9, (container, dtype)


@each_subject()
def test_values_near_the_limits_of_their_type(backend, rng, entry):
    """Where squares would overflow or vanish, the caller may be asked to rescale instead."""
    X, y = whole_table(entry, rng)
    for power, dtype in [(-500, "f8"), (500, "f8"), (-124, "f4"), (120, "f4")]:
        change = Change(scale=2.0**power)
        try:
            expected = right_result(entry, X, y, "scale", change)
            found = result_of(entry, backend.put(change.of(X).astype(dtype)), y)
        except ValueError as error:
            refusal = f"{dtype}: {error}"
        else:
            assert_close(found, expected, (power, dtype), rounding=FLOAT32, share=1e-5)
            continue
        assert refusal.startswith("f8")
        assert "rescale" in refusal


@each_subject()
def test_every_zero_is_one_value_and_so_is_every_gap(backend, rng, entry):
    X, y = whole_table(entry, rng, step=4)
    X -= X[0]
    if entry.skips_missing:
        X[1:9, 1] = np.nan
    expected, odd = on_cpu(entry, X, y), X.copy()
    odd[::2][X[::2] == 0] = -0.0
    if entry.skips_missing:
        odd.view("u8")[1:4, 1] |= np.array([2**63, 5, 2**63 + 2**40], "u8")
    assert_gives(entry, backend, odd, y, expected)
    if entry.skips_missing:
        cells = odd.astype(object)
        cells[4:7, 1] = None, pd.NA, np.float32("nan")
        result = result_of(entry, cells, y)
        assert_close(np.where(pd.isna(result), np.nan, result), expected, "objects")


TIES_GO_BY_POSITION = {"KNNImputer"}


@each_subject(lambda entry: callable(LAWS[entry.name].rows))
def test_ties_and_copies_in_any_order(backend, rng, entry):
    X, y = whole_table(entry, rng, step=6)
    X[30:] = X[3]
    if entry.skips_missing and entry.name not in TIES_GO_BY_POSITION:
        X[[1, 2, 5], [1, 2, 3]] = np.nan
    change = Change(rows=rng.permutation(len(X)))
    expected = right_result(entry, X, y, "rows", change)
    assert_gives(entry, backend, change.of(X), y[change.rows], expected, ["polars"])


# Those whose result for the other columns depends on one more, by their definition.
COUNT_COLUMNS = {
    "KNNImputer": "a distance is scaled by the share of columns that both rows have",
    "GaussianOverSampler": "draws go by cell",
    "ForestSelector": "draws go by column",
    "report": "it has a card for each column",
    "Normalizer": "each column counts towards the norm",
}
MIND_GAPS = {"drop_missing": "every row then has a gap"}
MIND_LAST_BITS = dict.fromkeys(
    ("duplicated", "drop_duplicates", "near_duplicates", "duplicate_groups"),
    "only exact copies count as copies",
) | {"SMOTEENN": "the last bit decides which of some copies are a row's neighbours"}
LEARN_FROM_OTHERS = {
    "ModelImputer": "a ridge is shared among its predictors",
    "FuzzyClustering": "distances count it",
    "OutlierRemover": "distances count it",
    "near_duplicates": "it is further evidence",
    "duplicate_groups": "it is further evidence",
    "SubsetSelector": "it may be chosen",
    "RegressionReducer": "it may be chosen",
}


def assert_only_adds(entry, backend, X, y, column, exempt, library):
    """Exempt names must still give numbers."""
    before = on_cpu(entry, X, y)
    for container, result in results(entry, backend, np.c_[X, column], y, [library]):
        assert not np.isinf(result.astype(float)).any()
        if entry.name not in exempt | COUNT_COLUMNS:
            assert_close(result[tuple(map(slice, before.shape))], before, container)


@each_subject()
@pytest.mark.parametrize("kind", ["exactly", "but for rounding"])
def test_a_constant_column_changes_nothing(backend, rng, entry, kind):
    X, y = whole_table(entry, rng, step=6)
    if entry.skips_missing:
        X[[1, 2, 5], [1, 2, 3]] = np.nan
    X[34:] = X[3]
    is_exact = kind == "exactly"
    column = np.where(is_exact | (rng.random(len(X)) < 0.5), 0.7, 0.1 * 7)
    assert_only_adds(entry, backend, X, y, column, {} if is_exact else MIND_LAST_BITS, "pandas")


@each_subject(lambda entry: entry.skips_missing)
def test_an_empty_column_changes_nothing(backend, rng, entry):
    X, y = whole_table(entry, rng)
    X[[1, 2, 5], [1, 2, 3]] = np.nan
    assert_only_adds(entry, backend, X, y, np.full(len(X), np.nan), MIND_GAPS, "pyarrow")


@each_subject()
def test_repeated_and_collinear_columns(backend, rng, entry):
    X, y = whole_table(entry, rng)
    exempt = LEARN_FROM_OTHERS | ({} if callable(LAWS[entry.name].stretch) else {entry.name: ""})
    more = np.c_[X[:, 1], 2 * X[:, 2] - X[:, 3]]
    assert_only_adds(entry, backend, X, y, more, exempt, "polars")


UNDEFINED_FOR_CONSTANTS = {"correlation", "describe", "SelectKBest"}


@each_subject()
def test_two_distinct_rows(backend, rng, entry):
    X, y = entry.data(rng, 40)
    X = np.array([[0.7, 1, 5, 2], [0.7, 3, 4, 2]])[np.arange(40) % 3 // 2]
    expected = on_cpu(entry, X, y)
    assert entry.name in UNDEFINED_FOR_CONSTANTS or np.isfinite(expected.astype(float)).all()
    if LAWS[entry.name].shift is as_cells and entry.name not in (
        "GaussianOverSampler",
        "VarianceThreshold",
    ):
        assert_close(expected.clip(X.min(axis=0), X.max(axis=0)), expected, "range")
    for container, result in results(entry, backend, X, y, ["pyarrow"]):
        assert_allclose(result * 1.0, expected * 1.0, atol=1e-7, err_msg=container)


# The power of the number of copies of each row by which a result grows.
COUNTING = {
    **dict.fromkeys(("chi2_matrix", "chi2_test", "contingency_table", "histogram"), 1),
    **dict.fromkeys(("correlation", "entropy", "g_mean", "f_measure", "class_balance"), 0),
    **dict.fromkeys(("StandardScaler", "MeanAbsDevScaler", "GroupImputer", "SimpleImputer"), 0),
    **dict.fromkeys(("TreeDiscretizer", "NaiveDiscretizer", "SemiNaiveDiscretizer"), 0),
    **dict.fromkeys(("RegressionSmoother", "SubsetSelector", "OrdinalEncoder"), 0),
}


@each_subject(lambda entry: entry.name in COUNTING)
def test_counts_whose_products_pass_32_bits(rng, entry):
    X, y = entry.data(rng, 48)
    expected = on_cpu(entry, X, y) * 4000 ** COUNTING[entry.name]
    result = on_cpu(entry, np.tile(X, (4000, 1)), np.tile(y, 4000).astype("i1"))
    assert_close(result[: len(expected)], expected, "copies")


def test_the_tables_hold_only_public_names():
    named = COUNT_COLUMNS | MIND_GAPS | MIND_LAST_BITS | LEARN_FROM_OTHERS | COUNTING
    assert {*named, *TIES_GO_BY_POSITION, *UNDEFINED_FOR_CONSTANTS} <= {e.name for e in SUBJECTS}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_typed_timestamps_close_together(rng, library, unit):
    ticks = rng.integers(200, size=40)
    times = np.datetime64("2023-11-14T22:13:20", unit) + ticks.astype(f"m8[{unit}]")
    result = cuprep.AutoPreprocessor().fit_transform(frame(library, {"when": times}))
    assert_allclose(result["when_time"], (ticks - ticks.mean()) / ticks.std(), atol=1e-9)
