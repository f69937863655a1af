"""A line as sums of float32 parts, with which a GPU maps float32 cells without float64.

The line is `(x - root) * scale`, so nothing cancels after the one exact subtraction. A result is
within about 2**-46 of its own size before it is rounded.
"""

import numpy as np

ROOT, SCALE, FILLED = 0, 3, 5  # three parts, two parts, and the result for a missing cell
_LARGEST = 2.0**60  # between this and its reciprocal, no part overflows or loses digits


def float32_pair(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return float64 values rounded to float32, and what that loses."""
    high = values.astype(np.float32)
    return high, (values - high).astype(np.float32)


def split_line(line: np.ndarray) -> np.ndarray | None:
    """Return the rows of parts for `coefficients`, or None if float32's range is too narrow."""
    centre, scale, offset, *fills = line
    with np.errstate(all="ignore"):
        step = offset / scale
        root = (centre - step).astype(np.float32)
        reach = np.maximum(np.abs(centre), np.abs(step))
        sizes = np.abs([scale, np.where(reach == 0, 1.0, reach)])
        if ((sizes > _LARGEST) | (sizes < 1 / _LARGEST)).any():
            return None
        filled = ((fills[0] if fills else np.nan) - centre) * scale + offset
        rest = float32_pair((centre - root) - step)
        return np.array([root, *rest, *float32_pair(scale), filled], np.float32)
