"""The attributes of a fitted PCA."""

from typing import Any

import numpy as np

from cuprep.accumulators.centres import split_mean, without_cells
from cuprep.data.cells import in_precision
from cuprep.reduction.components.axes import Axes
from cuprep_kernels.moments import Moments


def state_of_rows(summary: Moments, dtype: np.dtype) -> dict[str, Any]:
    """What there is before the rows make a model."""
    mean, residue = split_mean(summary, dtype)
    return {
        "mean_": mean,
        "n_samples_": int(summary.n_values[0]),
        "_mean_residue": residue,
        "_moments": np.array(without_cells(summary)),
    }


def state_of_axes(axes: Axes, summary: Moments, dtype: np.dtype) -> dict[str, Any]:
    squares, n_rows = axes.squares, int(summary.n_values[0])
    n_dropped, dof = min(n_rows, len(summary.origin)) - len(squares), n_rows - 1
    variances = in_precision(squares / dof, dtype)
    return state_of_rows(summary, dtype) | {
        "components_": np.ascontiguousarray(axes.vectors, dtype),
        "explained_variance_": variances,
        "explained_variance_ratio_": (squares / (summary.squares.sum() or 1)).astype(dtype),
        "singular_values_": np.sqrt(squares).astype(variances.dtype),
        "noise_variance_": float(axes.rest / dof / n_dropped) if n_dropped else 0.0,
        "n_components_": len(squares),
        "_scatter": axes.scatter,
        "_root": axes.root,
        "_rounding": (len(squares), axes.rounding * summary.squares),
    }
