"""BorderlineSMOTE, ADASYN and GaussianOverSampler."""

from collections import Counter
from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest

from cuprep import (
    ADASYN,
    SMOTE,
    BorderlineSMOTE,
    GaussianOverSampler,
    RandomOverSampler,
    config_context,
)
from tests.engine.containers import LIBRARIES, cells, col, frame, series
from tests.reference import neighbors

SAMPLERS = {
    "SMOTE": partial(SMOTE, k_neighbors=2),
    "borderline-1": partial(BorderlineSMOTE, k_neighbors=2, m_neighbors=4),
    "borderline-2": partial(BorderlineSMOTE, k_neighbors=2, m_neighbors=4, kind="borderline-2"),
    "ADASYN": partial(ADASYN, n_neighbors=2),
    "Gaussian": partial(GaussianOverSampler, k_neighbors=2),
}
any_seeds = pytest.mark.filterwarnings("ignore:no row of class")


def resample(backend, sampler, X, y, container="array"):
    if container != "array":
        return map(np.asarray, sampler.fit_resample(frame(container, X), y))
    return map(backend.get, sampler.fit_resample(backend.put(X), backend.put(np.asarray(y))))


def segments(name, X, y, label):
    """The starts and ends of those on which a new row may lie."""
    members, near = np.flatnonzero(y == label), neighbors.kneighbors(X, 4)[1]
    strangers = y[near[members]] != label
    is_seed = {"SMOTE": y[members] == label, "ADASYN": strangers[:, :2].any(axis=1)}.get(
        name, np.isin(strangers.sum(axis=1), [2, 3])
    )
    is_seed = is_seed if is_seed.any() else ~is_seed
    own = members[neighbors.kneighbors(X[members], 2)[1]]
    ends = (near[members, :2] if name == "borderline-2" else own)[is_seed].ravel()
    starts = X[members[is_seed].repeat(2)]
    return starts, np.where((y[ends] == label)[:, None], X[ends], (starts + X[ends]) / 2)


@any_seeds
@pytest.mark.parametrize("name", SAMPLERS)
@settings(max_examples=5, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    counts=st.lists(st.integers(3, 20), min_size=2, max_size=3),
    width=st.integers(1, 5),
    seed=st.integers(0, 2**32),
    has_ties=st.booleans(),
)
def test_counts_segments_and_back_ends(backend, name, counts, width, seed, has_ties):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.normal(size=(len(y), width)).round(0 if has_ties else 12)
    wanted = {label: count + int(rng.integers(20)) for label, count in enumerate(counts)}
    sampler = SAMPLERS[name](sampling_strategy=wanted, random_state=seed)
    rows, labels = resample(backend, sampler, X, y)
    assert Counter(labels.tolist()) == wanted
    assert_array_equal(rows[: len(X)], X)
    with config_context(backend="cpu"):
        assert_allclose(rows, sampler.fit_resample(X, y)[0], atol=1e-12)
    for label in wanted if name != "Gaussian" else ():
        starts, ends = segments(name, X, y, label)
        for row in rows[len(X) :][labels[len(X) :] == label]:
            a, b, whole = np.linalg.norm([row - starts, ends - row, ends - starts], axis=2)
            assert (a + b - whole).min() < 1e-12


@pytest.mark.parametrize("container", ["array", *LIBRARIES])
@pytest.mark.parametrize(("kind", "top"), [("borderline-1", 11.5), ("borderline-2", 12)])
def test_only_rows_in_danger_are_seeds(backend, container, kind, top):
    X, y = col([0, 1, 2, 10, 11.5, 50, 12.5, 49, 51, *range(100, 200)]), [1] * 6 + [0] * 103
    sampler = BorderlineSMOTE(k_neighbors=1, m_neighbors=2, kind=kind, random_state=0)
    new = next(resample(backend, sampler, X, y, container))[109:]
    assert len(new) == 97
    assert 10 <= new.min() < top - 0.2 < new.max() <= top
    assert {k: v.tolist() for k, v in sampler.in_danger_indices.items()} == {1: [3, 4]}


@pytest.mark.parametrize("container", ["array", *LIBRARIES])
@pytest.mark.parametrize("extra", [1, 4])
def test_adasyn_meets_its_target(backend, container, extra):
    X = col([0, 1, 10, 11, 20, 21, 2.5, 12.5, 22.5, *range(100, 103 + extra)])
    y = [1] * 6 + [0] * (6 + extra)
    _, labels = resample(backend, ADASYN(n_neighbors=2), X, y, container)
    assert np.bincount(labels).tolist() == [6 + extra] * 2


def test_adasyn_shares_rows_out_by_weight(backend):
    """The three groups of members weigh 0, 1 + 1 + 1 and 2 + 2 + 2."""
    members = [0, 1, 2, 100, 101, 102.5, 200, 210, 220]
    X = col([*members, 100.9, 900, 199, 201, 209, 211, 219, 221])
    sampler = ADASYN(n_neighbors=2, sampling_strategy={1: 909}, random_state=0)
    new = next(resample(backend, sampler, X, [1] * 9 + [0] * 8))[17:]
    assert np.histogram(new, [0, 50, 150, 250])[0].tolist() == [0, 300, 600]


@pytest.mark.parametrize("name", ["ADASYN", "borderline-1", "borderline-2"])
def test_separated_classes_grow_from_all_their_rows(backend, name):
    X, y = col([0, 1, 2, 100, 101, 102, 103, 104]), [1] * 3 + [0] * 5
    sampler = SAMPLERS[name](**({} if name == "ADASYN" else {"m_neighbors": 2}))
    with pytest.warns(UserWarning, match="no row of class 1"):
        rows, labels = resample(backend, sampler, X, y)
    assert np.bincount(labels).tolist() == [5, 5]
    assert 0 <= rows[8:].min() <= rows[8:].max() <= 2


def test_gaussian_widths_follow_the_local_spacing_of_each_column(backend):
    members = np.array([[0, 0, 7], [1, 3, 7], [1000, 0, 7], [1010, 20, 7]], float)
    X, y = np.vstack([members, np.zeros((5, 3))]), [1] * 4 + [0] * 5
    sampler = GaussianOverSampler(0.01, sampling_strategy={1: 2004}, k_neighbors=1, random_state=0)
    new = next(resample(backend, sampler, X, y))[9:]
    seeds = np.linalg.norm(new[:, None] - members, axis=2).argmin(axis=1)
    assert_allclose(np.bincount(seeds), 500, rtol=0.15)
    assert (new[:, 2] == 7).all()
    widths = 0.01 * np.array([[1, 3], [1, 3], [10, 20], [10, 20]])
    normal = (new - members[seeds])[:, :2] / widths[seeds]
    assert min(kstest(column, "norm").pvalue for column in normal.T) > 1e-3
    assert abs(np.corrcoef(normal.T)[0, 1]) < 0.08


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "i8", "u8"])
@pytest.mark.parametrize("side", ["min", "max"])
def test_gaussian_integers_stop_at_the_end_of_their_type(backend, dtype, side):
    end = getattr(np.iinfo(dtype), side)
    X = col([end, end + (4 if side == "min" else -4)] + [end] * 100, dtype)
    sampler = GaussianOverSampler(k_neighbors=1, random_state=0)
    rows, _ = resample(backend, sampler, X, [1, 1] + [0] * 100)
    assert rows.dtype == dtype
    assert 4 < max(abs(value - end) for value in rows[:, 0].tolist()) < 30


@any_seeds
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", SAMPLERS)
def test_frames_keep_their_types_and_text_labels(rng, library, name):
    x = 20 * rng.normal(size=40)
    columns = {"f8": x, "f4": x.astype("f4"), "i2": x.astype("i2"), "bool": x > 0}
    y = series(library, ["a"] * 25 + ["b"] * 9 + ["c"] * 6)
    rows, labels = SAMPLERS[name](random_state=0).fit_resample(frame(library, columns), y)
    assert [np.asarray(rows[title]).dtype for title in columns] == list(columns)
    assert Counter(cells(labels)) == dict.fromkeys("abc", 25)


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (ADASYN(), "class 'rare' has 4 .* set n_neighbors to 3"),
        (BorderlineSMOTE(), "class 'rare' has 4 .* set k_neighbors to 3"),
        (GaussianOverSampler(), "class 'rare' has 4 .* set k_neighbors to 3"),
        (BorderlineSMOTE(k_neighbors=2), "set m_neighbors to 9"),
        (BorderlineSMOTE(kind="svm"), "kind"),
        *[(GaussianOverSampler(scale), "scale") for scale in (-1, np.inf, np.nan)],
    ],
    ids=str,
)
def test_bad_arguments(sampler, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(col(range(10)), ["rare"] * 4 + ["usual"] * 6)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    "sampler", [GaussianOverSampler(50, k_neighbors=1), RandomOverSampler(shrinkage=50)], ids=repr
)
def test_noise_stops_at_the_ends_of_a_decimal_type(backend, library, sampler):
    pa, module = pytest.importorskip("pyarrow"), pytest.importorskip(library)
    X = pa.table({"x": pa.array(map(Decimal, [1, 9] + [5] * 60), pa.decimal128(3, 2))})
    if library != "pyarrow":
        X = (
            X.to_pandas(types_mapper=module.ArrowDtype)
            if library == "pandas"
            else module.from_arrow(X)
        )
    rows, _ = sampler.set_params(random_state=0).fit_resample(X, [1, 1] + [0] * 60)
    values = pa.table(rows)["x"].to_pylist()
    assert (min(values), max(values)) == (Decimal("-9.99"), Decimal("9.99"))
