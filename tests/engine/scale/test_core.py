import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from cuprep.tables.dask_table import DaskTable, target_beside
from tests.engine.scale.partitioned import borders, each_collection, in_memory, parted, passes

TARGETS = {
    "list": lambda y: y.tolist(),
    "array": lambda y: y,
    "series": pd.Series,
    "Dask array, cut alike": parted,
    "Dask series, cut alike": lambda y: parted(pd.Series(y)),
    "Dask array": lambda y: da.from_array(y, chunks=7),
    "Dask array of unknown length": lambda y: parted(y)[parted(y) >= 0],
    "Dask series": lambda y: dd.from_pandas(pd.Series(y), 3),
}


@each_collection
@pytest.mark.parametrize("kind", TARGETS)
def test_a_target_is_cut_like_the_table(rng, collection, kind):
    table, y = DaskTable(parted(in_memory(collection, rng.normal(size=(50, 2))))), np.arange(50)
    with passes() as computed:
        pieces = target_beside(table, TARGETS[kind](y))
    assert len(computed) <= 1
    expected = np.split(y, borders(50)[1:-1])
    assert [list(piece) for piece in dask.compute(*pieces)] == [list(rows) for rows in expected]
    with pytest.raises(ValueError, match="X has 50 rows, and y has 49"):
        target_beside(table, TARGETS[kind](y[1:]))
