"""Fitted attributes as their user may have left them: of any shape, or with other values."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np


def fitted_array(owner: object, name: str, *shape: int | None, kinds: str = "fiub") -> np.ndarray:
    """An attribute that must have this shape, in which None is any length."""
    return checked(getattr(owner, name), f"{type(owner).__name__}.{name}", *shape, kinds=kinds)


def checked(value: object, label: str, *shape: int | None, kinds: str = "fiub") -> np.ndarray:
    """One value stands for all, where the whole shape is known."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{label} must be an array, and has rows of different lengths") from None
    if kinds and array.dtype.kind not in kinds:
        raise ValueError(f"{label} must hold numbers, not {array.dtype}")
    if array.shape == shape:
        return array
    if not array.ndim and None not in shape:
        return np.broadcast_to(array, [size or 0 for size in shape])
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (size, None) for size, wanted in sizes):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{label} must have shape {wanted}, and has {array.shape}")
    return array


def one_for_each_column(owner: object, name: str, n_columns: int) -> Sequence[np.ndarray]:
    entries = getattr(owner, name)
    if not hasattr(entries, "__len__") or len(entries) != n_columns:
        raise ValueError(
            f"{type(owner).__name__}.{name} must have an entry for each of {n_columns} columns"
        )
    return entries


def checksums(state: Mapping[str, object], *names: str) -> dict[str, int]:
    """For attributes that have an exact private twin, which stands in until they are edited."""
    return {name: _checksum(state[name]) for name in names if name in state}


def are_edited(owner: object, *names: str) -> bool:
    fitted = vars(owner)["_checksums"]
    return any(name in fitted and _checksum(getattr(owner, name)) != fitted[name] for name in names)


def _checksum(value: object) -> int:
    array = np.ascontiguousarray(value, "<f8")
    return zlib.crc32(array.tobytes(), zlib.crc32(str(array.shape).encode()))
