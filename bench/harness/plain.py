"""Steps that several of the plain CuPy and PyTorch peers share."""

from typing import Any

from bench.harness.arrays import library
from bench.harness.libraries import cp, torch


def column_means(X: Any) -> Any:
    if library(X) == "torch":
        return X.mean(0)
    # CuPy's `mean(axis=0)` leaves most of the GPU idle on a narrow table; a product does not.
    return cp.ones(len(X), X.dtype) @ X / len(X)


def centred_and_covariance(X: Any) -> tuple[Any, Any]:
    centred = X - column_means(X)
    return centred, centred.T @ centred / (len(X) - 1)


def torch_neighbors(queries: Any, rows: Any, count: int) -> Any:
    """Positions of the nearest rows by `cdist` and `topk`, 4 GB of distances at a time."""
    parts = queries.split(max(2**30 // len(rows), 1))
    return torch.cat([torch.cdist(part, rows).topk(count, largest=False)[1] for part in parts])
