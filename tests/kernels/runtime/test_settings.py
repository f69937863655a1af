import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cuprep
from cuprep_kernels.runtime import settings


@pytest.fixture(autouse=True)
def fresh_settings(monkeypatch):
    monkeypatch.setattr(settings, "_process", dict(settings._DEFAULTS))
    monkeypatch.delenv("CUPREP_BACKEND", raising=False)


def in_another_thread(function):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


def test_set_config_reaches_every_thread_and_a_context_only_its_own():
    cuprep.set_config(n_threads=3)
    with cuprep.config_context(n_threads=5), cuprep.config_context(backend="cpu"):
        assert cuprep.get_config()["n_threads"] == 5
        assert in_another_thread(cuprep.get_config)["n_threads"] == 3
    assert cuprep.get_config()["backend"] == "auto"


def test_the_variable_is_the_default_back_end(monkeypatch):
    monkeypatch.setenv("CUPREP_BACKEND", "CPU ")
    assert cuprep.get_config()["backend"] == "cpu"
    monkeypatch.setenv("CUPREP_BACKEND", "gpu")
    with pytest.raises(ValueError, match="CUPREP_BACKEND must be"):
        cuprep.get_config()
    cuprep.set_config(backend="auto")
    assert cuprep.get_config()["backend"] == "auto"


@pytest.mark.parametrize(
    "change",
    [{"backend": "gpu"}, {"n_threads": 0}, {"memory_limit": "1GB"}, {"device": -1}],
    ids=str,
)
def test_a_bad_value_is_named_and_changes_nothing(change):
    before = cuprep.get_config()
    with pytest.raises(ValueError, match=next(iter(change))):
        cuprep.set_config(progress=False, **change)
    assert cuprep.get_config() == before


def test_an_unknown_setting_lists_the_known():
    with pytest.raises(TypeError, match="n_threads"):
        cuprep.set_config(threads=2)


def test_workers_of_joblib_keep_to_their_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert settings.thread_count() == 7


def test_trace_lists_each_op(backend):
    with cuprep.trace() as outer:
        cuprep.StandardScaler().fit(np.eye(3))
        with cuprep.trace() as inner:
            cuprep.PCA(1).fit_transform(np.eye(4)[:, :3] * [1, 2, 3])
    cuprep.covariance(np.eye(3))
    assert [call.op for call in inner] == ["moments", "scatter", "eigh", "project"]
    assert outer[1:] == inner
    assert all(call.backend == backend.traced and call.seconds > 0 for call in outer)


def test_show_config_says_what_is_used(backend, capsys):
    cuprep.show_config()
    assert f"{backend.setting}, as set" in capsys.readouterr().out


def test_importing_loads_nothing_heavy():
    code = "import sys, cuprep; print({'numpy', 'numba', 'sklearn', 'cupy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
