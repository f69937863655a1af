"""Saved estimators name the public class and hold versioned, plain state."""

import io
import pickle

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import cuprep
from tests.engine.containers import LIBRARIES, frame, values_of
from tests.engine.public_names import each_name

estimators = each_name(lambda entry: entry.make)


def globals_in(saved):
    """The (module, name) of everything that loading the pickle imports."""
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(saved)).load()
    return found


@estimators
@pytest.mark.parametrize("container", ["array", *LIBRARIES])
def test_only_the_public_class_numpy_and_plain_python(backend, rng, entry, container):
    X, y = entry.data(rng)
    X = backend.put(X) if container == "array" else frame(container, X)
    fitted = entry.make().fit(X, y)
    if entry.use:
        entry.use(fitted, X)  # whatever this caches must stay out of the pickle
    plain = {"numpy", "builtins", "collections", "copyreg"}
    found = {g for g in globals_in(pickle.dumps(fitted)) if g[1] != "f_classif"}  # an argument
    assert {g for g in found if g[0].partition(".")[0] not in plain} == {("cuprep", "_new")}


@each_name(lambda entry: entry.use)
def test_fitted_on_any_back_end_and_loaded_on_the_cpu(backend, rng, entry):
    X, _ = entry.data(rng)
    queries, _ = entry.data(rng, 10)
    fitted = entry.fit(backend.put(X))
    saved, expected = pickle.dumps(fitted), entry.use(fitted, queries)
    with cuprep.config_context(backend="cpu"):
        assert_allclose(entry.use(pickle.loads(saved), queries), expected, atol=1e-9)


@each_name(lambda entry: entry.use)
def test_joblib_with_read_only_memory_maps(backend, rng, entry, tmp_path):
    table = frame("pandas", entry.data(rng)[0])
    fitted = entry.fit(table)
    joblib.dump(fitted, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(values_of(entry.use(loaded, table)), values_of(entry.use(fitted, table)))
    with pytest.raises(ValueError, match="income" if entry.by_name else "same order"):
        entry.use(loaded, table.iloc[:, :3] if entry.by_name else table.iloc[:, ::-1])


@estimators
def test_an_unfitted_estimator_keeps_its_arguments(entry):
    found, expected = pickle.loads(pickle.dumps(entry.make())), entry.make()
    read = (
        repr if entry.joins_steps or hasattr(found, "smote") else dict
    )  # a step equals only itself
    assert_equal(read(found.get_params()), read(expected.get_params()))
