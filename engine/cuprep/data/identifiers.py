"""Nominal columns that name rows and describe nothing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cuprep_kernels.contingency import level_counts
from cuprep_kernels.grouped import counts_of
from cuprep_kernels.runtime.arrays import Array, is_on_gpu
from cuprep_kernels.runtime.transfer import to_host

_FEW_LABELS = 100
_LONG = 2**14  # rows


def code_counts(codes: Array, n_labels: int = 0) -> np.ndarray:
    """The rows with each code of one `Coded` column, on the host. Missing cells come first."""
    if n_labels and (is_on_gpu(codes) or (n_labels <= _FEW_LABELS and len(codes) > _LONG)):
        return to_host(level_counts(codes[None], [0], n_labels))[0]
    return to_host(counts_of(codes, n_labels + 1))


def counts_by_column(codes: Array, n_labels: Sequence[int]) -> list[np.ndarray]:
    """`code_counts` for each row of `codes`. A GPU takes tables of like size together."""
    if not is_on_gpu(codes):
        return list(map(code_counts, codes, n_labels))
    alike = defaultdict(list)
    found: dict[int, np.ndarray] = {}
    for c, size in enumerate(n_labels):
        alike[(size // 1024).bit_length()].append(c)
    for columns in alike.values():
        counts = to_host(level_counts(codes, columns, max(n_labels[c] for c in columns)))
        found |= {c: row[: n_labels[c] + 1] for c, row in zip(columns, counts, strict=True)}
    return [found[c] for c in range(len(n_labels))]


def is_identifier(counts: np.ndarray) -> bool:
    """Whether a column with these `code_counts` has more labels than half its values, rounded up.

    Missing cells are left out, so a sparse column is judged by the values that it has.
    """
    return bool(2 * np.count_nonzero(counts[1:]) > counts[1:].sum() + 1)
