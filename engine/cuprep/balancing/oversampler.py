"""What over-samplers share. They differ in which rows seed new ones, and how a new row is made."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple, Self

from cuprep.balancing.strategy import STRATEGY, rows_to_add
from cuprep.base.arguments import SEED, stream_keys
from cuprep.data import Table
from cuprep.data.targets import as_target, classes_of, members_of
from cuprep.legacy.sampler import Sampler
from cuprep_kernels import random
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room

_FEW_CELLS = 2**22  # these fit whatever their type


class Growth(NamedTuple):
    """A class that gains `count` rows."""

    table: Table  # of all classes
    label: Hashable
    rows: Array  # where the table has this class's members, in ascending order
    count: int  # type: ignore[assignment]
    findings: dict[str, Any]  # what a sampler learns on the way, and wants in `_state`

    def members(self) -> Table:
        return self.table.take(self.rows)


def require_neighbors(label: Hashable, size: int, name: str, k: int) -> None:
    """Refuse a class in which a row has fewer than `k` others. `name` is k's argument."""
    if size <= k:
        remedy = f"set {name} to {size - 1} or less, or " * (size > 1)
        raise ValueError(
            f"class {label!r} has {size} row(s), and {name}={k} needs {k + 1}: "
            f"{remedy}leave the class out of sampling_strategy"
        )


class Plan(NamedTuple):
    table: Table
    target: Table
    growths: list[Growth]
    gains: dict[Hashable, int]  # with the classes that gain nothing


class OverSampler(Sampler):
    _rules: ClassVar = {"sampling_strategy": STRATEGY, "random_state": SEED}
    _pairing: ClassVar[str | None] = None  # the argument that counts neighbours within a class

    def __init__(self, sampling_strategy: Any, random_state: Any) -> None:
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def _seeds(self, growth: Growth, key: int) -> Array:
        """For each new row, the member it comes from, as a place in `growth.rows`."""
        return random.integers(growth.rows, key, growth.count, stop=len(growth.rows))

    @abstractmethod
    def _new_rows(self, growth: Growth, seeds: Array, key: int) -> Table:
        """A row from each seed. The seeds lie on the device of `growth.rows`."""

    def _check_cells(self, table: Table) -> None:
        """Refuse a table that this sampler cannot make rows from."""
        with table.numbers() as numbers:
            table.summary(numbers)

    def _check_class(self, growth: Growth) -> None:
        """Refuse a class that this sampler cannot grow."""
        if name := self._pairing:
            require_neighbors(growth.label, len(growth.rows), name, getattr(self, name))

    def _state(self, plan: Plan, seeds: list[Array] | None) -> dict[str, Any]:
        """More fitted attributes, from the seeds of each growth. `fit` draws none."""
        return {}

    def fit(self, X: Any, y: Any) -> Self:
        """Check the data, and work out `sampling_strategy_`."""
        plan = self._plan(X, y)
        self._set_fitted(plan.table, sampling_strategy_=plan.gains, **self._state(plan, None))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """X and y with their rows first, and then the new rows of each class."""
        table, target, growths, gains = plan = self._plan(X, y)
        _require_room(table, table.n_rows + sum(gains.values()))
        for growth in growths:
            self._check_class(growth)
        seeds, new_rows, new_labels = [], [], []
        for growth, key in zip(growths, stream_keys(self.random_state, len(growths)), strict=True):
            seed_key, row_key = stream_keys(key, 2)
            seeds.append(self._seeds(growth, seed_key))
            new_rows.append(self._new_rows(growth, seeds[-1], row_key))
            firsts = namespace(growth.rows).repeat(growth.rows[:1], growth.count)
            new_labels.append(target.take(firsts))
        result = table.concat(new_rows), target.concat(new_labels)
        self._set_fitted(table, sampling_strategy_=gains, **self._state(plan, seeds))
        return result

    def _plan(self, X: Any, y: Any) -> Plan:
        table = self._table_to_fit(X)
        target = as_target(y, table, self)
        self._check_cells(table)
        with classes_of(target) as classes:
            classes.require_several()
            gains = rows_to_add(self.sampling_strategy, classes.counts, y)
            members = members_of(classes, {label for label in gains if gains[label]})
            growths = [Growth(table, label, rows, gains[label], {}) for label, rows in members]
        return Plan(table, target, growths, gains)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _require_room(table: Table, n_rows: int) -> None:
    n_cells = n_rows * table.n_columns
    kinds = (table.kind(j) for j in range(table.n_columns))
    may_be_narrow = n_cells > _FEW_CELLS and all(kind == "numeric" for kind in kinds)
    n_bytes = n_cells * (table.matrix().dtype.itemsize if may_be_narrow else 8)
    where = "cpu" if table.gpu_data is None else "cuda"
    require_room(f"a result of {n_rows:,} rows", n_bytes, where, copies=2)
