"""A name that the catalogue does not list with Dask says so, and computes nothing."""

import pytest

from tests.engine.catalogue import CATALOGUE, ROW_BY_ROW, TABLES
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name

ENTRIES = {name: Name(name, run) for name, run in OTHER_CALLS.items()}
ENTRIES |= {entry.name: entry for entry in PUBLIC}
IN_MEMORY = [name for name, entry in CATALOGUE.items() if entry.containers == TABLES]
READ_ONLY_Y = {"histogram", "g_mean", "f_measure", "class_balance", "entropy"}


def refused(call, *arguments):
    with passes() as computed, pytest.raises(TypeError, match=r"Dask collection.*compute\(\)"):
        call(*arguments)
    return not computed


@each_collection
@pytest.mark.parametrize("name", IN_MEMORY)
def test_a_dask_table_is_refused(rng, name, collection):
    X, y = (in_memory(collection, data) for data in ENTRIES[name].data(rng))
    assert refused(ENTRIES[name].run, partitioned(X), partitioned(y) if name in READ_ONLY_Y else y)


@each_collection
@pytest.mark.parametrize("name", IN_MEMORY)
def test_a_dask_target_is_refused_unless_it_is_never_read(rng, name, collection):
    X, y = (in_memory(collection, data) for data in ENTRIES[name].data(rng))
    try:
        ENTRIES[name].run(X, y[:0])
    except ValueError:
        assert refused(ENTRIES[name].run, X, partitioned(y))
    else:
        with passes() as computed:
            ENTRIES[name].run(X, partitioned(y))
        assert not computed


@pytest.mark.parametrize("name", [name for name in IN_MEMORY if ENTRIES[name].use])
def test_a_fitted_estimator_refuses_it_too(rng, name):
    X, y = ENTRIES[name].data(rng)
    fitted = ENTRIES[name].make().fit(X, y)
    methods = [getattr(fitted, method) for method in ROW_BY_ROW if hasattr(fitted, method)]
    assert methods
    assert all(refused(method, partitioned(X)) for method in methods)
