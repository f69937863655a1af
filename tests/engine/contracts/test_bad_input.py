"""Bad input gets an error that names the column or the cause."""

import datetime

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

import cuprep
from tests.engine.containers import LIBRARIES, NAMES, frame, values_of
from tests.engine.public_names import each_name

finite_names = each_name(lambda entry: not entry.takes_infinity)
numeric_names = each_name(lambda entry: not entry.takes_text)
fitted_names = each_name(lambda entry: entry.use)
ordered_names = each_name(lambda entry: entry.use and not entry.by_name)
each_library = pytest.mark.parametrize("library", LIBRARIES)
A_SIZE = r"\d [GT]B"


def refused(*phrases):
    """Expect a ValueError whose message holds all the phrases, in any order."""
    return pytest.raises(ValueError, match="(?s)" + "".join(f"(?=.*{p})" for p in phrases))


def with_weight(library, X, cells):
    return frame(library, dict(zip(NAMES, X.T.copy(), strict=True)) | {"weight": cells})


@finite_names
@pytest.mark.parametrize(("value", "dtype", "row"), [(np.inf, "f8", 0), (-np.inf, "f4", -1)])
def test_infinity_in_an_array(backend, rng, entry, value, dtype, row):
    X, y = entry.data(rng, dtype=dtype)
    X[row, 2] = value
    with refused("infinite", "column 2"):
        entry.run(backend.put(X), backend.put(y))


@finite_names
@each_library
def test_infinity_in_a_frame(backend, rng, entry, library):
    X, y = entry.data(rng)
    X[[5, 9], 2] = np.inf, -np.inf  # their sum is NaN, which must not pass for a gap
    with refused("infinite", "column 'weight'"):
        entry.run(frame(library, X), y)


@finite_names
def test_infinity_in_a_late_chunk(backend, rng, entry):
    X, y = entry.data(rng, 4000)
    X[-3, 1] = np.inf
    with cuprep.config_context(memory_limit=50_000), refused("infinite", "column 1"):
        entry.run(X, y)


@each_name(lambda entry: entry.skips_missing and not entry.takes_infinity)
def test_infinity_among_missing_cells(backend, rng, entry):
    X, y = entry.data(rng)
    X[0], X[7, 3] = np.nan, np.inf
    with refused("infinite", "column 3"):
        entry.run(X, y)


@each_name(lambda entry: entry.use and not (entry.takes_infinity or entry.selects))
def test_infinity_after_fit(backend, rng, entry):
    X, _ = entry.data(rng)
    fitted = entry.fit(X)
    X[3, 1] = np.inf
    with refused("infinite", "column 1"):
        entry.use(fitted, backend.put(X))


@each_name(lambda entry: not entry.skips_missing)
def test_a_missing_cell_in_an_array(backend, rng, entry):
    X, y = entry.data(rng)
    X[1, 2] = np.nan  # in the majority class, which SMOTE has no other reason to read
    with refused("imputer", "column 2"):
        entry.run(backend.put(X), backend.put(y))


@each_name(lambda entry: entry.use and not (entry.skips_missing or entry.selects))
def test_a_missing_cell_after_fit(backend, rng, entry):
    X, _ = entry.data(rng)
    fitted = entry.fit(X)
    X[-1, 0] = np.nan
    with refused("imputer", "column 0"):
        entry.use(fitted, backend.put(X))


@each_name()
@pytest.mark.parametrize(
    ("library", "dtype"),
    [
        *[(library, None) for library in LIBRARIES],
        *[("pandas", dtype) for dtype in ("Int64", "Float64", "object", "int64[pyarrow]")],
    ],
)
def test_every_kind_of_null_is_missing(rng, entry, library, dtype):
    X, y = entry.data(rng)
    X = X.round()
    cells = [None, *X[1:, 2].astype(int).tolist()]
    table = with_weight(library, X, pd.Series(cells, dtype=dtype) if dtype else cells)
    X[0, 2] = np.nan
    if entry.skips_missing:
        result = entry.run(table, y)
        if isinstance(result, pd.DataFrame):
            result = result.astype("Float64").to_numpy(float, na_value=np.nan)
        assert_allclose(values_of(result), entry.run(X, y), atol=1e-9)
    else:
        with refused("imputer", "column 'weight'"):
            entry.run(table, y)


@numeric_names
@each_library
@pytest.mark.parametrize("text", ["heavy", "1.5"])
def test_a_text_column(rng, entry, library, text):
    X, y = entry.data(rng)
    with refused("text", "column 'weight'"):
        entry.run(with_weight(library, X, [text] * len(X)), y)


@numeric_names
@pytest.mark.parametrize("text", ["?", "1.5"])
def test_one_text_cell_among_numbers(rng, entry, text):
    X, y = entry.data(rng)
    X = X.astype(object)
    X[40, 2] = text
    with refused("text", "column 2"):
        entry.run(X, y)
    with refused("text", "column 2"):
        entry.run(X.tolist(), y)
    with refused("text", "column 'weight'"):
        entry.run(pd.DataFrame(X, columns=NAMES), y)


@numeric_names
@each_library
def test_a_date_column(rng, entry, library):
    X, y = entry.data(rng)
    with refused("column 'weight'"):
        entry.run(with_weight(library, X, [datetime.datetime(2020, 3, 4)] * len(X)), y)


@each_name()
def test_complex_numbers(rng, entry):
    X, y = entry.data(rng)
    with refused("[Cc]omplex"):
        entry.run(X + 1j, y)


@each_name()
@pytest.mark.parametrize("sparse", [scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_sparse_input_is_refused_unless_the_tag_allows_it(rng, entry, sparse):
    X, y = entry.data(rng)
    if entry.make and get_tags(entry.make()).input_tags.sparse:
        result = entry.run(sparse(X), y)
        result = result.toarray() if scipy.sparse.issparse(result) else result
        assert_allclose(result, entry.run(X, y), atol=1e-9)
    else:
        is_centred = entry.joins_steps or entry.name in ("StandardScaler", "RobustScaler")
        with pytest.raises(ValueError if is_centred else TypeError, match="sparse"):
            entry.run(sparse(X), y)


@each_name()
@pytest.mark.parametrize("shape", [(0, 4), (8, 0)])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_an_empty_table(backend, entry, shape, container):
    with refused("(empty|(0|no) (sample|feature|row|column))"):
        entry.run(container(np.zeros(shape)), np.arange(shape[0]) % 2)


@each_name(lambda entry: entry.min_rows == 2)
def test_one_row_is_too_few(backend, rng, entry):
    X, y = entry.data(rng, 1)
    with refused("(row|sample|class)"):
        entry.run(X, y)


@each_name()
def test_three_dimensions(entry):
    with refused("(dim|2-?D)"):
        entry.run(np.ones((8, 3, 2)), np.arange(8) % 2)


@each_name(lambda entry: entry.use and get_tags(entry.make()).requires_fit)
def test_use_before_fit(rng, entry):
    with pytest.raises(NotFittedError):
        entry.use(entry.make(), entry.data(rng)[0])


@fitted_names
def test_another_number_of_columns(backend, rng, entry):
    X, _ = entry.data(rng)
    with refused("X has 3 features, but"):
        entry.use(entry.fit(X), backend.put(X[:, :3].copy()))


@ordered_names
@each_library
@pytest.mark.parametrize(
    ("names", "phrase"),
    [
        (NAMES[::-1], "same order"),
        (["age", "height", "mass", "income"], "mass"),
        (NAMES[:3], "income"),
        ([*NAMES, "extra"], "extra"),
    ],
    ids=["reordered", "renamed", "dropped", "added"],
)
def test_changed_columns(rng, entry, library, names, phrase):
    X, _ = entry.data(rng)
    fitted = entry.fit(frame(library, X))
    with refused("feature names should match", phrase):
        entry.use(fitted, frame(library, dict.fromkeys(names, X[:, 0].copy())))


@ordered_names
def test_changed_integer_labels(rng, entry):
    table = pd.DataFrame(entry.data(rng)[0], columns=[10, 20, 30, 40])
    fitted = entry.fit(table)
    with refused("order"):
        entry.use(fitted, table[[20, 10, 30, 40]])
    with refused("50"):
        entry.use(fitted, table.rename(columns={40: 50}))


@fitted_names
def test_names_on_one_side_only_warn(rng, entry):
    X, _ = entry.data(rng)
    table = frame("pandas", X)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        entry.use(entry.fit(table), X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        entry.use(entry.fit(X), table)


@each_name(lambda entry: entry.name in {"covariance", "correlation", "chi2_matrix"})
def test_a_matrix_of_200_000_columns_is_refused_with_its_size(backend, entry):
    with pytest.raises(MemoryError, match="320 GB" if entry.name == "covariance" else A_SIZE):
        entry.run(np.ones((3, 200_000)), None)


@pytest.mark.parametrize("name", ["contingency_table", "chi2_test"])
def test_a_table_of_two_identifiers_is_refused_with_its_size(backend, name):
    identifiers = np.arange(200_000)
    with pytest.raises(MemoryError, match=A_SIZE):
        getattr(cuprep, name)(identifiers, identifiers[::-1])
