"""Compression by narrower types."""

from cuprep.base.arguments import number
from cuprep.data import as_rows, giving_cudf
from cuprep.data.types import Container, TableLike

_TOLERANCE = number(lambda share: 0 <= share < 1, "of at least 0 and below 1")


@giving_cudf
def shrink(X: TableLike, tolerance: float = 0) -> Container:
    """The same table in the narrowest types, with categories for repeated text.

    A column changes its type only if that makes it smaller. Names, index, missing cells and
    existing categories stay as they are. Floats stay floats, and integers stay integers. An array
    gets one type for all its columns.

    Parameters
    ----------
    X : array, frame or series
    tolerance : float, default=0
        The relative error allowed in each cell. At 0 every cell compares equal afterwards.
        A column of whole numbers is never rounded, even if its type is a float. float16 is
        used only from 2**-11, which is its own rounding error.

    Returns
    -------
    A table of X's own kind, on its device.

    Examples
    --------
    >>> from cuprep import shrink
    >>> shrink([[1, 200], [3, 4]]).dtype.name
    'uint8'
    >>> shrink([[0.1]]).dtype.name, shrink([[0.1]], tolerance=1e-6).dtype.name
    ('float64', 'float32')
    """
    _TOLERANCE.check("tolerance", tolerance)
    return as_rows(X).narrowed(float(tolerance))
