"""What over-samplers share. They differ in which rows seed new ones, and how a new row is made."""

from collections.abc import Hashable
from typing import ClassVar, NamedTuple

from cuprep.balancing.search import count_of, search_for
from cuprep.balancing.strategy import STRATEGY, BalancingSampler, Strategy
from cuprep.base.arguments import SEED, Seed, stream_keys
from cuprep.data import Table
from cuprep.data.rows import require_room_for
from cuprep.data.sources import Source
from cuprep.data.targets import members_of
from cuprep.data.types import Container
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room

_FEW_CELLS = 2**22  # these fit whatever their type


class Growth(NamedTuple):
    """A class that gains `n_new` rows."""

    table: Table  # of all classes
    label: Hashable
    rows: Array  # where the table has this class's members, in ascending order
    n_new: int

    def members(self) -> Table:
        return self.table.take(self.rows)


class OverSampler(BalancingSampler):
    """A subclass gives `_new_rows`. The result has X's rows first, and then each class's new."""

    _rules: ClassVar = {"sampling_strategy": STRATEGY, "random_state": SEED}
    _sampling_type = "over-sampling"
    _pairing: ClassVar[str | None] = None  # the argument that gives neighbours within a class
    _searches: ClassVar[dict[str, str]] = {}  # attributes, and the arguments that they stand for

    def __init__(self, sampling_strategy: Strategy, random_state: Seed) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def _seeds(self, growth: Growth, key: int) -> Array:
        """Return the member that each new row comes from, as a position in `growth.rows`."""
        return random.integers(growth.rows, key, growth.n_new, stop=len(growth.rows))

    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        """Return a row from each seed. The seeds lie on the device of `growth.rows`."""
        raise NotImplementedError

    def _check_cells(self, table: Table) -> None:
        require_numbers(table, self)

    def _check_class(self, table: Table, label: Hashable, size: int) -> None:
        """Refuse a class of this size, if this sampler cannot grow it."""
        if (name := self._pairing) and size <= (k := count_of(getattr(self, name))):
            remedy = f"set {name} to {size - 1} or less, or " if size > 1 else ""
            raise ValueError(
                f"class {label!r} has {size} row(s), and {name}={k} needs {k + 1}: "
                f"{remedy}leave the class out of sampling_strategy"
            )

    def _record_seeds(self, table: Table, growths: list[Growth], seeds: list[Array]) -> Array:
        """Assign any attribute that says where the new rows came from."""

    def _fit(self, source: Source) -> None:
        self._fit_classes(source)

    def _fit_classes(self, source: Source) -> tuple[Table, list[Growth]]:
        """Assign the fitted attributes, and return y and the classes that grow."""
        with self._fitted_classes(source) as (target, classes):
            table, gains = source.table, self.sampling_strategy_
            members = members_of(classes, {label for label in gains if gains[label]})
            return target, [Growth(table, label, rows, gains[label]) for label, rows in members]

    def _resample(self, source: Source) -> tuple[Container, Container]:
        table, (target, growths) = source.table, self._fit_classes(source)
        _require_room(table, table.n_rows + sum(self.sampling_strategy_.values()))
        for growth in growths:
            self._check_class(table, growth.label, len(growth.rows))
        seeds, new_rows, new_labels = [], [], []
        for growth, key in zip(growths, stream_keys(self.random_state, len(growths)), strict=True):
            seed_key, row_key = stream_keys(key, 2)
            seeds.append(self._seeds(growth, seed_key))
            new_rows.append(self._new_rows(growth, seeds[-1], row_key))
            firsts = namespace(growth.rows).repeat(growth.rows[:1], growth.n_new)
            new_labels.append(target.take(firsts))
        self._record_seeds(table, growths, seeds)
        for attribute, argument in self._searches.items():
            setattr(self, attribute, search_for(getattr(self, argument)))
        return table.concat(new_rows), target.concat(new_labels)


def require_numbers(table: Table, sampler: BalancingSampler) -> None:
    """Refuse a table with any cell that is not a finite number."""
    for j in range(table.n_columns) if table.number_type is None else ():
        if table.kind(j) == "text":
            raise ValueError(
                f"{table.label(j)} holds text or categories, and {type(sampler).__name__} needs "
                'numbers: use SMOTENC(categorical_features="auto"), which takes both'
            )
    with table.numbers() as numbers:
        table.summary(numbers)


def renumbered(table: Table) -> Container:
    """Return the table as a result, with any index counting its rows."""
    return table.to_native() if table.names is None else table.concat([])


def _require_room(table: Table, n_rows: int) -> None:
    if table.is_sparse:
        require_room_for("a result", n_rows, table, index_bytes=16)
        return
    n_cells = n_rows * table.n_columns
    kinds = (table.kind(j) for j in range(table.n_columns))
    may_be_narrow = n_cells > _FEW_CELLS and all(kind == "numeric" for kind in kinds)
    n_bytes = n_cells * (table.matrix().dtype.itemsize if may_be_narrow else 8)
    where = "cpu" if table.gpu_data is None else "cuda"
    require_room(f"a result of {n_rows:,} rows", n_bytes, where, copies=2)
