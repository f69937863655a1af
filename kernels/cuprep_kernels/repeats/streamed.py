"""`repeated_rows` for host keys that the GPU cannot hold. It keeps only a hash for each row."""

from collections.abc import Callable, Sequence
from itertools import count
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.repeats import EqualPairs, Words, as_words, salts_for
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.memory import in_pieces_that_fit, working_bytes
from cuprep_kernels.runtime.transfer import STAGE_BYTES, to_backend, to_host


class HostKeys(NamedTuple):
    blocks: Sequence[np.ndarray]
    backend: str = "cuda"

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    def words(self, rows: slice | np.ndarray) -> list[Words]:
        sent = (to_backend(block[rows], self.backend) for block in self.blocks)
        return [part for block in sent for part in as_words(block)]

    def in_pieces(self, task: Callable[[slice], None], n: int) -> None:
        """Call `task` on each piece of `range(n)`. It may send two rows for each of its places."""
        row_bytes, done = sum(block[:1].nbytes for block in self.blocks), 0
        step = max(1, min(STAGE_BYTES, working_bytes(self.backend)) // (2 * row_bytes))

        def work(pieces: list[slice]) -> None:
            nonlocal done
            for piece in pieces:
                task(piece)
                done = piece.stop

        if n:
            in_pieces_that_fit(work, spans(n, step), lambda: done)


def _linked(kernels: ModuleType, keys: HostKeys, attempt: int) -> EqualPairs:
    hashes = gpu.current().xp.empty(len(keys.blocks[0]), np.uint64)

    def hash_rows(rows: slice) -> None:
        parts = keys.words(rows)
        hashes[rows] = kernels.hash_rows(parts, salts_for(parts, attempt))

    keys.in_pieces(hash_rows, len(hashes))
    return kernels.link(hashes)


def _any_differ(kernels: ModuleType, keys: HostKeys, pairs: EqualPairs) -> bool:
    later, earlier = map(to_host, pairs)
    found = []

    def compare(which: slice) -> None:
        rows = np.concatenate([later[which], earlier[which]])
        places = gpu.current().xp.arange(len(rows), dtype=np.int32).reshape(2, -1)
        found.append(kernels.any_differ(keys.words(rows), EqualPairs(*places)))

    keys.in_pieces(compare, len(later))
    return any(found)


@op
def streamed_repeats(kernels: ModuleType, keys: HostKeys) -> EqualPairs:
    require_few_enough(len(keys.blocks[0]))
    attempts = (_linked(kernels, keys, attempt) for attempt in count())
    return next(pairs for pairs in attempts if not _any_differ(kernels, keys, pairs))
