"""Each class's count and mean, and the scatter within classes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from cuprep.accumulators import Accumulator
from cuprep.accumulators.covariance import Scatter, scatter_numbers
from cuprep.data.cells import label_order
from cuprep.data.sources import Source
from cuprep.data.targets import require_few_classes
from cuprep.reduction.discriminants.labels import label_array
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.runtime.transfer import to_backend
from cuprep_kernels.scatter import require_room_for_pairs
from cuprep_kernels.scatter.classes import ClassScatter, class_residuals, class_scatter

_Saved: TypeAlias = tuple[list[Hashable], tuple[np.ndarray, ...], bool, str]


class ClassSums(NamedTuple):
    labels: list[Hashable]
    classes: ClassScatter
    is_root: bool  # whether `classes.within` holds centred rows in place of their products
    dtype: np.dtype

    @property
    def within(self) -> Scatter:
        return Scatter(self.classes.within, self.is_root)

    def among(self, labels: list[Hashable]) -> ClassScatter:
        """Return the sums as products, for a list of classes that includes its own."""
        places = {label: k for k, label in enumerate(self.labels)}
        rows = [places.get(label, -1) for label in labels]
        counts, anchors, offsets = (
            np.concatenate([field, np.zeros_like(field[:1])])[rows] for field in self.classes[:3]
        )
        return ClassScatter(counts, anchors, offsets, self.within.products, self.classes.origin)


@dataclass(frozen=True)
class ClassCovariance(Accumulator[ClassSums, ClassSums]):
    """A batch may hold any of the classes. For k of them, its state is (p + 2k) p floats."""

    allowed: list[Hashable] | None  # None is any label
    needs_products: bool  # however wide the rows are

    def update(self, batch: Source) -> ClassSums:
        (codes, counts), X = batch.classes, scatter_numbers(batch)
        is_wide = X.n_columns > X.n_rows
        grouping = Grouping(to_backend(codes.astype(np.int32) - 1, X.backend), len(counts))
        classes = (class_residuals if is_wide else class_scatter)(X, grouping)
        sums = ClassSums(list(counts), classes, is_wide, X.dtype)
        if sums.within.diagonal.min() < 1e-280 or np.abs(classes.anchors).max() > 1e140:
            batch.table.summary(X)  # names a column whose squares float64 cannot hold
        return sums

    def collect(self, source: Source) -> ClassSums:
        if self.needs_products or source.is_streamed:
            require_room_for_pairs(scatter_numbers(source))
        sums = super().collect(source)
        if source.is_streamed:  # no batch has seen all of y
            require_few_classes(sums.labels, sums.classes.counts.sum())
        if self.allowed is not None and (unknown := set(sums.labels) - set(self.allowed)):
            raise ValueError(f"y has the label {unknown.pop()!r}, which is not among classes")
        return sums

    def merge(self, earlier: ClassSums, later: ClassSums) -> ClassSums:
        labels = list(dict.fromkeys(earlier.labels + later.labels))
        labels = [labels[k] for k in label_order(label_array(labels))]
        classes = earlier.among(labels).merge(later.among(labels))
        return ClassSums(labels, classes, False, np.promote_types(earlier.dtype, later.dtype))

    def result(self, state: ClassSums) -> ClassSums:
        return state

    def save(self, state: ClassSums) -> _Saved:
        classes = about_means(state.classes)._replace(within=state.within.without_rows().values)
        return state.labels, tuple(classes), state.is_root, state.dtype.name

    def load(self, saved: _Saved) -> ClassSums:
        return ClassSums(saved[0], ClassScatter(*saved[1]), saved[2], np.dtype(saved[3]))


def about_means(classes: ClassScatter) -> ClassScatter:
    """Return the sums with each class's rounded mean as its anchor, in place of one of its rows."""
    means = classes.means
    return classes._replace(anchors=means, offsets=(classes.anchors - means) + classes.offsets)
