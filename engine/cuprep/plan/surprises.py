"""What `transform` says of cells that it cannot read, and of labels that `fit` never saw."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from cuprep.messages import warn
from cuprep.parsing.changes import shown
from cuprep.parsing.formats import digest

_ENOUGH_CELLS = 10  # to say that most of a column is unreadable
_ENOUGH_ROWS = 5  # with new labels, to say that they are many
_CHANCE = 1e-4


class Surprises(NamedTuple):
    """Some of a column's distinct cells, and the rows that hold each."""

    cells: np.ndarray
    counts: np.ndarray
    n_values: int  # in the whole column

    def described(self) -> str:
        count = int(self.counts.sum())
        example = shown(min(map(str, self.cells[self.counts == self.counts.max()])))
        return f"{count:,} of {self.n_values:,} (such as {example!r})"

    def are_far_beyond(self, share: float) -> bool:
        """Whether they are much more common than this share, and by more than chance."""
        count = int(self.counts.sum())
        is_large = count / self.n_values > min(3 * share, (1 + share) / 2) + 0.02
        return is_large and bdtrc(count - 1, self.n_values, share) < _CHANCE


def report_unreadable(
    found: Surprises,
    label: str,
    errors: str,
    seen: Container[int] = (),
    fitted_share: float | None = None,
) -> None:
    """`seen` has digests of those that `fit` met. With no `fitted_share`, many are no error.

    Nor are those that `fit` met, if `errors` is "batch": a long table may have them together.
    """
    if errors == "missing" or not len(found.cells):
        return
    is_new = np.array([digest(cell) not in seen for cell in found.cells])
    new = Surprises(found.cells[is_new], found.counts[is_new], found.n_values)
    counted = new if errors == "batch" else found
    are_most = found.n_values >= _ENOUGH_CELLS and 2 * counted.counts.sum() > found.n_values
    if errors == "raise" or (
        are_most and fitted_share is not None and counted.are_far_beyond(fitted_share)
    ):
        raise ValueError(
            f"{label} has cells that cannot be read as it was fitted: {found.described()}. "
            'Convert them, or set errors="missing" to treat them as missing'
        )
    if is_new.any():
        warn(f"{label} has unreadable cells, which count as missing: {new.described()}")


def report_unseen(found: Surprises, label: str, errors: str, expected_share: float) -> None:
    if errors == "missing" or found.counts.sum() < _ENOUGH_ROWS:
        return
    if found.are_far_beyond(expected_share):
        warn(
            f"{label} has far more unseen labels than fit would predict "
            f"({expected_share:.1%}): {found.described()}"
        )
