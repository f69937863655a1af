"""What float32 data costs on a card whose float64 is slow, in counts that need no card."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.kernels.inner_loops import float64_a_cell
from tests.virtual_gpu import subnormals
from tests.virtual_gpu.costs import measure

LDA = cuprep.LinearDiscriminantAnalysis


def table(n_rows, width=32, noise=1.0, n_classes=4):
    """Three factors and some noise, so that less noise makes the columns cancel more."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3)) @ np.random.default_rng(1).normal(size=(3, width))
    X += noise * rng.normal(size=X.shape)
    return X.astype(np.float32), np.arange(n_rows, dtype=np.int32) % n_classes


def set_float64_ratio(gpu, monkeypatch, ratio):
    attributes = {**gpu.xp.cuda.Device.attributes, "SingleToDoublePrecisionPerfRatio": ratio}
    monkeypatch.setattr(gpu.xp.cuda.Device, "attributes", attributes)


def steps(gpu, call):
    gpu.counts.reset()
    call()
    return np.array([gpu.counts.launches, gpu.counts.calls, gpu.counts.syncs])


@pytest.fixture
def products(monkeypatch):
    """The type and the longest side of each operand of a matrix product."""
    found, call = [], subnormals.call

    def watched(function, operands, options):
        if function.__name__ in ("matmul", "dot"):
            found.extend((each.dtype.name, max(each.shape)) for each in operands)
        return call(function, operands, options)

    monkeypatch.setattr(subnormals, "call", watched)
    return found


@pytest.fixture
def loops(virtual_gpu, monkeypatch):
    """Gives `float64_a_cell` on sm_89, for each kernel that the test has given float32 cells."""
    from tests.virtual_gpu import compiler, emulator

    monkeypatch.setattr(emulator, "launched", set())
    return lambda: {
        kernel.__name__: float64_a_cell(compiler.compile_kernel(kernel, types, 89).ptx)
        for kernel, types in emulator.launched
        if "float32" in str(types[0])
    }


def test_streaming_kernels_have_at_most_one_float64_instruction_a_cell(virtual_gpu, loops):
    X, y = map(virtual_gpu.put, table(100))
    scalers = cuprep.StandardScaler(), cuprep.MeanAbsDevScaler(), cuprep.DecimalScaler()
    for step in (*scalers, cuprep.MinMaxScaler(clip=True), cuprep.PCA(3), cuprep.PCA(), LDA()):
        step.fit_transform(X, y)
    cuprep.make_pipeline(cuprep.SimpleImputer(), cuprep.StandardScaler()).fit_transform(X)
    most = {name: max(found) for name, found in loops().items() if found}
    assert set(most) >= {"_scan_in_pairs", "_add_distances_in_pairs", "_fixed_products"}
    assert set(most) >= {"_map_split", "_map_split_to_ends", "_project"}
    assert {name: count for name, count in most.items() if count > 1} == {}


def test_a_card_with_fast_float64_uses_it_for_the_same_moments(virtual_gpu, monkeypatch, loops):
    X = virtual_gpu.put(table(100)[0])
    slow = cuprep.MeanAbsDevScaler().fit(X)
    set_float64_ratio(virtual_gpu, monkeypatch, 2)
    assert_allclose(cuprep.MeanAbsDevScaler().fit(X).scale_, slow.scale_, rtol=1e-13)
    assert max(loops()["_scan"]) == 4


def test_kmeans_has_float64_loops_only_for_near_ties(virtual_gpu, loops):
    X = table(100)[0]
    for k in (4, 20):
        cuprep.KMeans(k, init=X[:k], max_iter=1).fit(virtual_gpu.put(X))
    heavy = {name: [count for count in found if count > 1] for name, found in loops().items()}
    assert heavy["_sum_by_label"] == []
    assert heavy["_assign_to_few"] == heavy["_label_by_products"] == [3]


@pytest.mark.parametrize("width", [6, 70])
@pytest.mark.parametrize("noise", [1, 1e-2, 0], ids=["apart", "near", "collinear"])
def test_no_float64_product_runs_over_the_rows(virtual_gpu, products, width, noise):
    X, y = table(1000, width, noise)
    X += y[:, None] * np.float32(noise)
    found = cuprep.PCA().fit(virtual_gpu.put(X)), LDA().fit(*map(virtual_gpu.put, (X, y)))
    for model in found:
        model.transform(virtual_gpu.put(X))
    assert [side for dtype, side in products if dtype == "float64" and side > width] == []
    with cuprep.config_context(backend="numpy"):
        expected = cuprep.PCA().fit(X.astype(float)), LDA().fit(X, y)
    assert_allclose(found[0].explained_variance_, expected[0].explained_variance_, rtol=1e-5)
    assert_allclose(found[1].coef_, expected[1].coef_, atol=1e-6 * abs(expected[1].coef_).max())


def test_a_card_with_fast_float64_multiplies_a_wide_table_in_it(virtual_gpu, monkeypatch, products):
    set_float64_ratio(virtual_gpu, monkeypatch, 2)
    LDA().fit(*map(virtual_gpu.put, table(1000, 70)))
    assert ("float64", 1000) in products


@pytest.mark.parametrize("ratio", [64, 2])
@pytest.mark.parametrize("make", [partial(cuprep.PCA, 8), LDA], ids=["PCA", "LDA"])
def test_projections_read_little_and_wait_seldom(virtual_gpu, monkeypatch, make, ratio):
    def prepare(n_rows):
        X, y = map(virtual_gpu.put, table(n_rows, noise=0.01))
        return X.nbytes, lambda: make().fit_transform(X, y)

    set_float64_ratio(virtual_gpu, monkeypatch, ratio)
    costs = measure(virtual_gpu, prepare, 4096)
    assert costs.passes <= 3.5
    assert costs.syncs <= 10


def test_lda_has_no_loop_over_classes(virtual_gpu):
    tables = (map(virtual_gpu.put, table(200, n_classes=k)) for k in (2, 9))
    few, many = (steps(virtual_gpu, partial(LDA().fit_transform, *each)) for each in tables)
    assert few.tolist() == many.tolist()


@pytest.mark.parametrize("ks", [(2, 8), (20, 64)])
def test_a_round_of_kmeans_waits_once_and_has_no_loop_over_centres(virtual_gpu, products, ks):
    X = table(600)[0]

    def fit(k, n_rounds):
        model = cuprep.KMeans(k, init=X[:k], max_iter=n_rounds, tol=0)
        found = steps(virtual_gpu, partial(model.fit, virtual_gpu.put(X)))
        assert model.n_iter_ == n_rounds
        return found

    few, many = (fit(k, 3) - fit(k, 2) for k in ks)
    assert few.tolist() == many.tolist()
    assert few[2] == 1
    assert set(products) >= ({("float32", 600)} if ks[0] > 16 else set())
    assert not [dtype for dtype, _ in products if dtype == "float64"]


def test_seeding_waits_no_more_for_more_centres(virtual_gpu):
    X = virtual_gpu.put(table(200)[0])
    models = (cuprep.KMeans(k, max_iter=1, random_state=0) for k in (2, 12))
    few, many = (steps(virtual_gpu, partial(model.fit, X))[2] for model in models)
    assert few == many <= 10
