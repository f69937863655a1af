"""The algorithms that move rows between the partitions of a Dask collection."""
