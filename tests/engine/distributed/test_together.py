"""Lazy results are the same whether they are computed together or apart."""

import dask
import numpy as np
import pytest
from dask.core import get_deps
from numpy.testing import assert_allclose

import cuprep
from tests.engine.distributed.partitioned import LAZY_PAIRS, in_memory, partitioned
from tests.engine.public_names import labels_for

pytestmark = pytest.mark.filterwarnings("ignore:Computing mixed collections")


@pytest.mark.parametrize("name", LAZY_PAIRS)
@pytest.mark.parametrize("kinds", ["frame array", "array frame", "frame frame"])
def test_x_and_y_together_in_either_order(rng, name, kinds):
    X = rng.normal(size=(60, 2))
    X, y = map(in_memory, kinds.split(), (X, labels_for(X)))
    expected, lazy = LAZY_PAIRS[name](X, y), LAZY_PAIRS[name](partitioned(X), partitioned(y))
    for step in (1, -1):
        for result, wanted in zip(dask.compute(*lazy[::step]), expected[::step], strict=True):
            assert type(result) is type(wanted)
            assert_allclose(result, wanted)

    for frame in (each for each in lazy if hasattr(each, "expr")):
        _, dependents = get_deps(dict(frame.__dask_graph__()))
        unneeded = {key for key, others in dependents.items() if not others}
        assert unneeded == set(frame.__dask_keys__())


def test_a_result_together_with_what_is_made_from_it(rng):
    X = in_memory("frame", rng.normal(size=(60, 2)))
    y = labels_for(X)
    model = cuprep.LinearDiscriminantAnalysis().fit(X, y)
    rows, labels = LAZY_PAIRS["SMOTE"](partitioned(X), partitioned(y))
    for lazy in (model.predict(rows), cuprep.duplicated(rows), labels):
        together = dask.compute(rows, lazy)
        assert together[0].equals(rows.compute())
        assert np.array_equal(together[1], lazy.compute())
