"""`locations`, `neighborhoods` and `sums_within`, block against block: see `blocks`."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.neighbors import SPARE, at_queries, listed_sums, radii_of, sums_around
from cuprep_kernels.neighbors.blocks import (
    Block,
    Run,
    as_block,
    lists_across,
    looked_up,
    on_device,
    within_reach,
)
from cuprep_kernels.neighbors.copies import Swap, locations, swapped, swaps_in
from cuprep_kernels.neighbors.exact import COSINE, NO_ROW, TIE, Lists
from cuprep_kernels.runtime.transfer import to_host


class Sites(NamedTuple):
    """A block's distinct rows, or *locations*. Each is owned by the first block that has it."""

    block: Block  # the first row at each
    codes: np.ndarray  # each of the block's rows' location
    counts: np.ndarray
    is_owned: np.ndarray

    def owned(self) -> Block:
        return as_block(self.block.points[self.is_owned], self.block.ids[self.is_owned])

    def of_owned(self, values: np.ndarray) -> np.ndarray:
        return values[self.is_owned]


def sites_across(run: Run, blocks: Sequence[object], metric: int) -> list[Any]:
    """Return each block's `Sites`, with the counts of all blocks."""
    if metric != COSINE:
        blocks = _without_rounding(run, blocks)
    local = [run(_local_sites, block, metric) for block in blocks]
    return [
        run(_pooled, own, *(run(_in_common, own, other, metric) for other in local))
        for own in local
    ]


def _without_rounding(run: Run, blocks: Sequence[object]) -> list[object]:
    """Apply `copies.without_rounding` across blocks.

    It takes whole columns, so they are dealt into as many shares as there are blocks.
    """
    shares = [slice(i, None, len(blocks)) for i in range(len(blocks))]
    swaps = [run(_swaps, share, *(run(_columns, b, share) for b in blocks)) for share in shares]
    return [run(_swapped, block, *swaps) for block in blocks]


def _columns(block: Block, share: slice) -> np.ndarray:
    return block.points[:, share]


def _swaps(share: slice, *parts: np.ndarray) -> list[Swap]:
    found = swaps_in(np.concatenate(parts))
    return [(share.start + j * share.step, old, new) for j, old, new in found]


def _swapped(block: Block, *swaps: list[Swap]) -> Block:
    return as_block(swapped(block.points, chain(*swaps)), block.ids)


def _local_sites(block: Block, metric: int) -> Sites:
    firsts, codes = locations(block.points, metric, block.points.dtype)
    distinct = Block(block.points[firsts], block.ids[firsts], block.box)
    return Sites(distinct, codes, np.bincount(codes).astype(float), np.ones(len(firsts), bool))


def _in_common(own: Sites, other: Sites, metric: int) -> tuple[np.ndarray, ...]:
    """Return the locations that another block has too, with its counts, rows and ids for them."""
    points, ids, _ = other.block
    both = np.concatenate([own.block.points, points])
    codes = locations(both, metric, both.dtype).codes[len(own.counts) :]
    shared = np.flatnonzero(codes < len(own.counts))
    return codes[shared], other.counts[shared], points[shared], ids[shared]


def _pooled(own: Sites, *in_common: tuple[np.ndarray, ...]) -> Sites:
    counts = np.zeros(len(own.counts))
    points, ids = own.block.points.copy(), own.block.ids.copy()
    for places, more, first_points, first_ids in reversed(in_common):
        counts[places] += more
        points[places], ids[places] = first_points, first_ids  # parallel rows differ a little
    return Sites(as_block(points, ids), own.codes, counts, ids == own.block.ids)


class Reach(NamedTuple):
    """The queries with more ties than their lists hold."""

    places: np.ndarray
    points: np.ndarray
    radii: np.ndarray


class Around:
    """Each query's neighbourhood, for one block of queries among blocks of distinct rows.

    Those stand for `counts` equal rows each. Queries that are among them have a `home` block.
    """

    def __init__(
        self,
        run: Run,
        queries: object,
        blocks: Sequence[object],
        counts: Sequence[object],
        k: int,
        metric: int,
        home: int | None = None,
    ) -> None:
        self._run, self._blocks, self._metric = run, blocks, metric
        self._ids = [run(attrgetter("ids"), block) for block in blocks]
        lists = run(_filled, lists_across(run, queries, blocks, k + SPARE, metric, home or 0))
        self._rows, self._distances = (run(attrgetter(f), lists) for f in ("rows", "distances"))
        self.radii = run(_radii, self._distances, self._listed(counts), k, home is not None)
        self._crowded = run(_crowded, queries, self._distances, self.radii, k)

    def sums(self, weights: Sequence[object], floors: Sequence[object]) -> Any:
        """Return the sums of `sums_within`, given the weights and floors of each block."""
        run, each = self._run, zip(self._blocks, weights, floors, strict=True)
        tallies = [run(_tally, self._crowded, *block, self._metric) for block in each]
        listed = self._distances, self._listed(weights), self._listed(floors)
        return run(_sums, self.radii, *listed, self._crowded, *tallies)

    def at_queries(self, values: Sequence[object]) -> Any:
        """Return the value of the row that each query equals, or 0, given each block's values."""
        return self._run(_at_queries, self._distances, self._listed(values))

    def _listed(self, values: Sequence[object]) -> object:
        return looked_up(self._run, self._rows, self._ids, values)


def _filled(lists: Lists) -> Lists:
    length = int((lists.rows[0] != NO_ROW).sum())
    return Lists(*(np.ascontiguousarray(part[:, :length]) for part in lists))


def _in_place(distances: np.ndarray) -> Lists:
    """Return lists whose rows are places in an array of the same shape."""
    places = np.arange(distances.size, dtype=np.int32).reshape(distances.shape)
    return Lists(np.require(distances, requirements="W"), places)


def _radii(distances: np.ndarray, counts: np.ndarray, k: int, are_own: bool) -> np.ndarray:
    return radii_of(counts.flatten(), _in_place(distances), k, are_own)


def _at_queries(distances: np.ndarray, values: np.ndarray) -> np.ndarray:
    return at_queries(_in_place(distances), values.ravel())


def _crowded(queries: Block, distances: np.ndarray, radii: np.ndarray, k: int) -> Reach:
    places = np.flatnonzero((distances[:, -1] <= radii * TIE) & (distances.shape[1] == k + SPARE))
    return Reach(places, queries.points[places], radii[places])


def _tally(
    crowded: Reach, block: Block, weights: np.ndarray, floors: np.ndarray, metric: int
) -> tuple[np.ndarray, np.ndarray]:
    near = within_reach(block, crowded.points, crowded.radii * TIE, metric)
    if not len(near):
        return near, np.zeros((2, 0))
    asking = crowded.points[near], crowded.radii[near]
    with on_device(block.points, *asking, weights.copy(), floors.copy()) as arrays:
        points, queries, radii, weights, floors = arrays
        return near, to_host(sums_around(points, queries, radii, weights, floors, metric))


def _sums(
    radii: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    floors: np.ndarray,
    crowded: Reach,
    *tallies: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    sums = listed_sums(radii.copy(), _in_place(distances), weights.flatten(), floors.flatten())
    sums[:, crowded.places] = 0.0
    for near, tally in tallies:
        sums[:, crowded.places[near]] += tally
    return sums
