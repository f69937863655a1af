"""The algorithms that move rows between the partitions of a Dask collection.

An area writes such a step for a `Source` in memory, under `functools.singledispatch`. A module
here registers its form for a `DaskSource`. Opening one loads this package.
"""

from cuprep.distributed import kmeans  # noqa: F401
