"""`QuantileTransformer`, `PowerTransformer` and `Normalizer`, on every back end."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import preprocessing
from sklearn.base import clone

import cuprep
from cuprep import Normalizer, PowerTransformer, QuantileTransformer
from cuprep_kernels.runtime.sparse import sparse_library
from tests.engine.containers import frame

nan = np.nan


def skewed(rng, n_rows=300):
    """Columns of either sign and of both, with ties, and with missing cells."""
    X = rng.lognormal(size=(n_rows, 4)) * [1, -1, 1, 3] - [0, 0, 1, 0]
    X[:, 3] = X[:, 3].round()
    X[1::7, 1:] = nan
    return X


def col(*values):
    return np.array(values, np.float64)[:, None]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_quantile_shares_and_their_inverse(backend, rng, distribution, order):
    X, options = skewed(rng), {"n_quantiles": 40, "output_distribution": distribution}
    new = np.asarray(np.r_[X, 3 * skewed(rng, 40) - 1], order=order)
    ours, theirs = (x.QuantileTransformer(**options).fit(X) for x in (cuprep, preprocessing))
    assert_allclose(result := ours.transform(new), theirs.transform(new), atol=1e-9)
    assert_allclose(ours.inverse_transform(result), theirs.inverse_transform(result), atol=1e-9)


def test_quantile_scores_far_into_the_tails(backend):
    shares = np.r_[np.logspace(-6.99, -0.31, 200), 0.5]
    step = QuantileTransformer(n_quantiles=2, output_distribution="normal").fit(col(0, 1))
    for side in (shares, 1 - shares):
        assert_allclose(step.transform(col(*side))[:, 0], stats.norm.ppf(side), 0, 1e-12)
    ends = step.transform(col(-1, 2).astype(np.float32))
    assert_array_equal(step.inverse_transform(ends), col(0, 1))


@pytest.mark.parametrize("X", [2**60 + np.arange(5)[:, None], col(0, 1, 2, 3, 4) * 1e-300])
def test_quantile_scores_whatever_the_offset_or_unit(backend, X):
    step = QuantileTransformer(n_quantiles=5, output_distribution="normal").fit(X)
    assert_allclose(step.transform(X[1:4])[:, 0], stats.norm.ppf([0.25, 0.5, 0.75]), atol=1e-12)


def test_quantile_subsample_that_misses_a_column(backend, rng):
    X = np.c_[rng.random(3000), np.full(3000, nan)]
    X[[5, 9], 1] = 1, 3
    step = QuantileTransformer(n_quantiles=3, subsample=50, random_state=0).fit(X)
    assert_array_equal(step.quantiles_[:, 1], [1, 2, 3])
    assert X[:, 0].min() < step.quantiles_[0, 0] < 0.1


def test_quantile_weights(backend, rng):
    X, weights, step = skewed(rng, 60), rng.integers(0, 4, 60), QuantileTransformer(n_quantiles=11)
    expected = clone(step).fit(X.repeat(weights, axis=0)).quantiles_
    assert_allclose(step.fit(X, sample_weight=weights).quantiles_, expected)
    theirs = preprocessing.QuantileTransformer(n_quantiles=11).fit(X, None, parts := rng.random(60))
    assert_allclose(step.fit(X, sample_weight=parts).quantiles_, theirs.quantiles_)
    rows = np.arange(900.0)[:, None]
    step.set_params(subsample=400, random_state=0).fit(rows, sample_weight=rows[:, 0] < 100)
    assert_allclose(step.quantiles_[::5, 0], [0, 50, 99], atol=9)


@pytest.mark.parametrize(
    "step",
    [QuantileTransformer(n_quantiles=9), *(Normalizer(norm) for norm in ("l1", "l2", "max"))],
    ids=repr,
)
def test_sparse_quantiles_and_norms_are_the_dense_ones(backend, rng, step):
    X = rng.integers(1, 9, (40, 5)) * (rng.random((40, 5)) < [0, 0.1, 0.3, 0.5, 0.8]) / 3
    stored = sparse_library(backend.name).csr_matrix(scipy.sparse.csr_matrix(X))
    weights = {"sample_weight": np.arange(40) % 3} if hasattr(step, "subsample") else {}
    result = clone(step).fit_transform(stored, **weights)
    assert type(result) is type(stored)
    result = result.get() if hasattr(result, "get") else result
    assert_allclose(result.toarray(), clone(step).fit_transform(X, **weights))


@pytest.mark.parametrize("step", [QuantileTransformer(n_quantiles=9), Normalizer()], ids=repr)
def test_sparse_memory_follows_the_stored_cells(rng, step):
    X = scipy.sparse.random_array((100_000, 300), density=1e-4, format="csr", rng=rng)
    tracemalloc.start()
    clone(step).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # a thirtieth of the table, were it dense


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
def test_power_is_the_most_likely_one(backend, rng, method, order):
    X, new = (skewed(rng, n) * k for n, k in [(300, 1), (30, [-1, -1, 1, 1])])
    X, new = (np.asarray(abs(x) + 0.1 if method == "box-cox" else x, order=order) for x in (X, new))
    ours, theirs = PowerTransformer(method), preprocessing.PowerTransformer(method).fit(X)
    result = ours.fit_transform(X)
    assert_allclose(ours.lambdas_, theirs.lambdas_, atol=1e-6)
    assert_allclose([np.nanmean(result, 0), np.nanstd(result, 0) - 1], 0, atol=1e-11)
    assert_allclose(ours.transform(new), theirs.transform(new), 1e-5, 1e-5)
    assert_allclose(ours.inverse_transform(ours.transform(new)), new, 1e-9, 1e-12)


@pytest.mark.parametrize("power", [0, 2, 1e-9, -3.5, 1])
def test_power_follows_edited_lambdas_to_full_precision(backend, power):
    sizes = np.logspace(-40, 40, 161)
    for method, x, reference in [
        ("box-cox", sizes, stats.boxcox),
        ("yeo-johnson", np.r_[sizes, 0, -sizes], stats.yeojohnson),
    ]:
        step = PowerTransformer(method, standardize=False).fit(col(1, 2))
        step.lambdas_ = [power]
        assert_allclose(step.transform(x[:, None])[:, 0], reference(x, power), 2e-13)


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 9, 5000]), st.booleans())
def test_power_standardizes_any_column(cpu_kernels, seed, n_rows, is_box_cox):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(n_rows, 4)) ** rng.uniform(-6, 6, 4)
    X[:, 0] = 1 + (np.arange(n_rows) == n_rows - 1)  # a value that a sample misses
    X[:, 1] = X[:, 1] / X[:, 1].max() + 10.0 ** rng.integers(0, 9)
    X[0, 2] = 10.0 ** rng.integers(-100, 100)
    X *= 10.0 ** rng.integers(-30, 30, 4) * (1 if is_box_cox else rng.choice([-1, 1], 4))
    X[:, 3] -= 0 if is_box_cox else np.median(X[:, 3])
    result = PowerTransformer("box-cox" if is_box_cox else "yeo-johnson").fit_transform(X)
    assert_allclose([result.mean(axis=0), result.std(axis=0) - 1], 0, atol=1e-6)
    assert (np.diff(np.take_along_axis(result, X.argsort(axis=0), 0), axis=0) > -1e-12).all()


@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
def test_power_keeps_differences_far_from_zero(backend, method):
    steps = np.array([0, 1, 2, 3, 5, 9])[:, None]
    for X in (2**60 + steps, 1e12 + steps, 2000.0 + steps):
        result = PowerTransformer(method).fit(X).transform(X)
        assert (np.diff(result[:, 0]) > 0.1).all()
        assert_allclose([result.mean(), result.std()], [0, 1], atol=1e-6)


def test_power_takes_few_passes_for_all_columns(rng):
    X = np.tile(skewed(rng, 20_000), 2)
    with cuprep.config_context(backend="numpy"), pytest.MonkeyPatch.context() as patch:
        sums, lengths = cuprep.algorithms.power_search.likelihood_sums, []
        patch.setattr(
            "cuprep.algorithms.power_search.likelihood_sums",
            lambda X, branches: lengths.append(X.n_rows) or sums(X, branches),
        )
        found = PowerTransformer().fit(X).lambdas_
    assert lengths.count(len(X)) <= 3
    assert_allclose(found[2], stats.yeojohnson_normmax(X[:, 2], nan_policy="omit"), atol=1e-6)


@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
def test_power_of_constant_and_empty_columns(backend, method):
    step = PowerTransformer(method).fit([[4, nan], [4, nan]])
    assert_array_equal(step.lambdas_, [1, 1])
    assert_allclose(step.transform([[4, nan], [6, 3]]), [[0, nan], [2, 3 - (method == "box-cox")]])


def test_power_names_the_column_that_it_refuses(backend):
    step = PowerTransformer("box-cox", standardize=False, columns=[1, 2])
    with pytest.raises(ValueError, match="column 2 has values of 0 or less"):
        step.fit([[-1, 1, 2], [0, 2, 0]])
    step.fit([[-1, 1, 2], [0, 2, 3]]).lambdas_ = np.array([-1.0, 9.0])
    with pytest.raises(ValueError, match="column 1 has values of 0 or less"):
        step.transform([[1, -1, 1]])
    with pytest.raises(ValueError, match="column 2 has values whose power overflows float32"):
        step.transform(np.float32([[1, 1, 1e9]]))
    with pytest.warns(UserWarning, match="column 1 lie beyond the power's range"):
        assert_allclose(step.inverse_transform([[7, 2, 0]]), [[7, nan, 1]])


def test_edited_quantiles_and_lambdas_are_followed_or_refused():
    step = QuantileTransformer(n_quantiles=3).fit(col(1, 2, 3))
    step.quantiles_[2], step.references_ = 6, [0, 0.2, 1]
    assert_allclose(step.transform(col(4)), 0.6)
    step.quantiles_[0] = 9
    with pytest.raises(ValueError, match="quantiles_ must be finite and ascend"):
        step.transform(col(4))
    power = PowerTransformer().fit(col(1, 2, 9))
    power.lambdas_[0] = 1
    with pytest.raises(ValueError, match="lambdas_ or an argument has changed"):
        power.transform(col(4))


@pytest.mark.parametrize(("width", "order"), [(3, "C"), (37, "C"), (5, "F")])
@pytest.mark.parametrize(("norm", "p"), [("l1", 1), ("l2", 2), ("max", np.inf)])
def test_normalizer_at_any_size(backend, rng, norm, p, width, order):
    X = rng.normal(size=(300, width))
    sizes = np.resize([1, 0, 1e307, 1e-200, 1e160, 1e-305], (300, 1))
    expected = X / np.linalg.norm(X, p, axis=1, keepdims=True) * (sizes > 0)
    assert_allclose(Normalizer(norm).transform(np.asarray(X * sizes, order=order)), expected)
    X[299, 1] = nan
    for table in (np.asarray(X, order=order), scipy.sparse.csr_array(X)):
        with pytest.raises(ValueError, match="column 1 has missing values"):
            Normalizer(norm).transform(table)


@pytest.mark.parametrize(
    "step",
    [
        QuantileTransformer(n_quantiles=20, subsample=99, random_state=0),
        PowerTransformer(),
        Normalizer(),
        cuprep.Winsorizer(),
    ],
    ids=repr,
)
def test_curves_fused_after_an_imputer_and_streamed(rng, tmp_path, step):
    X = frame("pandas", skewed(rng, 4200))
    X.to_parquet(path := tmp_path / "rows.parquet")
    job = cuprep.make_pipeline(cuprep.SimpleImputer(), clone(step))
    expected = clone(step).fit_transform(cuprep.SimpleImputer().fit_transform(X))
    assert_allclose(job.fit_transform(X), expected, atol=1e-9)
    with cuprep.config_context(memory_limit=2**18):
        assert_allclose(job.fit(path).transform(X), expected, atol=1e-9)
