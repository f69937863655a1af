"""`sampling_strategy`: the final size of each class, and the samplers that follow it."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Literal, Self, TypeAlias

from sklearn.utils import Tags

from cuprep.base.arguments import Rule, number, one_of
from cuprep.base.misspelt import named
from cuprep.base.sampler import Sampler
from cuprep.data import Table, as_table
from cuprep.data.sources import Source
from cuprep.data.targets import Classes, as_target, classes_of
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep_kernels.runtime.transfer import dense

ClassSizes: TypeAlias = dict[Hashable, int]
_Words: TypeAlias = Literal["auto", "not minority", "not majority", "all"]
_Sizes: TypeAlias = float | Mapping | Callable[[Container], Mapping]
Strategy: TypeAlias = _Words | Literal["minority"] | _Sizes
UnderStrategy: TypeAlias = _Words | Literal["majority"] | _Sizes
CleaningStrategy: TypeAlias = _Words | Literal["majority"] | list

_SIZES = number(lambda ratio: 0 < ratio <= 1, "above 0, up to 1") | Rule(
    lambda v: isinstance(v, Mapping) or callable(v), "a dict or a function that gives one"
)
STRATEGY = one_of("auto", "not majority", "minority", "not minority", "all") | _SIZES
_SHRINKING = one_of("auto", "not minority", "majority", "not majority", "all")
UNDER_STRATEGY = _SHRINKING | _SIZES
CLEANING_STRATEGY = _SHRINKING | Rule(lambda v: isinstance(v, list), "a list of classes")

_NUDGE = 1 + 1e-15  # 100 * 0.29 is just under 29


class BalancingSampler(Sampler):
    """A sampler that needs classes, and brings each to the size that `sampling_strategy` says."""

    sampling_strategy: Strategy | UnderStrategy | CleaningStrategy

    @named
    def fit(self, X: TableLike, y: ColumnLike) -> Self:  # type: ignore[override]
        """Check the data, and work out `sampling_strategy_`."""
        return super().fit(X, y)

    @property
    def _takes_sparse(self) -> bool:
        return True

    def _fit(self, source: Source) -> None:
        with self._fitted_classes(source):
            pass

    @contextmanager
    def _fitted_classes(self, source: Source) -> Iterator[tuple[Table, Classes]]:
        """Check the cells, assign `sampling_strategy_`, and yield y with its classes."""
        target, labels = _read_target(source, self)
        self._check_cells(source.table)
        with classes_of(labels) as classes:
            self._fit_strategy(classes.counts, source.y if labels is target else labels.native)
            yield target, classes

    def _check_cells(self, table: Table) -> None:
        """Refuse a table that this sampler cannot work on."""

    def _fit_strategy(self, counts: ClassSizes, y: ColumnLike | None) -> None:
        """Assign the rows that each class gains or keeps. Of equal classes, the first is chosen."""
        Classes(None, counts).require_several()
        grows = self._sampling_type == "over-sampling"
        sizes = _final_sizes(self.sampling_strategy, counts, y, grows)
        if grows:
            sizes = {label: size - counts[label] for label, size in sizes.items()}
        self.sampling_strategy_ = sizes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _read_target(source: Source, sampler: Sampler) -> tuple[Table, Table]:
    """Return y, and its labels. Those of a one-hot y are the positions of its columns."""
    table, y = source.table, source.y
    if len(shape := list(getattr(y, "shape", ()))) != 2 or shape[1] < 2:
        target = as_target(y, table, sampler)
        return target, target
    target = as_table(y)
    cells = dense(target.matrix())
    if not (((cells == 0) | (cells == 1)).all() and (cells.sum(axis=1) == 1).all()):
        raise ValueError(
            f"y must be one column, or one-hot, and has {shape[1]} columns. "
            "Multilabel and multioutput targets are not supported."
        )
    return target, as_target(cells.argmax(axis=1), table, sampler)


def _final_sizes(
    strategy: Strategy | UnderStrategy | CleaningStrategy,
    counts: ClassSizes,
    y: Container,
    grows: bool,
) -> ClassSizes:
    """Return the final size of each class that the strategy names, in the order of `counts`."""
    if isinstance(strategy, list):
        strategy = dict.fromkeys(strategy, min(counts.values()))
    elif callable(strategy):
        strategy = strategy(y)
        Rule(lambda v: isinstance(v, Mapping), "a dict").check("sampling_strategy(y)", strategy)
    targets = strategy if isinstance(strategy, Mapping) else _implied(strategy, counts, grows)
    need = "an over-sampler needs a whole number, at least that many"
    if not grows:
        need = "an under-sampler needs a whole number, from 0 to that many"
    for label, target in targets.items():
        if label not in counts:
            raise ValueError(f"sampling_strategy names class {label!r}, which is not in y")
        n = counts[label]
        least, most = (n, math.inf) if grows else (0, n)
        if not (isinstance(target, Integral) and least <= int(target) <= most):
            raise ValueError(
                f"sampling_strategy asks for {target!r} rows of class {label!r}, which has "
                f"{n:,}: {need}"
            )
    return {label: int(targets[label]) for label in counts if label in targets}


def _implied(strategy: str | float, counts: ClassSizes, grows: bool) -> ClassSizes:
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    model = largest if grows else smallest  # the class whose size the others approach
    size = counts[model]
    if not isinstance(strategy, str):
        if len(counts) != 2:
            raise ValueError(
                f"sampling_strategy can be a ratio only for two classes, and y has {len(counts)}: "
                "pass a dict"
            )
        ratio = float(strategy)
        size = int(min(size * ratio if grows else size / ratio, 2**62) * _NUDGE)
        return {label: size for label in counts if label != model}
    if strategy in ("minority", "majority"):
        return {smallest if grows else largest: size}
    spared = {"all": [], "not minority": [smallest], "not majority": [largest], "auto": [model]}
    return {label: size for label in counts if label not in spared[strategy]}
