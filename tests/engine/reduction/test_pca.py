import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition

from cuprep import PCA, config_context
from tests.engine.containers import LIBRARIES, NAMES, frame, names_of, values_of
from tests.reference import hard_tables, moments

each_solver = pytest.mark.parametrize(
    "solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"]
)
ARRAYS = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
]
NUMBERS = ["n_components_", "n_samples_", "n_features_in_", "noise_variance_"]


def three_factors(rng, n_rows, n_columns):
    signal = (rng.normal(size=(n_rows, 3)) * [9, 5, 3]) @ rng.normal(size=(3, n_columns))
    return signal + rng.normal(20, 0.5, size=(n_rows, n_columns))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("shape", "n_components"),
    [
        *[((200, 7), n) for n in (None, 1, 4, 0.5, 0.99, "mle")],
        ((150, 37), 5),
        ((12, 40), 4),
        ((12, 40), 0.9),
        ((30, 1), None),
    ],
)
def test_agrees_with_scikit_learn(backend, rng, shape, n_components, whiten):
    X, queries = np.split(three_factors(rng, shape[0] + 9, shape[1]), [shape[0]])
    ours = PCA(n_components, whiten=whiten)
    theirs = decomposition.PCA(n_components, whiten=whiten, svd_solver="full")
    scores = ours.fit_transform(backend.put(X))
    expected = theirs.fit_transform(X)

    def check(found, expected, name):
        assert_allclose(backend.get(found), expected, rtol=1e-7, atol=1e-8, err_msg=name)

    check(scores, expected, "fit_transform")
    check(ours.inverse_transform(scores), theirs.inverse_transform(expected), "inverse_transform")
    for name in ARRAYS + NUMBERS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-7, 1e-8, err_msg=name)
    check(ours.transform(backend.put(queries)), theirs.transform(queries), "transform")
    # Whitening changes no model of the data, but scikit-learn's applies each variance twice.
    theirs.whiten = False
    check(ours.score_samples(backend.put(queries)), theirs.score_samples(queries), "score_samples")
    for name in ("get_covariance", "get_precision"):
        check(getattr(ours, name)(), getattr(theirs, name)(), name)
    assert ours.score(backend.put(queries)) == pytest.approx(theirs.score(queries))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fitted_attributes_are_numpy_of_the_input_type(backend, rng, dtype):
    pca = PCA(2).fit(backend.put(three_factors(rng, 50, 4).astype(dtype)))
    for name in ARRAYS:
        assert type(getattr(pca, name)) is np.ndarray
        assert getattr(pca, name).dtype == dtype


@pytest.mark.parametrize("table", hard_tables.FOR_MOMENTS)
@pytest.mark.parametrize("n_components", [None, 1])
def test_hard_tables(backend, rng, table, n_components):
    X = table(rng, 2001 if backend.emulated else 50_001)
    variances, axes, scores = moments.principal_components(X)
    kept = slice(n_components)
    pca = PCA(n_components).fit(backend.put(X))
    assert_allclose(pca.explained_variance_, variances[kept], rtol=1e-5)
    assert_allclose(pca.explained_variance_ratio_, variances[kept] / variances.sum(), rtol=1e-5)
    assert_allclose(pca.singular_values_, np.sqrt(variances[kept] * (len(X) - 1)), rtol=1e-5)
    assert_allclose(pca.components_, axes[kept], atol=1e-4)
    found = backend.get(pca.transform(backend.put(X)))
    assert_allclose(found, scores[:, kept], rtol=1e-5, atol=1e-5 * np.abs(scores).max())


@pytest.mark.parametrize("table", [hard_tables.collinear_float32, hard_tables.shifted_float32])
def test_hard_tables_in_many_chunks(backend, rng, table):
    X = table(rng, 10_001)
    with config_context(memory_limit=50_000):
        found = PCA().fit(X).explained_variance_
    assert_allclose(found, moments.principal_components(X)[0], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_columns_with_scales_a_million_apart(backend, rng, dtype):
    mixed = rng.normal(size=(400, 30)) @ (np.eye(30) + 0.2 * rng.normal(size=(30, 30)))
    X = (mixed * rng.permutation(np.logspace(-3, 3, 30))).astype(dtype)
    found = PCA().fit(backend.put(X)).explained_variance_
    assert_allclose(found, moments.principal_components(X)[0], rtol=1e-5)


@each_solver
@pytest.mark.parametrize(("offset", "dtype"), [(100_000, "f4"), (1.7e9, "f8")])
def test_far_from_the_origin(backend, solver, offset, dtype):
    X = (np.tile([[-6, -8], [6, 8], [4, -3], [-4, 3]], (10, 1)) + offset).astype(dtype)
    pca = PCA(svd_solver=solver).fit(backend.put(X))
    assert_allclose(pca.explained_variance_, [2000 / 39, 500 / 39], rtol=1e-5)
    assert_allclose(pca.components_[0], [0.6, 0.8], rtol=1e-5)


@each_solver
def test_signs_do_not_depend_on_solver_call_or_row_order(backend, solver):
    X = np.array([[3, -4], [-3, 4], [6, -8], [-6, 8.0]])
    direct, reverse = PCA(1, svd_solver=solver), PCA(1, svd_solver=solver).fit(X[::-1])
    assert_allclose(direct.fit_transform(X)[:, 0], [-5, 5, -10, 10])
    assert_allclose(reverse.transform(X)[:, 0], [-5, 5, -10, 10])
    assert_allclose([direct.components_, reverse.components_], [[[-0.6, 0.8]]] * 2)


def test_solver_settings_all_give_the_exact_answer(rng):
    X = rng.normal(size=(60, 20))
    rough = PCA(
        3,
        copy=False,
        svd_solver="randomized",
        tol=0.5,
        iterated_power=0,
        n_oversamples=1,
        power_iteration_normalizer="LU",
        random_state=3,
    )
    variances = moments.principal_components(X)[0]
    assert_allclose(rough.fit(X).explained_variance_, variances[:3])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wide_data_needs_no_covariance_matrix(backend, rng, dtype):
    X = (three_factors(rng, 6, 2000 if backend.emulated else 200_000) + 10_000).astype(dtype)
    centred = X - X.mean(axis=0, dtype=np.float64)
    variances = np.linalg.svd(centred, compute_uv=False)[:5] ** 2 / 5
    pca = PCA(5)
    scores = backend.get(pca.fit_transform(backend.put(X)))
    assert_allclose(pca.explained_variance_, variances, rtol=1e-5)
    assert_allclose(scores.var(axis=0, ddof=1), variances, rtol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda X: np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2]]),
        lambda X: np.column_stack([X, np.full(len(X), 0.7)]),
        lambda X: X.T,
        lambda X: X[:2],
    ],
    ids=["dependent", "constant", "wide", "two-rows"],
)
def test_deficient_rank_gives_orthonormal_axes_and_no_negative_variance(backend, rng, make):
    X = make(rng.normal(size=(30, 4)))
    pca = PCA().fit(X)
    assert (pca.explained_variance_ >= 0).all()
    assert_allclose(pca.explained_variance_, moments.principal_components(X)[0], atol=1e-10)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(min(X.shape)), atol=1e-9)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-9)
    assert np.isfinite(PCA(whiten=True).fit_transform(X)).all()


@pytest.mark.parametrize("whiten", [False, True])
def test_all_rows_equal(backend, rng, whiten):
    pca = PCA(2, whiten=whiten)
    assert_array_equal(pca.fit_transform(hard_tables.all_rows_equal(rng, 20)), np.zeros((20, 2)))
    assert_array_equal(pca.explained_variance_, [0, 0])


@pytest.mark.parametrize("library", LIBRARIES)
def test_inverse_transform_of_a_frame_restores_the_names(rng, library):
    X = three_factors(rng, 30, 4)
    pca = PCA()
    scores = pca.fit_transform(frame(library, X))
    restored = pca.inverse_transform(scores)
    assert type(restored) is type(scores)
    assert names_of(restored) == list(pca.feature_names_in_) == NAMES
    assert_allclose(values_of(restored), X)


@pytest.mark.parametrize("order", ["C", "F"])
def test_inverse_transform_refuses_what_is_not_finite(backend, rng, order):
    pca = PCA(2, whiten=True).fit((1e3 * three_factors(rng, 30, 40)).astype(np.float32))
    for value, message in (3e38, "too large"), (np.inf, "column 1"), (np.nan, "column 1"):
        scores = np.ones((9, 2), np.float32, order)
        scores[8, 1] = value
        with pytest.raises(ValueError, match=message):
            pca.inverse_transform(backend.put(scores))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_components", value) for value in (-1, 5, 1.5, "all")],
        ("whiten", "yes"),
        ("svd_solver", "fastest"),
        ("tol", -1.0),
        ("iterated_power", -1),
        ("n_oversamples", 0),
        ("power_iteration_normalizer", "SVD"),
    ],
)
def test_bad_arguments(rng, name, value):
    with pytest.raises(ValueError, match=name):
        PCA(**{name: value}).fit(rng.normal(size=(10, 4)))


@pytest.mark.parametrize("n_components", ["mle", 5])
def test_n_components_that_needs_more_rows(rng, n_components):
    with pytest.raises(ValueError, match="n_components"):
        PCA(n_components).fit(rng.normal(size=(4, 10)))
