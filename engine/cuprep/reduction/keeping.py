"""How much a `fit` keeps for a `partial_fit` that may never come."""

_ALWAYS_KEPT = 2**18  # float64 cells: 2 MiB, or the scatter of 512 columns


def is_worth_keeping(n_cells: int, n_fitted_cells: int) -> bool:
    """Whether it is small, or no more than twice what the fitted attributes hold anyway."""
    return n_cells <= max(_ALWAYS_KEPT, 2 * n_fitted_cells)
