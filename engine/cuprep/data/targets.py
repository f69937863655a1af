"""Reading `y`, as classes or as numbers."""

from collections.abc import Collection, Container, Hashable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import accumulate
from numbers import Number
from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep.data.cells import plain
from cuprep.data.identifiers import code_counts
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import dense

_MANY_CLASSES = 100
_FEW_CLASSES = 8  # for which a pass each is quicker than one sort
_TELLING = 2**16  # a partition this long shows by itself that y is continuous
_CONTINUOUS = "Unknown label type: {} is continuous, and must hold classes: cut it into bins first"


class Classes(NamedTuple):
    codes: Array  # 1 for the first class
    counts: dict[Hashable, int]  # in the order of the codes

    def require_several(self) -> None:
        if len(self.counts) < 2:
            (only,) = self.counts
            raise ValueError(f"y has only one class, {only!r}, and balancing needs two")


def require_target(y: object, user: object) -> None:
    if y is None:
        raise ValueError(f"{type(user).__name__} requires y to be passed, but the target y is None")


def as_target(y: object, table: Table, user: object) -> Table:
    """`y`, which must have a value for each row of the table."""
    require_target(y, user)
    return aligned_column(table, y, "y")


@contextmanager
def classes_of(target: Table) -> Iterator[Classes]:
    """Each row's class. Inside the block, the device that holds the codes is current."""
    with coded(target) as ((codes,), (labels,)):
        n_missing, *sizes = code_counts(codes, len(labels)).tolist()
        names = _class_names(labels, n_missing, "y")
        if _look_continuous(labels, target):
            raise ValueError(_CONTINUOUS.format("y"))
        yield Classes(codes, dict(zip(names, sizes, strict=True)))


@contextmanager
def classes_of_partition(target: Table) -> Iterator[Classes]:
    """`classes_of` for some of y's rows. Give the merged labels to `require_few_classes`."""
    with coded(target) as ((codes,), (labels,)):
        names = class_labels(labels, codes, "y")
        if target.n_rows >= _TELLING:
            require_few_classes(names, target.n_rows)
        sizes = code_counts(codes, len(labels))[1:].tolist()
        yield Classes(codes, dict(zip(names, sizes, strict=True)))


def require_few_classes(labels: Collection[Hashable], n_rows: int) -> None:
    """Refuse numbers that are mostly distinct: they are amounts or identifiers."""
    if _are_many(len(labels), n_rows) and all(isinstance(label, Number) for label in labels):
        raise ValueError(_CONTINUOUS.format("y"))


def class_labels(labels: np.ndarray, codes: Array, name: str) -> list[Hashable]:
    """A coded column's labels as plain values, if each row has one that can name a class."""
    return _class_names(labels, 0 if codes.min() else int((codes == 0).sum()), name)


def _class_names(labels: np.ndarray, n_missing: int, name: str) -> list[Hashable]:
    if n_missing:
        raise ValueError(f"{name} has {n_missing:,} missing labels (NaN): drop those rows")
    floats = _floats(labels)
    if np.isinf(floats).any():
        raise ValueError(f"{name} has infinite values, and must hold class labels")
    if _has_fractions(floats):
        raise ValueError(_CONTINUOUS.format(name))
    return listed(labels)


def listed(labels: np.ndarray) -> list[Hashable]:
    """As plain values, but for times, which `tolist` can turn into integers."""
    return list(labels) if labels.dtype.kind in "mM" else plain(labels).tolist()


def require_comparable(
    first: list[Hashable], name: str, second: list[Hashable], other_name: str
) -> None:
    """Refuse two lists of labels, of which one is all text and the other has none."""
    if {isinstance(x, str) for x in first}.isdisjoint(isinstance(x, str) for x in second):
        raise ValueError(
            f"{name} has labels such as {first[0]!r}, and {other_name} such as {second[0]!r}: "
            "give both as text, or neither"
        )


def numbers_of(target: Table) -> Array:
    """Finite floats, which for large integers are distances from one origin."""
    if target.kind(0) != "numeric":
        raise ValueError("y must hold numbers for this step, and holds text or other values")
    with target.numbers() as numbers:
        values = dense(numbers)[:, 0]
        if not numbers.xp.isfinite(values).all():
            raise ValueError("y has missing (NaN) or infinite values: drop those rows")
        return values


def is_continuous(target: Table) -> bool:
    """Whether its numbers have fractions, or are too many different ones to be classes."""
    if target.kind(0) != "numeric":
        return False
    if target.is_float(0) and _has_fractions(target.values(0)):
        return True  # with no need to hash and sort every value
    with coded(target) as (_, (labels,)):
        return _look_continuous(labels, target)


def _look_continuous(labels: np.ndarray, target: Table) -> bool:
    is_mostly_distinct = _are_many(len(labels), target.n_rows)
    return (is_mostly_distinct and target.kind(0) == "numeric") or has_fractions(labels)


def has_fractions(labels: np.ndarray) -> bool:
    """Whether some of these labels, which may be of any type, are numbers that are not whole."""
    return _has_fractions(_floats(labels))


def _are_many(n_labels: int, n_rows: int) -> bool:
    return n_labels > max(_MANY_CLASSES, n_rows / 2)


def _floats(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object:
        return np.array([float(x) for x in labels if isinstance(x, float | np.floating | Decimal)])
    return labels if labels.dtype.kind == "f" else np.empty(0)


def _has_fractions(values: Array) -> bool:
    return bool((namespace(values).floor(values) < values).any())


def _few_classes(classes: Classes) -> int:
    """A GPU would wait for each class's pass, and sorts small codes in one."""
    return 0 if is_on_gpu(classes.codes) else _FEW_CLASSES


def by_class(classes: Classes) -> Array:
    """All rows, class after class, and in their own order within a class."""
    if len(classes.counts) <= _few_classes(classes):
        members = [rows for _, rows in members_of(classes, classes.counts)]
        return namespace(classes.codes).concatenate(members)
    narrow = classes.codes.astype(np.min_scalar_type(len(classes.counts)), copy=False)
    return namespace(narrow).argsort(narrow, kind="stable")  # a radix sort, up to 16 bits


def members_of(classes: Classes, wanted: Container[Hashable]) -> Iterator[tuple[Hashable, Array]]:
    """The rows of each class whose label is among those `wanted`."""
    chosen = {label: code for code, label in enumerate(classes.counts, 1) if label in wanted}
    if len(chosen) <= _few_classes(classes):
        for label, code in chosen.items():
            yield label, namespace(classes.codes).flatnonzero(classes.codes == code)
    else:
        rows, ends = by_class(classes), [0, *accumulate(classes.counts.values())]
        for label, code in chosen.items():
            yield label, rows[ends[code - 1] : ends[code]]
