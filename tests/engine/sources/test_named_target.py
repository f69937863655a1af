"""A column that `y` names is a feature in no method."""

import numpy as np
import pyarrow as pa
import pytest

import cuprep
from tests.engine.sources.kinds import SOURCES, assert_same, in_memory


def one_hot_and_back(X, y):
    encoder = cuprep.OneHotEncoder().fit(X, y)
    return encoder.inverse_transform(encoder.transform(X))


CALLS = {
    "outliers": lambda X, y: cuprep.LocalOutlierFactor(contamination=0.3).fit_predict(X, y),
    "closure": lambda X, y: cuprep.FuzzyClustering(n_clusters=3).fit_predict(X, y),
    "novelty": lambda X, y: cuprep.LocalOutlierFactor(novelty=True).fit(X, y).predict(X),
    "inertia": lambda X, y: np.array(cuprep.KMeans(1).fit(X, y).score(X, y)),
    "likelihood": lambda X, y: np.array(cuprep.PCA(1).fit(X, y).score(X)),
    "reservoir": lambda X, y: (
        cuprep.ReservoirSampler(9, 0).partial_fit(X, y).partial_fit(X, y).sample_
    ),
    "sparse inverse": one_hot_and_back,
}


@pytest.mark.parametrize("name", ["label", ""])
@pytest.mark.parametrize("kind", ["memory", "file"])
@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_that_without_the_column(rng, tmp_path, call, kind, name):
    table = pa.table({"a": rng.normal(size=60), "b": rng.normal(size=60)})
    labelled = table.add_column(1, name, [rng.normal(0, 50, 60)])
    given = labelled if kind == "memory" else SOURCES[kind](labelled, tmp_path)
    assert_same(CALLS[call](given, name), CALLS[call](in_memory(kind, table), None))
