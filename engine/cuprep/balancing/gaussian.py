"""New rows from normal distributions around a class's members."""

import math
from typing import Any, ClassVar

import numpy as np

from cuprep.arguments import integer, number
from cuprep.balancing.oversampler import Growth, OverSampler
from cuprep.searching import searched
from cuprep.tables import Table
from cuprep_kernels.interpolate import jitter, spacing
from cuprep_kernels.neighbors import search_work
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.transfer import to_backend

_SURE_DIGITS = 15  # of a float64


class GaussianOverSampler(OverSampler, public=True):
    """Grow classes with rows drawn from a normal distribution around each of their rows.

    In each column, the standard deviation is `scale` times the root mean square difference
    between the row and its nearest neighbours in its class. Every column keeps its type:
    integers and booleans are rounded to nearest, and stop at the ends of the type's range.

    Parameters
    ----------
    scale : float, default=1.0
        At 1, a new row lies as far from its seed as the seed's neighbours do, in the mean square.
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes grow, and to what size: see `SMOTE`.
    random_state : int, RandomState, Generator or None, default=None
        An integer gives the same rows on either back end.
    k_neighbors : int, default=5
        How many neighbours in its own class measure the spacing around a row.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of new rows in each class.

    Examples
    --------
    >>> from cuprep import GaussianOverSampler
    >>> sampler = GaussianOverSampler(scale=0.5, k_neighbors=1)
    >>> X, y = sampler.fit_resample([[0], [9], [50], [51], [52]], [1, 1, 0, 0, 0])
    >>> y.tolist()
    [1, 1, 0, 0, 0, 1]
    """

    _rules: ClassVar = OverSampler._rules | {
        "scale": number(lambda scale: 0 <= scale < math.inf, "that is finite and at least 0"),
        "k_neighbors": integer(1),
    }

    def __init__(
        self,
        scale: float = 1.0,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: int = 5,
    ) -> None:
        self.scale = scale
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.k_neighbors = k_neighbors

    def _check_class(self, growth: Growth) -> None:
        growth.require_neighbors("k_neighbors", self.k_neighbors)

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        members = growth.members()
        with searched(members, self.k_neighbors, search_work(*members.shape)) as X:
            rows = X.cells
            widths = spacing(rows, X.nearest(None, self.k_neighbors).rows)
            return around(members, rows, X.origin, seeds, widths * float(self.scale), key)


def around(
    members: Table, rows: Array, origin: np.ndarray, seeds: Array, widths: Array, key: int
) -> Table:
    """A normal draw around each seed, held in the range of each column's type.

    `rows` are the members' cells relative to `origin`, and `widths` their standard deviations.
    """
    ranges = np.array(
        [_range_of(members, j, declared) for j, declared in enumerate(_types(members))]
    )
    bounds = namespace(rows).asarray(ranges - origin[:, None])
    new = jitter(rows, to_backend(seeds, backend_of(rows)), widths, bounds, key)
    return members.typed(new, origin)


def _types(table: Table) -> list[Any]:
    """Each column's type, as its own library declares it."""
    if table.names is None:
        return [table.native.dtype] * table.n_columns
    types = table.native.schema.types if table.library == "pyarrow" else table.native.dtypes
    return [getattr(each, "pyarrow_dtype", each) for each in types]


def _range_of(table: Table, j: int, declared: Any) -> tuple[float, float]:
    if digits := getattr(declared, "precision", None):  # a decimal, which is read as floats
        top = (1 - 10.0 ** -min(digits, _SURE_DIGITS)) * 10.0 ** (digits - declared.scale)
        return -top, top
    dtype = table.values(j).dtype
    if dtype.kind == "b":
        return 0.0, 1.0
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return float(info.min), float(info.max)
