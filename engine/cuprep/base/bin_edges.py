"""The edges of a fit's bins: the exact ones, or those that the user has put in their place."""

from collections.abc import Sequence

import numpy as np

from cuprep.base.attributes import checked, one_for_each_column


def edited_edges(
    owner: object, exact: Sequence[np.ndarray], origin: np.ndarray
) -> dict[int, np.ndarray]:
    """New edges less `origin`, for each column whose `bin_edges_` or `cut_points_` have changed."""
    edges, cuts = (one_for_each_column(owner, x, len(exact)) for x in ("bin_edges_", "cut_points_"))
    if _are_as_fitted(edges, cuts, exact, origin):
        return {}
    found, name = {}, type(owner).__name__
    for c, (fitted, shift) in enumerate(zip(exact, origin, strict=True)):
        own = checked(edges[c], f"{name}.bin_edges_[{c}]", None).astype(np.float64)
        inner = checked(cuts[c], f"{name}.cut_points_[{c}]", None)
        if _are_as_fitted([own], [inner], [fitted], origin[c : c + 1]):
            continue
        if not np.array_equal(inner, own[1:-1]) and not np.array_equal(inner, fitted[1:-1] + shift):
            if not np.array_equal(own[1:-1], fitted[1:-1] + shift):
                raise ValueError(f"{name}.bin_edges_[{c}] and cut_points_[{c}] disagree")
            own = np.array([inner.min(initial=own[0]), *inner, inner.max(initial=own[-1])])
        if len(own) < 2 or not (own[1:] >= own[:-1]).all():
            raise ValueError(f"{name}.bin_edges_[{c}] and cut_points_[{c}] must be in rising order")
        found[c] = own - shift
    return found


def _are_as_fitted(
    edges: Sequence[np.ndarray],
    cuts: Sequence[np.ndarray],
    exact: Sequence[np.ndarray],
    origin: np.ndarray,
) -> bool:
    """A column with one bin shows edges of minus and plus infinity, or NaN if it is empty."""
    sizes = np.fromiter(map(len, exact), np.int64, len(exact))
    if not all(isinstance(each, np.ndarray) and each.ndim == 1 for each in (*edges, *cuts)):
        return False
    if [*map(len, edges), *map(len, cuts)] != [*sizes.tolist(), *(sizes - 2).tolist()]:
        return False
    fitted, shown = np.concatenate(exact), np.concatenate(edges)
    if origin.any():
        fitted = fitted + origin.repeat(sizes)
    if not (is_same := shown == fitted).all():
        is_same |= ~np.isfinite(shown) & (sizes == 2).repeat(sizes)
    is_cut = np.ones(len(fitted), bool)
    is_cut[sizes.cumsum() - 1] = is_cut[sizes.cumsum() - sizes] = False
    return bool(is_same.all()) and np.array_equal(np.concatenate(cuts), fitted[is_cut])
