"""Random rows of a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import singledispatch

import numpy as np

from cuprep.base.arguments import BOOLEAN, NONE, SEED, Seed, integer, number, stream_keys
from cuprep.data import Table, giving_cudf
from cuprep.data.nominal import coded
from cuprep.data.rows import require_room_for
from cuprep.data.selection import aligned_column, find_column, kept_rows
from cuprep.data.sources import Source, open_source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend, to_host

_FRACTION = NONE | number(lambda v: 0 <= v < np.inf, "of at least 0")


@giving_cudf
def sample(
    X: TableLike,
    n: int | None = None,
    fraction: float | None = None,
    replace: bool = False,
    stratify: object = None,
    random_state: Seed = None,
    *,
    y: ColumnLike | None = None,
) -> Container:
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

    Notes
    -----
    A Dask collection gives lazy ones with the rows that memory would give, in the same order and
    in partitions about as long as those of `X`. The call counts the rows, or the strata of each
    partition, in one pass (none if the chunks' sizes are known; one more for each of `y` and
    `stratify` that must be counted apart). The client holds a value and a count for each stratum
    in each partition. Computing the result reads `X` once, and moves only the drawn rows, with 24
    bytes for each, and a column's categories once for each pair of partitions that trade rows.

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
    if (n is None) == (fraction is None):
        raise ValueError("give the size of the sample as either n or fraction, and not as both")
    with open_source(
        X, y, strata=stratify, reading="sample", is_distributed=True, takes_column=True
    ) as source:
        return draw(source, n, fraction, replace, random_state)


@singledispatch
def draw(
    source: Source, n: int | None, fraction: float | None, replace: bool, seed: Seed
) -> Container:
    """Return the result of `sample`."""
    table, y = source.table, source.y
    count = sample_size(table, n, fraction, replace)
    require_room_for("a sample", count, table, index_bytes=8)
    keys = stream_keys(seed, 3)
    if source.strata is not None:
        column = column_of_strata(table, source.strata)
        strata = aligned_column(table, source.strata, "stratify") if column is None else table
        with coded(strata, columns=[column or 0]) as ((codes,), _):
            return kept_rows(table, _stratified(codes, count, replace, keys), y)
    with place_of_draws(table) as place:
        choose = random.integers if replace else random.distinct
        return kept_rows(table, choose(place, keys[0], count, table.n_rows), y)


@contextmanager
def place_of_draws(table: Table) -> Iterator[Array]:
    """Yield an array on the back end that draws this table's rows. The table itself never moves."""
    with chosen_backend(0, 0, table.gpu_data) as backend:
        yield to_backend(np.zeros(1), backend)


def sample_size(table: Table, n: int | None, fraction: float | None, replace: bool) -> int:
    if fraction is None:
        count, asked = int(n or 0), f"n={n}"
    else:
        count = max(round(float(fraction) * table.n_rows), int(fraction > 0))
        asked = f"fraction={fraction}"
    if not replace and (count > table.n_rows or (fraction or 0) > 1):
        raise ValueError(
            f"{asked} asks for more than the {table.n_rows:,} rows of X: "
            "ask for fewer, or pass replace=True"
        )
    return count


def column_of_strata(table: Table, stratify: object) -> int | None:
    """Return the column that `stratify` names, or None if it has values of its own."""
    is_label = isinstance(stratify, tuple) and stratify in (table.names or ())
    if not (is_label or isinstance(stratify, str | bytes)) and hasattr(stratify, "__len__"):
        return None
    columns = find_column(table, stratify, "stratify")
    if len(columns) > 1:
        raise ValueError(f"stratify names {stratify!r}, as {len(columns)} columns are named")
    return columns[0]


def _stratified(codes: Array, count: int, replace: bool, keys: list[int]) -> Array:
    xp = namespace(codes)
    sizes = to_host(xp.bincount(codes)).astype(np.int64)
    quotas = stratum_quotas(sizes, count, keys[1])
    places = random.within_groups(codes, keys[0], quotas, sizes, replace)
    narrow = codes.astype(np.min_scalar_type(len(sizes) - 1), copy=False)  # for a radix sort
    members = xp.argsort(narrow, kind="stable")
    return members[places[random.distinct(codes, keys[2], count, count)]]


def stratum_quotas(sizes: np.ndarray, count: int, key: int) -> np.ndarray:
    """Return shares that add up to `count`, each rounded up with the chance of its fraction.

    Rounding the largest fractions up would never draw from the smallest strata.
    """
    total, rng = int(sizes.sum()), np.random.default_rng(key)
    whole, rest = divmod(count, total)
    shares = sizes.astype(np.int64 if total < 2**31 else object) * rest  # which must not overflow
    quotas, fractions = shares // total, shares % total
    order = rng.permutation(len(sizes))
    quotas[order] += np.diff(
        (fractions[order].cumsum() + int(rng.integers(total))) // total, prepend=0
    )
    return quotas.astype(np.int64) + sizes * whole
