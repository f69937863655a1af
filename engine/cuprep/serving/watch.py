"""Tells, in about a microsecond, whether a fitted estimator is still as it was."""

import re
from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator

_MOST_BYTES = 4096  # of an array that is compared for each row
_READ = re.compile(r"steps|transformer_weights|(?!_|labels_|sample_indices_).*_")  # attributes


class Watch:
    """Sees any assignment to the estimator or a step inside it, and any edit of a fitted attribute.

    It does not keep the estimator itself alive.
    """

    def __init__(self, owner: BaseEstimator) -> None:
        inside = list(_parts(owner))
        self._own = dict(vars(owner))
        self._steps = [x for x in inside if isinstance(x, BaseEstimator)]
        self._states = [dict(vars(step)) for step in self._steps]
        self._lists = [x for x in inside if isinstance(x, list | dict)]
        self._copies = [x.copy() for x in self._lists]
        arrays = [x for x in inside if isinstance(x, np.ndarray)]
        self._others = [x for x in arrays if not _is_compared(x)]
        self._views = [_bytes_of(x) for x in arrays if _is_compared(x)]
        self._bytes = b"".join(self._views)
        self._objects = [x.copy() for x in arrays if _is_compared(x)]  # so no address is reused

    def holds(self, owner: BaseEstimator) -> bool:
        try:
            return (
                vars(owner) == self._own
                and list(map(vars, self._steps)) == self._states
                and self._lists == self._copies
                and b"".join(self._views) == self._bytes
            )
        except (ValueError, TypeError):  # only arrays that are not the same one are compared
            return False

    def lock_the_rest(self) -> None:
        """Make an edit in place raise, where comparing the array would take too long."""
        for array in self._others:
            array.flags.writeable = False


def _is_compared(array: np.ndarray) -> bool:
    return array.nbytes <= _MOST_BYTES and array.flags.forc


def _bytes_of(array: np.ndarray) -> memoryview:
    flat = array.ravel(order="K")
    return (flat if flat.dtype == object else flat.view(np.uint8)).data


def _parts(value: object) -> Iterator[object]:
    """Yield the estimators, lists and arrays inside that a plan may be made from."""
    inside: list[object] = []
    if isinstance(value, BaseEstimator):
        inside = [x for name, x in vars(value).items() if _READ.fullmatch(name)]
    elif isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.size and isinstance(value.flat[0], np.ndarray)
    ):
        inside = list(value)
    for each in inside:
        yield each
        yield from _parts(each)
