"""Which form an op takes, and that the choice never shows in a result."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import cuprep
from cuprep_kernels.runtime import dispatch, forms, gpu, progress
from cuprep_kernels.runtime.host_loops import host_loop


@pytest.fixture(autouse=True)
def default_backend():
    with cuprep.config_context(backend="auto"):
        yield


def forms_of(call, *arguments):
    with cuprep.trace() as calls:
        call(*arguments)
    return {each.form for each in calls}


@pytest.mark.parametrize(
    ("chosen", "small", "large"),
    [
        ("auto", "numpy", "numba"),
        ("cpu", "numpy", "numba"),
        ("numpy", "numpy", "numpy"),
        ("numba", "numba", "numba"),
    ],
)
def test_the_form_follows_the_setting_and_the_size(chosen, small, large):
    scale = cuprep.StandardScaler().fit_transform
    with cuprep.config_context(backend=chosen):
        assert forms_of(scale, np.ones((forms.SMALL_TABLE, 1))) == {small}
        assert forms_of(scale, np.ones((forms.SMALL_TABLE + 1, 1))) == {large}


def test_one_short_column_of_a_large_table_keeps_to_the_kernels(rng):
    X = rng.normal(size=(forms.SMALL_TABLE // 8, 9))
    assert forms_of(cuprep.StandardScaler(columns=[0]).fit_transform, X) == {"numba"}


def test_a_long_search_of_a_small_table_takes_the_kernels(rng, monkeypatch):
    monkeypatch.setattr(dispatch, "is_sooner_compiled", lambda *_: False)
    fit = cuprep.LocalOutlierFactor().fit
    assert "numba" not in forms_of(fit, rng.normal(size=(1000, 2)))
    assert "numba" in forms_of(fit, rng.normal(size=(20_000, 2)))


def test_numba_is_refused_by_name_where_it_is_off(monkeypatch):
    monkeypatch.setattr(forms, "why_no_numba", lambda: "NUMBA_DISABLE_JIT is set")
    with cuprep.config_context(backend="numba"), pytest.raises(RuntimeError, match="DISABLE_JIT"):
        cuprep.covariance(np.eye(3))


def test_a_gpu_whose_compiler_does_not_load_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    assert "numba-cuda does not load" in gpu._why_no_numba_cuda()


@pytest.mark.parametrize(("is_cached", "n_plain"), [(True, 1), (False, 333)])
def test_a_step_of_equal_bits_moves_to_kernels_once_they_would_have_paid(
    monkeypatch, is_cached, n_plain
):
    monkeypatch.setattr(forms, "_plain_seconds", {})
    monkeypatch.setattr(forms, "holds_kernels_of", lambda name: is_cached)
    assert [forms.is_sooner_compiled("new", 0.015) for _ in range(400)].index(True) == n_plain


def kmeans(X):
    model = cuprep.KMeans(5, n_init=2, random_state=0).fit(X)
    return model.cluster_centers_, model.labels_, model.inertia_, model.transform(X), model.score(X)


def outliers(X):
    models = [
        cuprep.LocalOutlierFactor(4, metric=metric, novelty=True).fit(X[5:])
        for metric in ("euclidean", "manhattan", "cosine")
    ]
    parts = [(m.negative_outlier_factor_, m.score_samples(X), *m.kneighbors(X)) for m in models]
    return [each for part in parts for each in part]


def imputed(X):
    X = np.where(np.arange(X.size).reshape(X.shape) % 11 == 0, np.nan, X)
    return [cuprep.KNNImputer(n_neighbors=3, weights="distance").fit_transform(X)]


@pytest.mark.parametrize("run", [kmeans, outliers, imputed])
@given(
    seed=st.integers(0, 99),
    n_rows=st.sampled_from([40, 150, 700]),
    width=st.sampled_from([2, 5, 19, 70]),
    decimals=st.sampled_from([0, 1, 9]),
    offset=st.sampled_from([0, 1000]),
    dtype=st.sampled_from(["f4", "f8"]),
)
def test_the_bits_do_not_depend_on_what_is_compiled(
    run, seed, n_rows, width, decimals, offset, dtype
):
    X = (np.random.default_rng(seed).normal(size=(n_rows, width)).round(decimals) + offset).astype(
        dtype
    )
    results = []
    for is_compiled in (False, True):
        with pytest.MonkeyPatch.context() as patch, cuprep.trace() as calls:
            patch.setattr(dispatch, "is_sooner_compiled", lambda *_, answer=is_compiled: answer)
            results.append(run(X))
        assert ("numba" in {call.form for call in calls}) == is_compiled
    for plain, compiled in zip(*results, strict=True):
        assert_array_equal(plain, compiled, strict=True)


def _running_total(values, out):
    for i in range(len(values)):
        out[i] = values[i] + (out[i - 1] if i else 0.0)


def test_a_host_loop_gives_the_same_in_python_and_compiled(rng):
    values, loop, results = rng.normal(size=50), host_loop(_running_total), np.empty((2, 50))
    for chosen, out in zip(("numpy", "numba"), results, strict=True):
        with cuprep.config_context(backend=chosen):
            loop(values, out)
    assert_array_equal(results, [values.cumsum()] * 2)


JOB = """
import sys, numpy as np
{before}
import cuprep
rng = np.random.default_rng(0)
X, y = rng.normal(size=({n_rows}, 20)), np.arange({n_rows}) % 5 == 0
X[::9, 3] = np.nan
with cuprep.trace() as calls:
    cuprep.report(X, target=0)
    cuprep.AutoPreprocessor().fit_transform(X)
    X = cuprep.StandardScaler().fit_transform(cuprep.SimpleImputer().fit_transform(X))
    cuprep.LocalOutlierFactor().fit(X[:1000])
    X, y = cuprep.SMOTE().fit_resample(cuprep.PCA(5).fit_transform(X), y)
    cuprep.KMeans(random_state=0).fit(X)
print({{call.form for call in calls}}, sys.modules.get("numba") is not None)
"""


def run_job(folder, n_rows, before="", **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), "CUPREP_BACKEND": ""} | variables
    command = [sys.executable, "-W", "error", "-c", JOB.format(before=before, n_rows=n_rows)]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_a_small_job_does_not_import_numba(tmp_path):
    assert run_job(tmp_path, 1000) == "{'numpy'} False"


def test_a_large_job_runs_where_numba_is_off_or_does_not_load(tmp_path):
    assert run_job(tmp_path, 7000, NUMBA_DISABLE_JIT="1") == "{'numpy'} True"
    assert run_job(tmp_path, 7000, "sys.modules['numba'] = None") == "{'numpy'} False"


@pytest.mark.parametrize("is_wanted", [True, False])
def test_long_compiling_says_so_once_where_a_bar_would_show(monkeypatch, capsys, is_wanted):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.0)
    notice = progress._CompileNotice()
    with cuprep.config_context(progress=is_wanted):
        for _ in range(2):
            notice.start()
            while notice._timer and notice._timer.is_alive():
                time.sleep(0.001)
            notice.stop()
    assert capsys.readouterr().err.count("python -m cuprep warm") == is_wanted
