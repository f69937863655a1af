"""`set_output(transform="cupy")` and `"torch"`."""

import pickle
import sys
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn.preprocessing
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone

import cuprep as c
from cuprep_kernels.runtime import gpu
from tests.engine.containers import frame, values_of
from tests.engine.public_names import each_name
from tests.virtual_gpu import costs

DENSE = {"sparse_output": False}


class Tensor:
    """As much of PyTorch's as DLPack asks for."""

    __module__ = "torch"

    def __init__(self, held):
        self.held, self.shape = held, held.shape

    def __dlpack__(self, **options):
        return self.held.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.held.__dlpack_device__()


@pytest.fixture
def card(virtual_gpu, monkeypatch):
    """The ops take their plain form, as their kernels have no part in this."""
    virtual_gpu.lose_compiler(monkeypatch)
    with c.config_context(backend="auto"):
        yield virtual_gpu


def trips(n_rows=12, library="pandas"):
    columns = {
        "km": [2.0, None, 8.0, 3.5],
        "seats": [1, 4, None, 4],
        "paid": ["card", None, "cash", "card"],
    }
    return frame(library, {name: cells * (n_rows // 4) for name, cells in columns.items()})


def on_gpu(step):
    return clone(step).set_output(transform="cupy")


def on_host(step, X, y=None):
    return np.asarray(clone(step).fit_transform(X, y), float)


def downloads(card, run, make):
    """The bytes that come to the host for each further row."""
    found = []
    for n_rows in (96, 192):
        X = make(n_rows)
        card.counts.reset()
        run(X)
        found.append(card.counts.download_bytes)
    return (found[1] - found[0]) / 96


FILL = c.SimpleImputer(strategy="auto")
JOBS = {
    "pipeline": c.make_pipeline(
        FILL, c.StandardScaler(columns="numeric"), c.OneHotEncoder(columns="text", **DENSE)
    ),
    "ending in a projection": c.make_pipeline(FILL, c.OrdinalEncoder(columns=["paid"]), c.PCA(2)),
    "columns": c.make_column_transformer(
        (c.make_pipeline(c.SimpleImputer(), c.MinMaxScaler()), ["km"]),
        (c.OneHotEncoder(**DENSE), ["paid"]),
        remainder="passthrough",
    ),
}


@pytest.mark.parametrize("library", ["numpy", "pandas"])
@each_name(lambda entry: entry.make and hasattr(entry.make(), "transform"))
def test_every_transformer_gives_its_numbers_on_the_gpu(card, rng, entry, library):
    X, y = entry.data(rng)
    X = X if library == "numpy" else frame(library, X)
    result = (step := on_gpu(entry.make())).fit_transform(X, y)
    assert_allclose(result.get(), on_host(entry.make(), X, y), atol=1e-9)
    expected = values_of(entry.make().fit(X, y).transform(X))
    assert_allclose(step.transform(X).get(), expected, atol=1e-9)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_frame_of_text_and_numbers_is_never_downloaded(card, job, library):
    result = on_gpu(job).fit_transform(trips(library=library))
    assert_allclose(result.get(), on_host(job, trips()), atol=1e-12)
    assert downloads(card, on_gpu(job).fit_transform, lambda n: trips(n, library)) == 0


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_numbers_cross_the_bus_once(card, rng, container):
    job = on_gpu(c.make_pipeline(c.SimpleImputer(), c.RobustScaler(), c.MinMaxScaler(), c.PCA(2)))

    def prepare(n_rows):
        X = rng.normal(size=(n_rows, 3)).astype(np.float32)
        job.fit(X := container(X))
        return 12 * n_rows, lambda: job.transform(X)

    assert costs.measure(card, prepare, 100).bus == 1
    assert prepare(9)[1]().dtype == np.float32


def test_a_model_gets_the_array_after_a_sampler(card, rng):
    class Model(BaseEstimator):
        __module__ = "xgboost.sklearn"

        def fit(self, X, y):
            self.rows_ = X
            return self

    X, y = pd.DataFrame(rng.normal(size=(40, 2))), np.arange(40) % 4 == 0
    steps = c.make_pipeline(c.SMOTE(random_state=0), c.StandardScaler(), Model())
    expected = clone(steps).fit(X, y)[-1].rows_
    assert_allclose(on_gpu(steps).fit(X, y)[-1].rows_.get(), expected, atol=1e-12)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_samplers_add_rows_on_the_way(card, rng, library):
    X = frame(library, {"a": rng.normal(size=40).tolist(), "b": ["x", "y"] * 20, "c": [1, 5] * 20})
    y, encoder = np.arange(40) % 5 == 0, c.OrdinalEncoder(columns=["b"])
    for steps in (
        [c.SMOTENC(["b", "c"], random_state=0), encoder],
        [encoder, c.GaussianOverSampler(random_state=0), c.MaxAbsScaler()],
    ):
        job = c.make_pipeline(*steps)
        assert_allclose(on_gpu(job).fit_transform(X, y).get(), on_host(job, X, y), atol=1e-12)


def test_another_librarys_last_step_and_the_cpu_back_end(card):
    job = c.make_pipeline(c.SimpleImputer(), sklearn.preprocessing.MinMaxScaler())
    assert on_gpu(job).fit_transform([[1], [None], [3]]).tolist() == [[0], [0.5], [1]]
    with c.config_context(backend="cpu"), c.trace() as calls:
        result = on_gpu(JOBS["pipeline"]).fit_transform(trips())
    assert "cuda" not in {call.backend for call in calls}
    assert_allclose(result.get(), on_host(JOBS["pipeline"], trips()))


@pytest.mark.parametrize("step", [c.OrdinalEncoder(), *JOBS.values()], ids=["lone", *JOBS])
def test_the_choice_lasts_until_another_is_made(card, monkeypatch, step):
    torch = SimpleNamespace(from_dlpack=Tensor, Tensor=Tensor)
    monkeypatch.setitem(sys.modules, "torch", torch)
    fitted = clone(step).fit(trips()).set_output(transform="cupy").set_output(transform=None)
    for same in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(trips())):
        assert type(same.transform(trips())) is card.xp.ndarray
    assert type(fitted.set_output(transform="torch").transform(trips()).held) is card.xp.ndarray
    assert type(fitted.set_output(transform="pandas").transform(trips())) is pd.DataFrame


def test_the_result_lies_on_the_card_in_the_settings(card):
    with c.config_context(device=1):
        assert {on_gpu(job).fit_transform(trips()).device.id for job in JOBS.values()} == {1}


@pytest.mark.parametrize(
    ("step", "X", "words"),
    [
        (c.StandardScaler(columns="numeric"), trips(), "column 'paid' holds text"),
        (c.OneHotEncoder(), trips(), "sparse_output=False"),
        (c.MaxAbsScaler(columns=[0]), pd.DataFrame([[1, 2**60 + 1]]), "would round"),
    ],
)
def test_what_no_array_holds_is_refused_and_nothing_is_fitted(card, step, X, words):
    with pytest.raises(ValueError, match=words):
        (step := on_gpu(step)).fit_transform(X)
    assert not hasattr(step, "n_features_in_")


def test_a_dask_collection_is_refused(card):
    with pytest.raises(TypeError, match="leave set_output unset"):
        on_gpu(c.MaxAbsScaler()).fit_transform(da.ones((4, 2)))


def test_without_a_gpu_the_error_says_why(monkeypatch):
    monkeypatch.setattr(gpu, "_found", gpu.NoGpu("no NVIDIA driver is installed"))
    with pytest.raises(RuntimeError, match="needs a GPU, but no NVIDIA driver"):
        on_gpu(c.StandardScaler()).fit_transform([[1.0], [2.0]])
