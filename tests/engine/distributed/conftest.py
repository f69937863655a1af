import dask
import pytest


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    """The virtual GPU serves one thread. A test that starts a cluster uses its client instead."""
    with dask.config.set(scheduler="synchronous"):
        yield
