"""One row at a time, from a dict to an array. Each figure is the mean time of a row."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from time import perf_counter

import numpy as np
import pytest
from sklearn import compose, impute, pipeline, preprocessing

import cuprep
from bench.harness.libraries import pl
from bench.harness.records import Case, Result
from bench.harness.targets import Faster, Under, Within
from bench.jobs import peers, pipelines
from bench.jobs.tables import clicks, numbers_and_text, trips

N_ROWS, N_THREADS = 200, 8


class Requests:
    """One case: some rows as dicts, and what `transform` gives for them."""

    def __init__(self, compare, name, fitted, table):
        self.compare, self.rows = compare, table[:N_ROWS].to_dicts()
        self.expected = np.asarray(fitted.transform(table[:N_ROWS]), float)
        self.case = Case(compare.area, f"one row of {name}", f"{table.width} columns")
        self.enter("cuprep", lambda: fitted.transform_one, "subject")

    def enter(self, name, make, role="peer", n_rows=N_ROWS):
        """`make` gives the function of a row. It is called once, in the warm-up."""
        rows, make = self.rows[:n_rows], cache(make)

        def error(answers):
            found = np.array([np.asarray(x, float).ravel() for x in answers])
            return np.abs(found - self.expected[: len(rows)]).max()

        reference = None if role == "baseline" or name == "polars" else lambda: error
        call = lambda: list(map(make(), rows))  # noqa: E731
        self.compare.enter(self.case, name, role, call, (), reference, 1 / len(rows))

    def conclude(self, *targets):
        self.compare.conclude(self.case, *targets, tolerance=1e-5)


@pytest.fixture
def n_fitted(tables):
    pytest.importorskip("polars")
    return lambda n_rows: max(len(tables.noise(n_rows, 1)), N_ROWS)


def on_onnxruntime(model):
    """The function of a row, for a model with an input for each column."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    types = {"tensor(string)": object, "tensor(float)": np.float32}
    inputs = [(x.name, types[x.type]) for x in session.get_inputs()]
    return lambda row: session.run(None, {x: np.array([[row[x]]], t) for x, t in inputs})[0]


def converted_from_scikit_learn(table):
    """At its fastest, with all the numbers in one input."""
    import onnxruntime
    import skl2onnx
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    numbers, text = numbers_and_text(table)
    fill, scale = impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()
    model = compose.make_column_transformer(
        (pipeline.make_pipeline(fill, scale), list(range(len(numbers)))),
        (preprocessing.OneHotEncoder(sparse_output=False), [len(numbers), len(numbers) + 1]),
    ).fit(table.to_pandas())
    types = [("x", FloatTensorType([None, len(numbers)])), ("t", StringTensorType([None, 2]))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    saved = skl2onnx.to_onnx(model, initial_types=types).SerializeToString()
    run = onnxruntime.InferenceSession(saved, options).run

    def one(row):
        x, t = [[row[name] for name in numbers]], [[row[name] for name in text]]
        return run(None, {"x": np.array(x, np.float32), "t": np.array(t, object)})[0]

    return one


def on_polars(table, **steps):
    model = peers.Polars(**steps)
    model.fit_transform(table)
    return lambda row: model.apply(pl.DataFrame([row], table.schema)).row(0)


def test_trips(compare, n_fitted):
    table = trips(n_fitted(100_000))
    job = Requests(compare, "Trips", fitted := pipelines.trips().fit(table), table)
    job.enter("onnxruntime", lambda: converted_from_scikit_learn(table))
    job.enter("onnxruntime, of to_onnx", lambda: on_onnxruntime(cuprep.to_onnx(fitted, dtype="f4")))
    job.enter("polars", lambda: on_polars(table, fill="median", one_hot=True), n_rows=20)
    job.conclude(Faster(2))


def test_clicks(compare, n_fitted):
    table = clicks(n_fitted(1_000_000))
    job = Requests(compare, "Clicks", pipelines.clicks().fit(table), table)
    job.enter("polars", lambda: on_polars(table, fill="mean", one_hot=False), n_rows=20)
    few = pipelines.clicks().fit(table[:N_ROWS])
    job.enter("a fit to few labels", lambda: few.transform_one, "baseline")
    job.conclude(Faster(10), Within(1.25, "a fit to few labels"))


def with_text_to_parse(table):
    """Two more columns, in which hardly a cell repeats."""
    seconds = (pl.col("x2").abs() * 1e7).cast(pl.Int64) + 10**9
    return table.with_columns(
        fare=pl.format("${}", (pl.col("x0").abs() * 500).round(2)),
        start=pl.from_epoch(seconds).dt.to_string("%d/%m/%Y %H:%M:%S"),
    )


@pytest.mark.parametrize("n_parsed", [0, 2])
def test_auto_preprocessor(compare, n_fitted, n_parsed):
    table = trips(n_fitted(100_000))
    table = with_text_to_parse(table) if n_parsed else table
    job = Requests(compare, "AutoPreprocessor", cuprep.AutoPreprocessor().fit(table), table)
    job.conclude(Under(3e-6 * (table.width - n_parsed) + 10e-6 * n_parsed))


def test_eight_threads_share_a_million_rows(compare, n_fitted):
    """Each thread takes the same rows, and labels that none has seen before."""
    table = trips(n_fitted(100_000))
    fitted = pipelines.trips().set_params(onehotencoder__handle_unknown="ignore").fit(table)
    rows, n_rounds = table[:N_ROWS].to_dicts(), -(-n_fitted(1_000_000) // (N_THREADS * N_ROWS))
    expected = [fitted.transform_one(row | {"zone": ""}).tobytes() for row in rows]

    def serve(thread):
        for k in range(n_rounds):
            answers = (fitted.transform_one(row | {"zone": f"{thread} {k}"}) for row in rows)
            assert [x.tobytes() for x in answers] == expected

    with ThreadPoolExecutor(N_THREADS) as pool:
        start = perf_counter()
        list(pool.map(serve, range(N_THREADS)))
        seconds = (perf_counter() - start) / (N_THREADS * n_rounds * N_ROWS)
        tracemalloc.start()
        list(pool.map(serve, range(N_THREADS, 2 * N_THREADS)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 1e6
    result = Result("cuprep", "subject", seconds, extra_bytes=peak)
    compare.conclude(Case(compare.area, "one row of Trips", "8 threads", results=[result]))
