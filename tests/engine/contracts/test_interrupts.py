"""Ctrl-C or an error, at any op of a fit, leaves the estimator as it was."""

import itertools
import pickle
from contextlib import contextmanager

import numpy as np
import pytest

import cuprep
from cuprep_kernels.runtime import dispatch
from tests.engine.catalogue import FITTING
from tests.engine.containers import frame
from tests.engine.distributed.partitioned import partitioned
from tests.engine.public_names import PUBLIC

CALLS = [
    pytest.param(entry, method, id=f"{entry.name}.{method}")
    for entry in PUBLIC
    for method in FITTING
    if entry.make and hasattr(entry.make(), method)
]


@contextmanager
def failing_at(position, error):
    """Raise `error` as that op starts. Gives a counter of the ops."""
    real, count = dispatch.takes_kernels, itertools.count()

    def takes_kernels(*arguments):
        if next(count) == position:
            raise error("planted")
        return real(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dispatch, "takes_kernels", takes_kernels)
        yield count


@pytest.mark.parametrize("was_fitted", [False, True], ids=["new", "fitted"])
@pytest.mark.parametrize(("entry", "method"), CALLS)
def test_a_fit_that_stops_at_any_op_changes_nothing(rng, entry, method, was_fitted):
    earlier, (X, y) = entry.data(rng, 40), entry.data(rng)
    if method != "partial_fit":  # other columns, too
        earlier = frame("pandas", earlier[0][:, :3]), earlier[1]

    def prepared():
        estimator = entry.make()
        if was_fitted:
            getattr(estimator, method)(*earlier)
        return estimator

    estimator, trial = prepared(), prepared()
    with failing_at(None, None) as count:
        getattr(trial, method)(X, y)
    n_ops, before = next(count), pickle.dumps(estimator)
    assert n_ops or not entry.runs_ops or entry.gives == "rows"
    # The rounds in the middle of a long fit repeat those at its ends.
    positions = [i for i in range(n_ops) if min(i, n_ops - 1 - i) < 12]
    for position, error in zip(positions, itertools.cycle([KeyboardInterrupt, OSError])):
        with failing_at(position, error), pytest.raises(error, match="planted"):
            getattr(estimator, method)(X, y)
        assert pickle.dumps(estimator) == before, f"op {position} of {n_ops}"


def test_a_result_that_cannot_be_made_undoes_the_fit():
    scaler = cuprep.MinMaxScaler((0, 1e300))
    with pytest.raises(ValueError, match="too large"):
        scaler.fit_transform(np.eye(3, dtype=np.float32))
    assert not hasattr(scaler, "n_features_in_")


def test_a_result_that_scikit_learn_cannot_convert_undoes_the_fit():
    scaler = cuprep.StandardScaler().set_output(transform="pandas")
    scaler.get_feature_names_out = lambda: ["too few"]
    with pytest.raises(ValueError, match=r"Length|Shape"):
        scaler.fit_transform(np.eye(3))
    assert not hasattr(scaler, "n_features_in_")


def test_a_lazy_result_that_is_refused_undoes_the_fit():
    scaler = cuprep.StandardScaler().set_output(transform="pandas")
    with pytest.raises(TypeError, match="set_output"):
        scaler.fit_transform(partitioned(np.eye(400, 3)))
    assert not hasattr(scaler, "n_features_in_")


def test_a_method_that_depends_on_the_arguments_still_does():
    assert hasattr(cuprep.SimpleImputer(strategy="mean"), "partial_fit")
    assert not hasattr(cuprep.SimpleImputer(strategy="median"), "partial_fit")
