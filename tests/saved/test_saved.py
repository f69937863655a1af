import inspect
import pickle

import pytest

import cuprep
from cuprep.base.migrations import FORMAT
from tests.engine.catalogue import CATALOGUE
from tests.saved import folder
from tests.saved.answers import answers
from tests.saved.estimators import as_given, table, unfitted

FILES = [path for n in range(1, FORMAT + 1) for path in sorted(folder(n).glob("*.pickle"))]
each_file = pytest.mark.parametrize("path", FILES, ids=lambda x: f"{x.parent.name}-{x.stem}")


def assert_holds(found, expected, where):
    """A later release may tell more, but nothing less or else."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-9), where
    else:
        assert found == expected, where


def test_every_estimator_is_saved_in_the_current_format():
    classes = {name for name in CATALOGUE if inspect.isclass(getattr(cuprep, name))}
    assert classes <= set(unfitted()) <= {path.stem for path in folder(FORMAT).iterdir()}


@each_file
@pytest.mark.rotates("backend")
def test_it_gives_the_answers_that_it_gave(backend, path):
    saved, X, y, expected = pickle.loads(path.read_bytes())
    assert_holds(answers(pickle.loads(saved), as_given(X), y), expected, path.stem)


@each_file
def test_it_has_all_the_state_of_a_new_fit(path):
    """If this fails, the state has changed its form: raise FORMAT, and migrate."""
    estimator, kind = unfitted()[path.stem]
    X, y = table(kind, seed=0)
    fresh = pickle.loads(pickle.dumps(estimator.fit(as_given(X), y)))
    loaded = pickle.loads(pickle.loads(path.read_bytes())[0])
    assert {k: type(v) for k, v in vars(loaded).items()} == {
        k: type(v) for k, v in vars(fresh).items()
    }


@each_file
def test_a_newer_format_is_refused(path, monkeypatch):
    estimator = pickle.loads(pickle.loads(path.read_bytes())[0])
    with monkeypatch.context() as newer:
        newer.setattr("cuprep.base.pickles.FORMAT", FORMAT + 1)
        saved = pickle.dumps(estimator)
    with pytest.raises(ValueError, match=f"saved in format {FORMAT + 1} .* upgrade cuprep"):
        pickle.loads(saved)
