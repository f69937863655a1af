"""The algorithms that move rows between the partitions of a Dask collection.

An area writes such a step for a `Source` in memory, under `functools.singledispatch`. A module
here registers its form for a `DaskSource`. Opening one loads this package.
"""

from cuprep.distributed import describe, duplicates, kmeans, local_outlier_factor, sampling, smote

__all__ = ["describe", "duplicates", "kmeans", "local_outlier_factor", "sampling", "smote"]
