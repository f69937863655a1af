"""What over-samplers share: planning the new rows, and putting old and new rows together."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

from cuprep.arguments import stream_keys
from cuprep.balancing.strategy import rows_to_add
from cuprep.sampler import Sampler, members_of
from cuprep.tables import Table
from cuprep.targets import as_target, classes_of
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room


class Plan(NamedTuple):
    table: Table
    target: Table
    members: dict[Hashable, Array]  # the rows of each class that grows
    gains: dict[Hashable, int]


class OverSampler(Sampler):
    sampling_strategy: Any
    random_state: Any

    @abstractmethod
    def _new_rows(self, members: Table, label: Hashable, count: int, key: int) -> Table:
        """Make `count` rows like the members of one class, with draws from this key."""

    def fit(self, X: Any, y: Any) -> Self:
        """Check the data, and work out `sampling_strategy_`."""
        plan = self._plan(X, y)
        self._keep(plan.table, sampling_strategy_=plan.gains)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """X and y with their rows first, and then the new rows of each class."""
        table, target, members, gains = self._plan(X, y)
        n_rows = table.n_rows + sum(gains.values())
        where = "cpu" if table.gpu_data is None else "cuda"
        n_bytes = n_rows * table.n_columns * table.matrix().dtype.itemsize
        require_room(f"a result of {n_rows:,} rows", n_bytes, where, copies=2)
        new_rows, new_labels = [], []
        keys = stream_keys(self.random_state, len(members))
        for (label, rows), key in zip(members.items(), keys, strict=True):
            new_rows.append(self._new_rows(table.take(rows), label, gains[label], key))
            new_labels.append(target.take(namespace(rows).repeat(rows[:1], gains[label])))
        result = table.followed_by(new_rows), target.followed_by(new_labels)
        self._keep(table, sampling_strategy_=gains)
        return result

    def _plan(self, X: Any, y: Any) -> Plan:
        table = self._table_to_fit(X)
        target = as_target(y, table, self)
        with table.numbers() as numbers:
            table.summary(numbers)
        with classes_of(target) as classes:
            counts = classes.counts
            if len(counts) < 2:
                (only,) = counts
                raise ValueError(f"y has only one class, {only!r}, and balancing needs two")
            gains = rows_to_add(self.sampling_strategy, counts, y)
            members = dict(members_of(classes, {label for label in gains if gains[label]}))
        return Plan(table, target, members, gains)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
