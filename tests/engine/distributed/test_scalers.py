import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes
from tests.engine.public_names import SCALERS


@each_collection
@pytest.mark.parametrize("name", SCALERS)
def test_scalers_give_the_result_in_memory(backend, rng, name, collection):
    X = rng.lognormal(size=(200, 3))
    X[:120, 1] = np.nan
    X, make = in_memory(collection, X), getattr(cuprep, name)
    fitted = make().fit(partitioned(X))
    with passes() as computed:
        scaled = fitted.transform(partitioned(X))
        back = fitted.inverse_transform(scaled)
    assert not computed
    assert type(scaled.compute()) is type(X)
    assert_allclose(scaled.compute(), make().fit_transform(X), atol=1e-12)
    assert_allclose(back.compute(), X, atol=1e-12)


def test_a_fit_reads_the_rows_once_and_passes_other_columns_on(rng):
    X = pd.DataFrame({"time": 2**60 + rng.integers(9000, size=50), "kind": list("ab") * 25})
    with passes() as computed:
        scaled = cuprep.StandardScaler(columns="numeric").fit_transform(partitioned(X))
    assert len(computed) == 1
    expected = cuprep.StandardScaler(columns="numeric").fit_transform(X)
    pd.testing.assert_frame_equal(scaled.compute(), expected, rtol=1e-12)


def test_a_bad_cell_is_named(rng):
    X = rng.normal(size=(50, 3))
    X[40, 2] = np.inf
    with pytest.raises(ValueError, match="column 2 has infinite"):
        cuprep.StandardScaler().fit(partitioned(X))
