"""A table shaped like the Adult census set: six columns of numbers and eight of untidy text."""

import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd
from bench.harness.targets import Faster

LABELS = {"work": 9, "school": 16, "marital": 7, "job": 15, "role": 6, "race": 5, "country": 42}
RANGES = {"age": 74, "weight": 30_000, "years": 16, "gain": 119, "loss": 92, "hours": 94}
SHARE = 10  # skrub gets one row in so many


def census(n_rows):
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(size, size=n_rows) for name, size in RANGES.items()}
    for name, size in (LABELS | {"sex": 2}).items():
        labels = [f" {name}-{i}" for i in range(size - 1)] + [" ?" if size > 8 else " other"]
        columns[name] = pd.Series(labels).array.take(rng.integers(size, size=n_rows))
    return pd.DataFrame(columns)


def test_auto_preprocessor(compare, tables):
    skrub = pytest.importorskip("skrub")
    table = census(len(tables.noise(1_000_000, 1)))
    age = (table.age - table.age.mean()) / table.age.std(ddof=0)

    def error(found):
        misplaced = found["job_missing"] != (table.job == " ?")
        return float(max((found["age"] - age).abs().max(), misplaced.mean()))

    def theirs(_):
        from sklearn.linear_model import LogisticRegression

        steps = skrub.tabular_pipeline(LogisticRegression())[:-1]
        return steps.fit_transform(table.iloc[: len(table) // SHARE])

    def ours(_):
        return cuprep.AutoPreprocessor().fit_transform(table)

    peer = Contender(theirs, SHARE, lambda found: f"{found.shape[1]} columns")
    compare(Work("AutoPreprocessor", ours, lambda _: error, {"skrub": peer}), table, Faster(5))
