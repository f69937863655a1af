from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn import preprocessing

import cuprep
from bench.harness import limits
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import cp, torch
from bench.harness.targets import LIMIT, Faster, Lean, Within
from bench.works.discretizers import first_column_in_bins, tree_cuts
from tests.reference import cuts

N_BINS = 10
SHARES = np.arange(1, N_BINS) / N_BINS


def on_columns(call, count, of=32):
    """A slow peer does only the first few columns."""
    return Contender(lambda X, *rest: call(X[:, :count], *rest), scale=of / count)


def kbins(library, strategy, X):
    options = {"encode": "ordinal", "strategy": strategy, "subsample": None, "random_state": 0}
    return library.KBinsDiscretizer(N_BINS, **options).fit_transform(X)


def kmeans_cuts(x):
    model = preprocessing.KBinsDiscretizer(N_BINS, strategy="kmeans", subsample=None)
    return model.fit(x[:, None]).bin_edges_[0][1:-1]


def kbins_work(strategy, find_cuts, tolerance=1e-5):
    return Work(
        f"KBinsDiscretizer, {strategy}",
        partial(kbins, cuprep, strategy),
        first_column_in_bins(find_cuts),
        peers={"scikit-learn": partial(kbins, preprocessing, strategy)},
        limit=limits.copy,
        tolerance=tolerance,
    )


def with_a_share_for_the_peer(work, count):
    return replace(work, peers={name: on_columns(call, count) for name, call in work.peers.items()})


QUANTILE = kbins_work("quantile", lambda x: np.quantile(x, SHARES, method="averaged_inverted_cdf"))
UNIFORM = kbins_work("uniform", lambda x: np.linspace(x.min(), x.max(), N_BINS + 1)[1:-1])
KMEANS = kbins_work("kmeans", kmeans_cuts, tolerance=1e-3)


def test_quantile_bins(compare, tables):
    compare(QUANTILE, tables.measurements(1_000_000, 32), Faster(10, "scikit-learn"), Lean())


def test_uniform_bins(compare, tables):
    compare(UNIFORM, tables.measurements(500_000, 32))


def test_kmeans_bins(compare, tables):
    compare(with_a_share_for_the_peer(KMEANS, 4), tables.measurements(500_000, 32))


def cupy_bins(X):
    edges = cp.quantile(X, cp.asarray(SHARES), axis=0).T.astype(X.dtype)
    columns = zip(cp.ascontiguousarray(edges), X.T, strict=True)
    return cp.stack([cp.searchsorted(e, x, "right").astype(X.dtype) for e, x in columns], axis=1)


def torch_bins(X):
    columns = torch.from_dlpack(X).T.contiguous()
    edges = columns.sort(dim=1).values[:, (SHARES * len(X)).astype(int).tolist()]
    return torch.searchsorted(edges, columns, right=True, out_int32=True).T.float()


@pytest.mark.gpu
def test_quantile_bins_on_gpu(compare, tables):
    """Exact quantiles take two reads, and the bins a read and a write."""
    peers = {"CuPy": cupy_bins, "PyTorch": torch_bins}
    work = replace(QUANTILE, peers=peers, limit=limits.device_traffic(passes=4))
    compare(work, tables.measurements(20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))


def cuts_in_the_last_column(find_cuts):
    """That column has few values, so that a naive reference is quick."""

    def reference(X, y):
        expected = find_cuts(X[:, -1], y)
        return lambda found: float(not np.array_equal(found[-1], expected))

    return reference


SUPERVISED = {
    "EntropyDiscretizer": cuts.mdl_cuts,
    "TreeDiscretizer": tree_cuts,
    "NaiveDiscretizer": cuts.naive_cuts,
    "SemiNaiveDiscretizer": cuts.semi_naive_cuts,
}


@pytest.mark.parametrize("name", SUPERVISED)
def test_supervised_cuts(compare, tables, name):
    X = tables.noise(1_000_000, 32)
    y = np.digitize(X.sum(axis=1), [-4, 0, 4])
    X[:, -1] = X[:, -1].round().clip(-2, 2)
    peer = Contender(lambda X, y: tree_cuts(X[:, 0], y), scale=32, remark=lambda _: "8 leaves")
    work = Work(
        name,
        lambda X, y: getattr(cuprep, name)().fit(X, y).cut_points_,
        cuts_in_the_last_column(SUPERVISED[name]),
        peers={"scikit-learn, a tree a column": peer},
    )
    compare(work, (X, y), Faster(10))
