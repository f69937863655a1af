"""How KBinsDiscretizer finds its cuts."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

from cuprep import BinSmoother, KBinsDiscretizer, config_context, histogram
from tests.engine.containers import LIBRARIES, col, frame, values_of

STRATEGIES = ["uniform", "quantile", "kmeans", "kohonen"]
METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
    weibull linear median_unbiased normal_unbiased"""
quietly = pytest.mark.filterwarnings("ignore:column .* (is constant|has too few):UserWarning")


def assert_as_scikit_learn(backend, X, **options):
    ours = KBinsDiscretizer(encode="ordinal", **options)
    theirs = preprocessing.KBinsDiscretizer(encode="ordinal", subsample=None, **options)
    bins = ours.fit_transform(backend.put(X))
    assert_array_equal(backend.get(bins), theirs.fit_transform(X))
    assert_array_equal(ours.n_bins_, theirs.n_bins_)
    assert_allclose(np.concatenate(ours.bin_edges_), np.concatenate(theirs.bin_edges_))
    expected = theirs.inverse_transform(backend.get(bins))
    assert_allclose(backend.get(ours.inverse_transform(bins)), expected)


def test_the_same_arguments_and_defaults_but_for_subsample():
    found = inspect.signature(KBinsDiscretizer).parameters
    expected = preprocessing.KBinsDiscretizer(subsample=None).get_params()
    assert {name: found[name].default for name in expected} == expected


@pytest.mark.parametrize("strategy", STRATEGIES[:3])
@pytest.mark.parametrize("n_bins", [5, [2, 3, 7, 7]])
def test_as_scikit_learn_on_real_data(backend, shared_data, strategy, n_bins):
    """With these counts no value is midway between two starts, where k-means would tie."""
    X = np.genfromtxt(shared_data / "penguins.csv", delimiter=",", skip_header=1)[:, 2:6]
    assert_as_scikit_learn(backend, X[~np.isnan(X[:, 0])], strategy=strategy, n_bins=n_bins)


@pytest.mark.parametrize("method", METHODS.split())
@pytest.mark.parametrize("n_rows", [210, 4200])
def test_as_scikit_learn_by_every_quantile_method(backend, rng, method, n_rows):
    X = rng.normal(size=(n_rows, 4))
    assert_as_scikit_learn(backend, X, n_bins=[3, 7, 10, 30], quantile_method=method)


@pytest.mark.parametrize("container", ["array", *LIBRARIES])
@pytest.mark.parametrize(("sign", "edges"), [(1, [3, 5.5, 20]), (-1, [-20, -5.5, -3])])
def test_a_tied_value_gets_a_bin_of_its_own(backend, container, sign, edges):
    X = sign * col([3] * 17 + [8, 9, 10, 20])
    model = KBinsDiscretizer(4, encode="ordinal")
    with pytest.warns(UserWarning, match="too few values for 4 bins, and gets 2"):
        model.fit(backend.put(X) if container == "array" else frame(container, X))
    assert (model.bin_edges_[0].tolist(), model.n_bins_.tolist()) == (edges, [2])
    bins = values_of(model.transform(X if container == "array" else frame(container, X)))
    assert_array_equal(bins, edges[1] <= X)


@quietly
@given(
    st.lists(st.sampled_from([0, 0, 0, 1, 2, 2, 2, 3, 7, 8, 9, 9, np.nan]), max_size=40),
    st.integers(2, 12),
    st.sampled_from(METHODS.split()),
)
def test_no_bin_is_empty_and_no_tied_value_shares_one(backend, values, n_bins, method):
    x = np.array([1.5, 2, *values])
    model = KBinsDiscretizer(n_bins, encode="ordinal", quantile_method=method)
    bins = model.fit_transform(col(x))[x == x, 0]
    assert (np.diff(model.bin_edges_[0]) > 0).all()
    assert_array_equal(np.unique(bins), np.arange(model.n_bins_[0]))
    assert 2 <= model.n_bins_[0] <= n_bins
    edges = np.nanpercentile(x, np.linspace(0, 100, n_bins + 1), method=method)
    for tied in edges[1:][np.diff(edges) == 0]:
        present = x[x == x]
        assert_array_equal(bins == bins[present == tied][0], present == tied)


def test_three_values_get_three_bins(backend):
    x = np.repeat([1.0, 2, 3], [35, 33, 32])
    model = KBinsDiscretizer(3, encode="ordinal")
    assert_array_equal(model.fit_transform(col(x)), col(x - 1))
    assert model.cut_points_[0].tolist() == [1.5, 2.5]
    assert_array_equal(BinSmoother(3).fit_transform(col(x)), col(x))
    assert histogram(x, 3, "quantile").counts.tolist() == [35, 33, 32]


@quietly
@pytest.mark.parametrize("seed", range(12))
def test_no_more_values_than_bins_get_a_bin_each(backend, seed):
    rng = np.random.default_rng(seed)
    n_values, dtype = rng.integers(2, 9), ["f4", "f8"][seed % 2]
    values = np.sort(rng.lognormal(0, 3, n_values)).astype(dtype)
    codes = rng.permutation(np.arange(n_values).repeat(rng.geometric(0.1, n_values) ** 2))
    X, n_bins = col(values[codes], dtype), int(n_values + seed % 3)
    for options in (
        {"quantile_method": rng.choice(METHODS.split())},
        {"strategy": "kmeans"},
        {"strategy": "kohonen"},
    ):
        model = KBinsDiscretizer(n_bins, encode="ordinal", random_state=0, **options)
        assert_array_equal(model.fit_transform(X), col(codes), str(options))
    assert_array_equal(BinSmoother(n_bins).fit_transform(X), X)
    assert_array_equal(histogram(X, n_bins, "quantile").counts, np.bincount(codes))


@quietly
@pytest.mark.parametrize("sign", [1, -1])
def test_float32_that_is_mostly_zero_keeps_its_bins(backend, rng, sign):
    x = sign * rng.permutation(np.append(np.zeros(170), rng.uniform(1, 9, 30))).astype("f4")
    X = backend.put(col(x, "f4"))
    bins = backend.get(KBinsDiscretizer(encode="ordinal").fit_transform(X))
    assert_array_equal(bins, col((x != 0) == (sign > 0)))
    smoothed = backend.get(BinSmoother().fit_transform(X))
    assert_allclose(smoothed, col(np.where(x == 0, 0, x.sum() / 30)), rtol=1e-5)
    assert backend.get(histogram(X, 5, "quantile").counts).tolist() == [170, 30][::sign]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_constant_column_warns_and_has_one_bin(backend, strategy):
    X, model = np.full((7, 1), 0.7), KBinsDiscretizer(encode="ordinal", strategy=strategy)
    with pytest.warns(UserWarning, match="column 0 is constant"):
        assert not model.fit_transform(X).any()
    assert model.bin_edges_[0].tolist() == [-np.inf, np.inf]
    assert_array_equal(model.inverse_transform(X * 0), X)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_absolute_width_is_too_small(backend, rng, strategy):
    model = KBinsDiscretizer(strategy=strategy, random_state=0)
    assert model.fit(rng.random((200, 1)) * 1e-12).n_bins_.tolist() == [5]


@pytest.mark.parametrize("strategy", STRATEGIES[2:])
def test_clusters_are_cut_apart(backend, rng, strategy):
    groups = rng.integers(0, 3, (600, 1))
    X = np.where(rng.random((600, 1)) < 0.1, np.nan, groups * 10 + rng.random((600, 1)))
    model = KBinsDiscretizer(3, encode="ordinal", strategy=strategy, random_state=0)
    assert_array_equal(backend.get(model.fit_transform(backend.put(X))), groups + 0 * X)


@quietly
@pytest.mark.parametrize("strategy", STRATEGIES[2:])
def test_fewer_values_than_clusters(backend, strategy):
    X, model = col([1, 1, 6]), KBinsDiscretizer(encode="ordinal", strategy=strategy, random_state=0)
    bins = model.fit_transform(X)
    assert bins[0] == bins[1] < bins[2]
    assert (np.diff(model.bin_edges_[0]) > 0).all()


@pytest.mark.parametrize("container", ["array", "polars"])
def test_a_subsample_is_the_same_on_every_back_end(backend, rng, container):
    X = rng.normal(size=(3000, 2))

    def cuts(X, **options):
        return np.concatenate(KBinsDiscretizer(random_state=0, **options).fit(X).cut_points_)

    with config_context(backend="cpu"):
        expected = cuts(X, subsample=1000)
    given_as = backend.put(X) if container == "array" else frame(container, X)
    assert_array_equal(cuts(given_as, subsample=1000), expected)
    assert 0 < np.abs(expected - cuts(X)).max() < 0.2
    assert_array_equal(cuts(X, subsample=3000), cuts(X))


@pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense"])
@pytest.mark.parametrize(("held", "asked"), [("f4", None), ("f8", np.float32), ("f4", np.float64)])
def test_encodings_are_scikit_learns(backend, rng, encode, held, asked):
    X, options = rng.normal(size=(40, 2)).astype(held), {"encode": encode, "dtype": asked}
    ours, theirs = KBinsDiscretizer(**options), preprocessing.KBinsDiscretizer(**options)
    found, expected = ours.fit_transform(X), theirs.fit_transform(X)
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    assert (found != expected).sum() == 0
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert_allclose(ours.inverse_transform(found), theirs.inverse_transform(found), atol=1e-6)


@pytest.mark.parametrize("n_bins", [1, 2.5, [2, 1], [2, 2.5], [2, 2, 2], [[2, 2]], "5"], ids=str)
def test_a_bad_number_of_bins(n_bins):
    with pytest.raises(ValueError, match="n_bins must be"):
        KBinsDiscretizer(n_bins).fit([[1, 2], [3, 4]])
