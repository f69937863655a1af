"""Whole jobs in memory, from the caller's table to a result in the same library."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pytest

import cuprep
from bench.harness import limits
from bench.harness.arrays import size_in_bytes
from bench.harness.comparison import shape_of
from bench.harness.machines import N_THREADS
from bench.harness.records import Case
from bench.harness.targets import Faster, Within
from bench.jobs import peers, pipelines, references
from bench.jobs.tables import chain, clicks, held_in, trips

FRAMES = ["polars", "pandas", "pyarrow"]
TRIPS = {"fill": "median", "one_hot": True}
CLICKS = {"fill": "mean", "one_hot": False}
SHARE = 10  # of Trips and Clicks, scikit-learn gets one row in so many
TOLERANCE = 1e-5

both_methods = pytest.mark.parametrize("method", ["fit_transform", "transform"])


def timed(make, method, train, table):
    """The call to time. For `transform`, the fit falls in the first call, which is a warm-up."""
    if method == "fit_transform":
        return lambda: make().fit_transform(table)

    @cache
    def fitted():
        model = make()
        model.fit_transform(train)
        return model

    return lambda: fitted().transform(table)


class Job:
    """One case. `transform` is fitted to `train` and timed on `table`."""

    def __init__(self, compare, name, method, container, reference, train, table, note=""):
        self.compare, self.method, self.container = compare, method, container
        self.sources = train, table
        self.held = held_in(container, train), held_in(container, table)
        self.reference = cache(lambda share: reference(*self.first_rows(self.sources, share)))
        label = ", ".join(filter(None, [shape_of(table), note, container]))
        self.case = Case(compare.area, f"{name} {method}", label, size_in_bytes(self.held[1]))

    @staticmethod
    def first_rows(tables, share):
        return [table[: len(table) // share] for table in tables]

    def enter(self, name, make, share=1):
        call = timed(make, self.method, *self.first_rows(self.held, share))
        role = "subject" if name == "cuprep" else "peer"
        self.compare.enter(self.case, name, role, call, (), partial(self.reference, share), share)

    def enter_peers(self, steps):
        self.enter("scikit-learn", partial(peers.ScikitLearn, **steps), SHARE)
        self.enter("polars", partial(peers.Polars, **steps))
        self.enter("polars-ds", partial(peers.PolarsDs, **steps))
        self.enter("Gators", partial(peers.Gators, **steps))

    def conclude(self, target, tolerance=TOLERANCE):
        self.compare.conclude(self.case, target, tolerance=tolerance)


@pytest.fixture
def samples(tables):
    """Makes a table to fit to and one to time on, which is another sample for `transform`."""
    pytest.importorskip("polars")

    def make(build, n_rows, method):
        train = build(len(tables.noise(n_rows, 1)))
        return train, build(len(train), seed=1) if method == "transform" else train

    return make


@pytest.mark.parametrize("container", FRAMES)
@both_methods
def test_trips(compare, samples, method, container):
    reference = partial(references.filled_scaled_and_encoded, **TRIPS)
    job = Job(compare, "Trips", method, container, reference, *samples(trips, 2_000_000, method))
    job.enter("cuprep", pipelines.trips)
    job.enter_peers(TRIPS)
    job.conclude(Faster(3 if method == "fit_transform" else 2))


def test_trips_by_columns(compare, samples):
    reference = partial(references.filled_scaled_and_encoded, **TRIPS)
    data, note = samples(trips, 2_000_000, "fit_transform"), "ColumnTransformer"
    job = Job(compare, "Trips", "fit_transform", "polars", reference, *data, note)
    job.enter("cuprep", pipelines.trips_by_columns)
    job.enter_peers(TRIPS)
    job.conclude(Faster(3))


@pytest.mark.parametrize(
    ("container", "label_bytes"),
    [*((each, (8, 8)) for each in FRAMES), ("polars", (5, 60))],
    ids=[*FRAMES, "long_labels"],
)
@both_methods
def test_clicks(compare, samples, method, container, label_bytes):
    reference = partial(references.filled_scaled_and_encoded, **CLICKS)
    data = samples(partial(clicks, label_bytes=label_bytes), 1_000_000, method)
    note = "" if label_bytes == (8, 8) else "labels of {} to {} bytes".format(*label_bytes)
    job = Job(compare, "Clicks", method, container, reference, *data, note)
    job.enter("cuprep", pipelines.clicks)
    job.enter_peers(CLICKS)
    job.conclude(Faster(2 if method == "fit_transform" else 3))


@pytest.mark.parametrize("container", ["numpy", *FRAMES])
@both_methods
def test_chain(compare, tables, method, container):
    pytest.importorskip("polars")
    X = chain(len(tables.noise(2_000_000, 1)))
    job = Job(compare, "Chain", method, container, references.projected, X, X)
    job.enter("cuprep", pipelines.chain)
    job.enter("scikit-learn", peers.scikit_learn_chain)
    if method == "fit_transform":
        whole = held_in(container, chain(len(X), gaps=0))
        compare.enter(job.case, "PCA alone", "baseline", lambda: cuprep.PCA(8).fit_transform(whole))
        job.conclude(Within(1.4, "PCA alone"))
    else:
        name, read = limits.read(X)
        compare.enter(job.case, name, "limit", read)
        job.conclude(Within(2.5, name))


@pytest.mark.parametrize("container", FRAMES)
def test_auto_preprocessor(compare, samples, container):
    data, reference = samples(trips, 2_000_000, "fit_transform"), references.auto_preprocessed
    job = Job(compare, "AutoPreprocessor", "fit_transform", container, reference, *data, "Trips")
    job.enter("cuprep", cuprep.AutoPreprocessor)
    n_bytes = size_in_bytes(cuprep.AutoPreprocessor().fit_transform(job.held[1]))

    def write():
        out = np.empty(n_bytes, np.uint8)
        list(pool.map(lambda part: np.copyto(part, 1), np.array_split(out, N_THREADS)))
        return out

    with ThreadPoolExecutor(N_THREADS) as pool:
        compare.enter(job.case, "writing its result", "limit", write)
    job.conclude(Within(3, "writing its result"))
