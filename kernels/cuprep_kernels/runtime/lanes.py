"""Scratch with an entry for each cell of a period, so that a loop over a run has no stride."""

import numpy as np

from cuprep_kernels.runtime.compiler import cpu_helper


@cpu_helper
def set_lanes(lanes: np.ndarray, column: int, width: int, value: float) -> None:
    """Give a value to all lanes of one of a run's columns."""
    if width == 1:  # which vectorises. A wide columnar table does this for each short column.
        for lane in range(len(lanes)):
            lanes[lane] = value
    else:
        for lane in range(column, len(lanes), width):
            lanes[lane] = value
