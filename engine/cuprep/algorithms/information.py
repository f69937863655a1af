"""How much each column tells about the classes, and whether that is beyond chance."""

import operator
from collections.abc import Sized
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from cuprep.algorithms import significance
from cuprep.algorithms.bins import by_column
from cuprep.algorithms.splitting import mdl_places
from cuprep.data import Table
from cuprep.data.identifiers import code_counts, is_identifier
from cuprep.data.nominal import coded
from cuprep.data.selection import find_columns, unless_all
from cuprep.data.targets import classes_of
from cuprep.data.types import Columns
from cuprep.parsing.ordering import quantity_codes
from cuprep_kernels.contingency import contingency
from cuprep_kernels.ranks import as_numbers
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.by_column import as_index, batch_width
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.tally import ClassCounts, class_splits, class_totals, scores, tally_classes

_SMALL_TABLE = 2**16  # cells
_BATCHED_TABLE = 2**12  # cells, up to which padding a table to its batch's shape costs little
_LONG = 2**16  # rows from which counting a column is worth a thread
_COLUMNS_AT_ONCE = 8
_MISSING_LEVEL = 0.01  # the p-value at which being missing counts
_TELLING_SHARE = 0.2  # of the classes' entropy


class Gain(NamedTuple):
    """What one column tells about the classes, in the rows that have both a value and a class."""

    bits: float
    share: float  # those rows, of all that have a class
    is_identifier: bool  # then its gain is high, and predicts nothing

    @property
    def discounted(self) -> float:
        """The gain for a row of the whole table, as in C4.5: a missing cell tells nothing."""
        return self.bits * self.share


class Finding(NamedTuple):
    gain: Gain
    evidence: significance.Significance = significance.Significance()
    missing_bits: float = 0.0  # what being missing tells, if that is beyond chance

    @property
    def bits(self) -> float:
        """The gain for a row of the whole table, with missing as one more level."""
        return self.gain.discounted + self.missing_bits


_NO_VALUES = Finding(Gain(0.0, 0.0, False))


class _Classes(NamedTuple):
    codes: Array  # 1 for the first class
    size: int
    are_tested: bool


def entropy_of(counts: np.ndarray) -> float:
    return float((counts * np.log2(counts.sum() / counts)).sum() / counts.sum())


def findings(table: Table, target: Table, categorical: Columns, *, tested: bool) -> list[Finding]:
    """Each column's gain. If `tested`, with its evidence, and then there must be two classes."""
    listed = listed_columns(table, categorical)
    table, target = rows_with_target(table, target)
    with classes_of(target) as (codes, counts):
        classes = _Classes(codes, len(counts), tested)
    if tested and classes.size == 1:
        raise ValueError("y has only one class, so no column can tell anything about it")
    numeric = [j for j in range(table.n_columns) if j not in listed and is_quantity(table, j)]
    gains: dict[int, Finding] = {}
    for group in table.groups(numeric):
        chosen = unless_all(table, group)
        with table.numbers(columns=chosen, allow_missing=True) as X:
            summary = table.summary(X, columns=chosen, allow_missing=True, for_squares=False)
            gains.update(zip(group, _after_cutting(X, classes), strict=True))
        for i in np.flatnonzero(summary.is_constant):  # these may still differ by rounding
            gains[group[i]] = Finding(gains[group[i]].gain._replace(bits=0.0))
    for others in table.groups([j for j in range(table.n_columns) if j not in gains]):
        gains.update(zip(others, _of_coded(table, others, listed, classes), strict=True))
    gappy = sorted(j for j, found in gains.items() if tested and 0 < found.gain.share < 1)
    for some in spans(len(gappy), batch_width(table.n_rows, backend_of(classes.codes))):
        masks = _missing_masks(table, gappy[some], backend_of(classes.codes))
        for j, found in zip(
            gappy[some], _of_missing(masks, classes.codes, classes.size), strict=True
        ):
            gains[j] = _with_missing(gains[j], found, classes)
    return [gains[j] for j in range(table.n_columns)]


def _missing_masks(table: Table, columns: list[int], backend: str) -> Array:
    if table.gpu_data is not None and (block := table.block()) is not None:
        return to_backend(namespace(block).isnan(block[:, columns]).T, backend)
    masks = [to_backend(table.missing_mask(j), backend) for j in columns]
    return namespace(masks[0]).stack(masks)


def _with_missing(found: Finding, of_missing: Finding, classes: _Classes) -> Finding:
    """Add what being missing tells. An identifier is judged by that alone, if it tells much."""
    if of_missing.evidence.pvalue > _MISSING_LEVEL:
        return found
    if found.gain.is_identifier:
        return of_missing if _tells_much(of_missing, classes.codes, classes.size) else found
    pvalue = min(found.evidence.pvalue, 2 * of_missing.evidence.pvalue)
    surplus = max(found.evidence.surplus, 0) + of_missing.evidence.surplus
    return Finding(found.gain, significance.Significance(pvalue, surplus), of_missing.bits)


def _of_missing(masks: Array, classes: Array, n_classes: int) -> list[Finding]:
    tables = _joint_counts(masks.astype(classes.dtype, order="C") + 1, 2, classes, n_classes)
    return [_gain(*each, len(classes), tested=True) for each in tables]


def _tells_much(found: Finding, classes: Array, n_classes: int) -> bool:
    whole = entropy_of(code_counts(classes, n_classes)[1:])
    return found.evidence.pvalue <= _MISSING_LEVEL and found.bits >= _TELLING_SHARE * whole


def are_telling(is_absent: Array, classes: Array, n_classes: int) -> bool:
    """Whether being missing tells enough of the classes to keep an identifier for that alone."""
    (found,) = _of_missing(to_backend(is_absent, backend_of(classes))[None], classes, n_classes)
    return _tells_much(found, classes, n_classes)


def rows_with_target(table: Table, target: Table) -> tuple[Table, Table]:
    if not (is_absent := target.missing_mask(0)).any():
        return table, target
    if is_absent.all():
        raise ValueError("y has only missing values")
    rows = namespace(is_absent).flatnonzero(~is_absent)
    return table.take(rows), target.take(rows)


def listed_columns(table: Table, categorical: Columns) -> set[int]:
    if categorical is None or (isinstance(categorical, Sized) and not len(categorical)):
        return set()
    if np.iterable(categorical) and any(isinstance(x, bool | np.bool_) for x in categorical):
        raise ValueError("categorical must list columns by name or position, and is a mask")
    return set(find_columns(table, categorical, "categorical"))


def is_quantity(table: Table, j: int) -> bool:
    if (block := table.block()) is not None:
        return block.dtype != bool
    return table.kind(j) == "numeric" and table.dtype_of(j).kind != "b"


def _of_coded(
    table: Table, columns: list[int], listed: set[int], classes: _Classes
) -> list[Finding]:
    with coded(table, columns=columns) as (codes, labels):
        y = to_backend(classes.codes, backend_of(codes))

        def by_order(i: int) -> list[Finding | None]:
            j = columns[i]
            order = None if j in listed else quantity_codes(table, j, codes[i], labels[i])
            return [None] if order is None else [*_after_cutting(as_numbers(order[None]), classes)]

        def by_counts(some: list[int]) -> list[Finding]:
            pairs = _joint_counts(codes[as_index(some)], max(sizes[some]), y, classes.size)
            return [
                _gain(*x, table.n_rows, is_nominal=True, tested=classes.are_tested) for x in pairs
            ]

        at_once = _COLUMNS_AT_ONCE if table.n_rows > _LONG and not is_on_gpu(codes) else 1
        found = dict(enumerate(fold(by_order, operator.iadd, range(len(columns)), at_once)))
        sizes, nominal = np.array(list(map(len, labels))), [i for i in found if found[i] is None]
        small = [i for i in nominal if sizes[i] * classes.size <= _BATCHED_TABLE]
        batches = [
            small[some] for some in spans(len(small), batch_width(table.n_rows, backend_of(y)))
        ]
        batches += [[i] for i in nominal if sizes[i] * classes.size > _BATCHED_TABLE]
        if batches:
            counted = fold(by_counts, operator.iadd, batches, at_once)
            found.update(zip(chain.from_iterable(batches), counted, strict=True))
        return [each for each in found.values() if each is not None]


def _after_cutting(X: Matrix, classes: _Classes) -> list[Finding]:
    """The table that finds a column's cuts also counts its bins, so no cell is read again."""
    criterion = scores.entropy(X.xp, X.n_rows, classes.size)

    def gains(_: Array, table: ClassCounts, columns: np.ndarray) -> list[Finding]:
        places = mdl_places(table, columns, criterion, None)
        edges = [[a, *own, b] for (a, b), own in zip(columns.tolist(), places, strict=True)]
        bins = np.array([ends for own in edges for ends in pairwise(own)], np.int64)
        n_bins, n_values = (
            np.array([len(own) + 1 for own in places]),
            np.diff(columns)[:, 0].tolist(),
        )
        counts = by_column(class_totals(table, bins, classes.size), n_bins)
        found = [_gain(*_occupied(own), X.n_rows) for own in counts]
        tested = [c for c, n in enumerate(n_values) if classes.are_tested and n > 1]

        def test(c: int, bits: float, n_cuts: int) -> significance.Significance:
            return significance.of_cuts(bits, n_cuts, n_values[c], counts[c].sum(axis=0))

        evidence = {
            c: test(c, found[c].gain.bits * counts[c].sum(), len(places[c])) for c in tested
        }
        # The best single cut may be beyond chance though it is too weak for the discretizer, or
        # though many cuts leave too few rows in each cell to test.
        if doubtful := [
            c for c in tested if len(places[c]) != 1 and evidence[c].pvalue > significance.CERTAIN
        ]:
            singles = class_splits(table, columns[doubtful], criterion).gains.tolist()
            for c, bits in zip(doubtful, singles, strict=True):
                many, single = evidence[c], test(c, bits, 1)
                evidence[c] = significance.Significance(
                    min(many.pvalue, single.pvalue), max(many.surplus, single.surplus)
                )
        return [x._replace(evidence=evidence.get(c, x.evidence)) for c, x in enumerate(found)]

    return tally_classes(X, range(X.n_columns), to_backend(classes.codes, X.backend) - 1, gains)


def _occupied(counts: Array) -> tuple[Array, Array, Array]:
    levels, classes = namespace(counts).nonzero(counts)
    return levels, classes, counts[levels, classes]


def _joint_counts(
    batch: Array, n_levels: int, y: Array, n_classes: int
) -> list[tuple[Array, Array, Array]]:
    """For each coded column, the level, class and count of each pair that occurs.

    Memory is no larger than the rows.
    """
    xp, width = namespace(batch), len(batch)
    if n_levels * n_classes <= max(_SMALL_TABLE, len(y)):
        pairs = np.column_stack([np.arange(width), np.full(width, width)])
        tables = contingency(xp.concatenate([batch, y[None]]), pairs, (int(n_levels), n_classes))
        return list(map(_occupied, to_host(tables)))
    found = [
        xp.unique((x.astype(np.int64) * n_classes + y - 1)[x > 0], return_counts=True)
        for x in batch
    ]
    return [(keys // n_classes, keys % n_classes, counts) for keys, counts in found]


def _gain(
    levels: Array,
    classes: Array,
    counts: Array,
    n_rows: int,
    *,
    is_nominal: bool = False,
    tested: bool = False,
) -> Finding:
    """Each term compares a count with its expected value, so independence gives exactly 0."""
    if not len(counts):
        return _NO_VALUES
    xp, total, counts = namespace(counts), int(counts.sum()), counts.astype(np.float64)
    by_level, by_class = xp.bincount(levels, counts), xp.bincount(classes, counts)
    ratios = counts * total / (by_level.take(levels) * by_class.take(classes))
    bits = max(float((counts * xp.log2(ratios)).sum()) / total, 0.0)
    found = Gain(
        bits, total / n_rows, is_nominal and is_identifier(np.append(0, to_host(by_level)))
    )
    if not tested:
        return Finding(found)
    pearson = max(float((counts * ratios).sum()) - total, 0.0)
    return Finding(found, significance.of_categories(bits * total, pearson, by_level, by_class))
