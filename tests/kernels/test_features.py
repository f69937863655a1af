import datetime
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuprep_kernels import features as op
from cuprep_kernels.features import Feature, features
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.placement import placed

START = 1_600_000_000.0


def bent(score):
    return score if abs(score) <= 2 else math.copysign(4 - 4 / abs(score), score)


def angle(x):
    return 2 * math.pi * (START + x) / 86_400 / 7.5


def is_sunday(x):
    return datetime.datetime.fromtimestamp(START + x, datetime.UTC).weekday() == 6


# Each feature, its value for a number, and its value for a missing cell.
CASES = [
    (Feature(op.SCORE, 9, 3, 1, 1e-5, 2), lambda x: bent((x - 4) / 1e5), 5e-5),
    (
        Feature(op.LOG_SCORE, 9, 1, 0, 0.5, 2, 40),
        lambda x: bent((math.asinh((x - 9) / 40) - 1) / 2),
        -0.5,
    ),
    (Feature(op.MISSING), lambda x: 0, 1),
    (Feature(op.EQUALS, 7), lambda x: x == 7, 0),
    (Feature(op.WEEKDAY, 3, START), is_sunday, 0),
    (Feature(op.SINE, 0, START, unit=7.5), lambda x: math.sin(angle(x)), 0),
    (Feature(op.COSINE, 0, START, unit=7.5), lambda x: math.cos(angle(x)), 0),
]


def made(backend, X, wanted, is_on_host=False):
    put = np.asarray if is_on_host else backend.put
    out = put(np.zeros((len(X), len(wanted)), X.dtype, "F"))
    with placed(Matrix.of(put(X))) as numbers:
        features(numbers, wanted, out)
    return backend.get(out)


@pytest.mark.parametrize("is_on_host", [False, True])
@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F")])
def test_each_kind_follows_its_formula(backend, rng, dtype, order, is_on_host):
    X = np.array(rng.integers(-(10**6), 10**6, (300, 2)), dtype, order=order)
    X[:2], X[5, 1] = 7, np.nan
    wanted = [(1, len(CASES) - 1 - k, feature) for k, (feature, *_) in enumerate(CASES)]
    expected = [
        [f(x) if x == x else blank for _, f, blank in CASES[::-1]] for x in X[:, 1].tolist()
    ]
    tolerance = 1e-6 if dtype == "f4" else 1e-10
    assert_allclose(made(backend, X, wanted, is_on_host), expected, 0, tolerance)


@pytest.mark.parametrize("kind", [op.SCORE, op.LOG_SCORE])
def test_the_largest_numbers_bend_and_infinity_is_refused(backend, kind):
    wanted = [(0, 0, Feature(kind, scale=1e300, knee=2))]
    assert made(backend, np.array([[1e300], [-1e300]]), wanted).tolist() == [[4], [-4]]
    with pytest.raises(NotFiniteError):
        made(backend, np.array([[1.0], [np.inf]]), wanted)
