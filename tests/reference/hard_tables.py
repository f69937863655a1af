"""Ordinary tables on which the obvious fast method is wrong. Each is `table(rng, n_rows)`."""

import numpy as np


def _correlated(rng, n_rows):
    """Four mixed columns whose principal variances are well apart."""
    rotation = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    return (rng.normal(size=(n_rows, 4)) * [8, 4, 2, 1]) @ rotation


def skewed_sorted_float32(rng, n_rows):
    """A running float32 sum stops growing, and the first value is a poor shift."""
    X = np.sort(rng.lognormal(0, [3, 2], size=(n_rows, 2)), axis=0)
    return np.column_stack([X[::-1, 0], X[:, 1]]).astype(np.float32)


def huge_float32(rng, n_rows):
    """Near 3e18, where a float32 sum of squares overflows."""
    return (3e18 + 4e17 * _correlated(rng, n_rows)).astype(np.float32)


def shifted_float32(rng, n_rows):
    return (_correlated(rng, n_rows) + 10_000).astype(np.float32)


def shifted_float64(rng, n_rows):
    return _correlated(rng, n_rows) + 1.7e9


def nanosecond_timestamps(rng, n_rows):
    """Here float64 values are 256 apart, which is as wide as the whole spread."""
    return 1_700_000_000_123_456_789 + (30 * _correlated(rng, n_rows)).astype(np.int64)


def collinear_float32(rng, n_rows):
    X = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 4)) * [0, 1e-1, 1e-2, 1e-3]
    return X.astype(np.float32)


def collinear_float64(rng, n_rows):
    return rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 4)) * [0, 1e-2, 1e-3, 1e-4]


def scales_apart_float64(rng, n_rows):
    return _correlated(rng, n_rows) * [1e-1, 1e3, 1e-3, 1e1]


def scales_apart_float32(rng, n_rows):
    return scales_apart_float64(rng, n_rows).astype(np.float32)


def _with_sentinel(rng, n_rows, value):
    X = rng.normal(size=(n_rows, 12)).astype(np.float32)
    X[rng.choice(n_rows, 6, replace=False), [0, 0, 0, 3, 7, 11]] = value
    return X


def sentinel_1e9(rng, n_rows):
    return _with_sentinel(rng, n_rows, 1e9)


def sentinel_1e37(rng, n_rows):
    """A fill value whose square overflows float32."""
    return _with_sentinel(rng, n_rows, 1e37)


def tight_far_clusters(rng, n_rows):
    """No one centre brings all the rows near the origin."""
    centres = 1e4 * rng.normal(size=(5, 16))
    X = centres[rng.integers(5, size=n_rows)] + 0.05 * rng.normal(size=(n_rows, 16))
    return X.astype(np.float32)


def half_the_rows_equal(rng, n_rows):
    X = rng.normal(size=(n_rows, 10))
    X[rng.permutation(n_rows)[: n_rows // 2]] = X[0]
    return X


def one_hot(rng, n_rows):
    """Distinct rows tie by the dozen, at only a few distances."""
    return np.hstack([np.eye(n, dtype=np.float32)[rng.integers(n, size=n_rows)] for n in (9, 8, 7)])


def integer_grid(rng, n_rows):
    """Ties and copies in two dimensions."""
    return rng.integers(int(n_rows**0.5) // 2, size=(n_rows, 2))


def copies_of_every_count(rng, n_rows):
    """Locations that hold from one row to a dozen, in shuffled order."""
    rows = np.repeat(rng.normal(size=(n_rows, 3)), rng.integers(1, 13, n_rows), axis=0)
    return rng.permutation(rows[:n_rows])


def all_rows_equal(rng, n_rows):
    return np.tile(rng.normal(size=5), (n_rows, 1))


FOR_MOMENTS = [
    skewed_sorted_float32,
    huge_float32,
    shifted_float32,
    shifted_float64,
    nanosecond_timestamps,
    collinear_float32,
    collinear_float64,
    scales_apart_float32,
    scales_apart_float64,
]
WITH_TIES = [half_the_rows_equal, one_hot, integer_grid, all_rows_equal]
FOR_NEIGHBORS = [
    huge_float32,
    shifted_float32,
    shifted_float64,
    scales_apart_float32,
    sentinel_1e9,
    sentinel_1e37,
    tight_far_clusters,
    *WITH_TIES,
]
