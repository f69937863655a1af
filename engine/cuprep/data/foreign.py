"""Data for the estimators of other libraries."""

import sklearn
from sklearn.utils import get_tags

from cuprep.data import as_rows, is_dask, is_scanned
from cuprep.data.adapters.cudf import as_pandas, is_cudf
from cuprep.data.sources.opening import as_scan
from cuprep.data.types import Container
from cuprep_kernels.indicators import sparse_to_backend
from cuprep_kernels.runtime.arrays import is_on_gpu
from cuprep_kernels.runtime.calls import device_of
from cuprep_kernels.runtime.transfer import to_host

_GPU_LIBRARIES = "cuml", "xgboost"


def for_estimator(estimator: object, data: Container) -> Container:
    """Return X or y in host memory, unless the estimator is made for where it lies."""
    module = type(estimator).__module__
    if is_scanned(data) and not isinstance(data, str):
        data = as_scan(data).for_passes(is_one=True).load()
    if is_dask(data):
        if "dask" in module or type(estimator).__name__.startswith("Dask"):
            return data
        data = data.compute()
    if module.partition(".")[0] in _GPU_LIBRARIES:
        return data
    may_ask = sklearn.get_config()["array_api_dispatch"] and hasattr(estimator, "__sklearn_tags__")
    if may_ask and device_of(data) is not None and get_tags(estimator).array_api_support:
        return data
    return on_host(data)


def on_host(data: Container) -> Container:
    """Return any GPU container as its counterpart on the host."""
    if is_cudf(data):
        return as_pandas(data)
    if hasattr(data, "tocsr") and is_on_gpu(getattr(data, "data", None)):
        return sparse_to_backend(data, "cpu")
    return data if device_of(data) is None else to_host(as_rows(data).native)
