"""Each category's mean of a target, shrunk towards the mean of all rows: Micci-Barreca (2001).

*Sums* have a row for each code, and add up between batches. For classes, a row counts each class.
For amounts, it holds their count, their total and the total of their squares.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cuprep.algorithms.folds import Folds
from cuprep_kernels.factorize import MAX_ROWS
from cuprep_kernels.grouped import Grouping, counts_of, group_totals
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

TargetType: TypeAlias = Literal["continuous", "binary", "multiclass"]
Smoothing: TypeAlias = Literal["auto"] | float


class Target(NamedTuple):
    """What y holds.

    Its *values* are positions among the classes, or two columns: the amounts less the centre, and
    the squares of those.
    """

    kind: TargetType
    classes: np.ndarray | None = None  # sorted
    centre: float = 0.0  # any usual amount, so that an offset cannot cancel the sums

    def sums(self, codes: Array, n_codes: int, values: Array) -> np.ndarray:
        """Return the sums of the rows that have each code, on the host."""
        xp, width = namespace(codes), 3 if self.classes is None else len(self.classes)
        if n_codes * width > MAX_ROWS:
            raise MemoryError(
                f"{n_codes * width:,} target sums are too many: use fewer folds or classes"
            )
        require_room("the table of target means", 8 * n_codes * width, copies=8)
        if self.classes is not None:
            cells = xp.multiply(codes, width, dtype=np.intp)
            cells += values
            return to_host(counts_of(cells, n_codes * width)).reshape(n_codes, width)
        counts, totals = group_totals(Matrix.of(values), Grouping(codes, n_codes))
        return np.column_stack([counts[:, 0], totals])

    def means(self, sums: np.ndarray, is_known: np.ndarray, smooth: Smoothing) -> np.ndarray:
        """Return each code's shrunk mean: of each class if there are several, or else one.

        A code that is not known, or has no rows, gets the overall mean. `sums` may be a stack.
        """
        counts, totals, squares = self.parts(sums)
        n_rows, total, all_squares = self.parts(sums.sum(axis=-2, keepdims=True))
        overall, divisors = total / n_rows, np.maximum(counts, 1)
        own, weights = totals / divisors, counts * is_known[:, None]
        if smooth == "auto":  # the prior counts for a category's variance over that of all rows
            weights = weights * (all_squares / n_rows - overall**2).clip(0)
            whole = weights + (squares / divisors - own**2).clip(0)
        else:
            whole = weights + smooth
        share = weights / np.where(whole > 0, whole, 1)
        return self.centre + (share * own + (1 - share) * overall)

    def parts(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the counts, totals and squares. A class is a target of zeros and ones."""
        if self.classes is None:
            return sums[..., :1], sums[..., 1:2], sums[..., 2:]
        hits = sums[..., 1:].sum(axis=-1, keepdims=True) if self.kind == "binary" else sums
        return sums.sum(axis=-1, keepdims=True), hits, hits


class CrossFit(NamedTuple):
    """Gives each row the means that its fold learns from other rows."""

    target: Target
    values: Array
    folds: Folds  # on the back end of `values`
    smooth: Smoothing

    def encode(
        self, codes: Array, is_known: np.ndarray, out: Array
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a table of means for one column, and the sums of all rows.

        Each row's place in the table is written to `out`, which lies where `codes` and `values` do.
        `is_known` has an entry for each code.
        """
        (of_row, n_folds, training), n_codes = self.folds, len(is_known)
        namespace(codes).multiply(of_row, n_codes, out=out)
        out += codes
        own = self.target.sums(out, n_folds * n_codes, self.values).reshape(n_folds, n_codes, -1)
        sums = _of_the_others(own)
        for fold, rows in training.items():
            sums[fold] = self.target.sums(codes[rows], n_codes, self.values[rows])
        means = self.target.means(sums, is_known, self.smooth)
        return means.reshape(n_folds * n_codes, -1), own.sum(axis=0)


def _of_the_others(sums: np.ndarray) -> np.ndarray:
    """Add up the folds before and after each. A difference would keep a trace of its own rows."""
    others = np.zeros_like(sums)
    others[1:] = sums[:-1].cumsum(axis=0)
    others[:-1] += sums[:0:-1].cumsum(axis=0)[::-1]
    return others
