"""Random rows of a table that is all at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cuprep.arguments import BOOLEAN, NONE, SEED, integer, number, stream_keys
from cuprep.tables import Table, as_rows
from cuprep.tables.nominal import coded
from cuprep.tables.selection import beside, find_column, kept_rows
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend, to_host

_FRACTION = NONE | number(lambda v: 0 <= v < np.inf, "of at least 0")


def sample(
    X: Any,
    n: int | None = None,
    fraction: float | None = None,
    replace: bool = False,
    stratify: Any = None,
    random_state: Any = None,
    *,
    y: Any = None,
) -> Any:
    """Draw rows at random, and give them in random order. No other row is read.

    Parameters
    ----------
    X : table or column
    n : int, optional
        How many rows. Give this or `fraction`.
    fraction : float, optional
        The share of the rows, rounded to the nearest count, and to one at least unless it is 0.
    replace : bool, default=False
        Whether a row may be drawn again.
    stratify : column name or a value for each row, optional
        Each stratum gets its proportional count, rounded up or down at random so that all rows
        have the same chance. Missing values are a stratum. An array's columns go by position.
    random_state : int, RandomState, Generator or None, default=None
    y : column, optional
        Values that stay with their rows.

    Returns
    -------
    The rows, in the container of `X`. Given `y`, the pair `(X, y)`.

    Examples
    --------
    >>> from cuprep import sample
    >>> labels = ["a"] * 80 + ["b"] * 20
    >>> sorted(sample(labels, 5, stratify=labels).tolist())
    ['a', 'a', 'a', 'a', 'b']
    """
    (NONE | integer(0)).check("n", n)
    _FRACTION.check("fraction", fraction)
    BOOLEAN.check("replace", replace)
    SEED.check("random_state", random_state)
    table = as_rows(X)
    count = _count(table, n, fraction, replace)
    keys = stream_keys(random_state, 3)
    if stratify is not None:
        with _strata(table, stratify) as codes:
            return kept_rows(table, _stratified(codes, count, replace, keys), y)
    with place_of_draws(table) as place:
        choose = random.integers if replace else random.distinct
        return kept_rows(table, choose(place, keys[0], count, table.n_rows), y)


@contextmanager
def place_of_draws(table: Table) -> Iterator[Array]:
    """An array on the back end that draws this table's rows. The table itself never moves."""
    with chosen_backend(0, 0, table.gpu_data) as backend:
        yield to_backend(np.zeros(1), backend)


def _count(table: Table, n: int | None, fraction: float | None, replace: bool) -> int:
    if n is not None and fraction is None:
        count, asked = int(n), f"n={n}"
    elif fraction is not None and n is None:
        count = max(round(float(fraction) * table.n_rows), int(fraction > 0))
        asked = f"fraction={fraction}"
    else:
        raise ValueError("give the size of the sample as either n or fraction, and not as both")
    if not replace and (count > table.n_rows or (fraction or 0) > 1):
        raise ValueError(
            f"{asked} asks for more than the {table.n_rows:,} rows of X: "
            "ask for fewer, or pass replace=True"
        )
    cell_bytes = table.native.itemsize if table.library == "numpy" else 4
    where = "cpu" if table.gpu_data is None else "cuda"
    require_room(f"a sample of {count:,} rows", count * (8 + table.n_columns * cell_bytes), where)
    return count


@contextmanager
def _strata(table: Table, stratify: Any) -> Iterator[Array]:
    """A code for each row's stratum."""
    is_label = isinstance(stratify, tuple) and stratify in (table.names or ())
    if is_label or isinstance(stratify, str | bytes) or not hasattr(stratify, "__len__"):
        source, columns = table, find_column(table, stratify, "stratify")
        if len(columns) > 1:
            raise ValueError(f"stratify names {stratify!r}, as {len(columns)} columns are named")
    else:
        source, columns = beside(table, stratify, "stratify"), [0]
    with coded(source, columns=columns) as ((codes,), _):
        yield codes


def _stratified(codes: Array, count: int, replace: bool, keys: list[int]) -> Array:
    xp = namespace(codes)
    sizes = to_host(xp.bincount(codes)).astype(np.int64)
    places = random.within_groups(codes, keys[0], _quotas(sizes, count, keys[1]), sizes, replace)
    narrow = codes.astype(np.min_scalar_type(len(sizes) - 1), copy=False)  # for a radix sort
    members = xp.argsort(narrow, kind="stable")
    return members[places[random.distinct(codes, keys[2], count, count)]]


def _quotas(sizes: np.ndarray, count: int, key: int) -> np.ndarray:
    """Shares of `count`, each rounded up with the chance of its fraction, which add up to it.

    Rounding the largest fractions up would never draw from the smallest strata.
    """
    total, rng = int(sizes.sum()), np.random.default_rng(key)
    whole, rest = divmod(count, total)
    quotas, fractions = np.divmod(sizes * rest, total)
    order = rng.permutation(len(sizes))
    quotas[order] += np.diff((fractions[order].cumsum() + rng.integers(total)) // total, prepend=0)
    return quotas + sizes * whole
