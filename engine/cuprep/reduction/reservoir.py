"""A uniform sample of a stream whose length is not known."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags

from cuprep.base.arguments import SEED, Seed, integer, stream_keys
from cuprep.base.estimator import Estimator
from cuprep.base.migrations import State
from cuprep.data import Table, has_no_rows, restore_table
from cuprep.data.reconciling import concat_tables, share_number_type
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.reduction.sampling import place_of_draws
from cuprep_kernels import random
from cuprep_kernels.runtime.calls import call_with
from cuprep_kernels.runtime.transfer import to_host

_MOST_PIECES = 64


class _Piece(NamedTuple):
    """Rows that entered the reservoir, in the stream's order. Some may have been replaced since."""

    rows: Table
    positions: np.ndarray  # in the stream
    slots: np.ndarray


class ReservoirSampler(Estimator):
    """Keep `n` rows of a stream, so that every set of `n` rows seen is as likely as any other.

    The sample does not depend on how the stream is cut into chunks. `fit` starts a new stream.

    Parameters
    ----------
    n : int
        The size of the sample.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    sample_ : table
        The rows, in the stream's order and container. All of them, until there are `n`.
    sample_indices_ : int array
        Their positions in the stream.
    n_samples_seen_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from cuprep import ReservoirSampler
    >>> reservoir = ReservoirSampler(3, random_state=0)
    >>> for chunk in np.arange(2000).reshape(10, 100, 2):
    ...     reservoir = reservoir.partial_fit(chunk)
    >>> reservoir.sample_.shape, reservoir.n_samples_seen_
    ((3, 2), 1000)
    """

    _cell_work, _is_host_bound = (4, 4), True
    _rules: ClassVar = {"n": integer(1), "random_state": SEED}
    _reads = "passes"
    n_samples_seen_: int
    _key: int
    _size: int
    _holders: np.ndarray  # the stream's position of the row in each slot
    _pieces: list[_Piece]

    def __init__(self, n: int, random_state: Seed = None) -> None:
        self.n = n
        self.random_state = random_state

    def _fit(self, source: Source) -> None:
        (self._key,) = stream_keys(self.random_state, 1)
        self._size, self.n_samples_seen_ = self.n, 0
        self._holders, self._pieces = np.empty(0, np.int64), []
        for table in source.tables():
            self._feed(table)

    def partial_fit(self, X: TableLike, y: ColumnLike | None = None) -> Self:
        """Take the stream's next rows. A chunk of no rows changes nothing."""
        self._check_arguments()
        if has_no_rows(X):
            return self
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        if self.n != self._size:
            raise ValueError(f"n was {self._size} when the stream began: call fit to start anew")
        with self._atomic(), self._reading(X, expects_names=False) as source:
            for given in source.tables():
                if not given.shares_library(began := self._pieces[0].rows):
                    raise TypeError(
                        f"the stream began with {began.library} data, and X is of {given.library}"
                    )
                self._feed(given)
        return self

    @property
    def sample_(self) -> Container:
        self._require_fitted()
        with call_with([self._pieces[0].rows.gpu_data]):
            return _merged(self._pieces, self._holders).rows.to_native()

    @property
    def sample_indices_(self) -> np.ndarray:
        self._require_fitted()
        return np.sort(self._holders)

    def _feed(self, table: Table) -> None:
        """Add a chunk. Replaced rows are dropped only now and then."""
        n_seen, holders, pieces = self.n_samples_seen_, self._holders, self._pieces
        n_after = n_seen + table.n_rows
        size = min(int(self.n), n_after)
        with place_of_draws(table) as place:
            positions, slots = to_host(
                random.entrants(place, self._key, n_seen, table.n_rows, size)
            )
            if len(slots):
                holders = np.concatenate([holders, np.zeros(size - len(holders), np.int64)])
                np.maximum.at(holders, slots, positions)
                stays = holders[slots] == positions
                positions, slots = positions[stays], slots[stays]
                rows = table.copy_rows(positions - n_seen)
                pieces = [*pieces, _Piece(rows, positions, slots)]
            if len(pieces) > _MOST_PIECES or sum(len(each.slots) for each in pieces) > 2 * size:
                pieces = [_merged(pieces, holders)]
        self.n_samples_seen_, self._holders, self._pieces = n_after, holders, pieces

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if "_pieces" in state:
            rows, *places = _merged(self._pieces, self._holders)
            state["_pieces"] = rows.saved(), *places
        return state

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if "_pieces" in state:
            rows, *places = state["_pieces"]
            self._pieces = [_Piece(restore_table(*rows), *places)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _merged(pieces: list[_Piece], holders: np.ndarray) -> _Piece:
    """Return a copy of the rows that still hold their slots."""
    with call_with([pieces[0].rows.gpu_data]):  # no argument shows the card, as in `sample_`
        if share_number_type([piece.rows for piece in pieces]):  # replaced rows sway no type
            pieces = [_joined(pieces)]
        kept = []
        for rows, positions, slots in pieces:
            if len(stays := np.flatnonzero(holders[slots] == positions)):
                kept.append(_Piece(rows.copy_rows(stays), positions[stays], slots[stays]))
        return _joined(kept)


def _joined(pieces: list[_Piece]) -> _Piece:
    tables, positions, slots = zip(*pieces, strict=True)
    return _Piece(concat_tables(tables), np.concatenate(positions), np.concatenate(slots))
