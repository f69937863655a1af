"""A classifier's labels beside those of the caller's `y`."""

from collections.abc import Hashable
from datetime import UTC, datetime

import numpy as np

from cuprep.data import Table
from cuprep.data.nominal import coded
from cuprep.data.targets import class_labels, listed, require_comparable
from cuprep_kernels.runtime.transfer import dense, to_host


def typed_like(classes: np.ndarray, y: object) -> np.ndarray:
    """Return numbers in the type of `y`, unless an earlier batch had a label too large for it."""
    dtype = getattr(y, "dtype", None)
    if not isinstance(dtype, np.dtype) or classes.dtype.kind + dtype.kind not in ("ii", "iu", "ff"):
        return classes
    with np.errstate(over="ignore"):
        typed = classes.astype(dtype.newbyteorder("="))
    return typed if typed.tolist() == classes.tolist() else classes


def places_among(classes: np.ndarray, target: Table) -> np.ndarray:
    """Return each row's class as a place in `classes`, or -1 for one that is not there."""
    known = listed(classes)
    with coded(target) as ((codes,), (labels,)):
        given = class_labels(labels, codes, "y")
        require_comparable(given, "y", known, "the fit")
        places = {_in_utc(label): k for k, label in enumerate(known)}
        return np.array([-1, *(places.get(_in_utc(label), -1) for label in given)])[to_host(codes)]


def _in_utc(label: Hashable) -> Hashable:
    """pandas gives a zoned time as an object, and the other libraries as NumPy's time in UTC."""
    if isinstance(label, datetime) and label.tzinfo:
        label = label.astimezone(UTC).replace(tzinfo=None)
        return np.datetime64(label.isoformat())
    return label


def weight_of(is_hit: np.ndarray, weights: Table | None) -> np.ndarray:
    """Return the weight of the hits, and of all rows. With no `weights`, each weighs 1."""
    if weights is None:
        return np.array([is_hit.sum(), len(is_hit)])
    with weights.numbers() as numbers:
        values = to_host(dense(numbers))[:, 0].astype(np.float64) + numbers.origin
    if not np.isfinite(values).all():
        raise ValueError("sample_weight has missing (NaN) or infinite values")
    return np.array([values[is_hit].sum(), values.sum()])


def label_array(labels: list[Hashable]) -> np.ndarray:
    """Return an array with no label changed, as NumPy would change numbers among text."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        values = np.array(labels)
        if values.dtype.kind in "mM" or values.tolist() == labels:
            return values
    return np.fromiter(labels, object)
