"""What a discriminant analysis keeps of its rows: a partial result that merges."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from cuprep.data.cells import label_order
from cuprep_kernels.scatter.classes import ClassScatter


class Gathered(NamedTuple):
    labels: list[Hashable]
    classes: ClassScatter
    is_root: bool  # whether `classes.within` holds centred rows in place of their products

    @property
    def within(self) -> np.ndarray:
        held = self.classes.within
        return held.T @ held if self.is_root else held

    @property
    def squares(self) -> np.ndarray:
        """Each column's within-class sum of squares."""
        return column_squares(self.classes.within, self.is_root)

    def merge(self, other: "Gathered") -> "Gathered":
        """The two may have met different classes."""
        labels = list(dict.fromkeys(self.labels + other.labels))
        labels = [labels[k] for k in label_order(label_array(labels))]
        return Gathered(labels, self._among(labels).merge(other._among(labels)), False)

    def plain(self) -> tuple[Any, ...]:
        """For a pickle, which must hold no row: a triangular factor has the same products."""
        classes = about_means(self.classes)
        if self.is_root:
            classes = classes._replace(within=np.linalg.qr(classes.within, "r"))
        return self.labels, tuple(classes), self.is_root

    @classmethod
    def from_plain(cls, state: tuple[Any, ...]) -> "Gathered":
        return cls(state[0], ClassScatter(*state[1]), state[2])

    def _among(self, labels: list[Hashable]) -> ClassScatter:
        places = {label: k for k, label in enumerate(self.labels)}
        rows = [places.get(label, -1) for label in labels]
        counts, anchors, offsets = (
            np.concatenate([field, np.zeros_like(field[:1])])[rows] for field in self.classes[:3]
        )
        return ClassScatter(counts, anchors, offsets, self.within, self.classes.origin)


def about_means(classes: ClassScatter) -> ClassScatter:
    """With each class's rounded mean as its anchor, in place of one of its rows."""
    means = classes.means
    return classes._replace(anchors=means, offsets=(classes.anchors - means) + classes.offsets)


def column_squares(held: np.ndarray, is_root: bool) -> np.ndarray:
    """The diagonal of a scatter, which is given as itself or as rows whose products it is."""
    return np.einsum("ij,ij->j", held, held) if is_root else np.maximum(held.diagonal(), 0)


def label_array(labels: list[Hashable]) -> np.ndarray:
    """With no label changed, as NumPy would change numbers among text."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        values = np.array(labels)
        if values.dtype.kind in "mM" or values.tolist() == labels:
            return values
    return np.fromiter(labels, object)
