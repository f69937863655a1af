import os
import subprocess
import sys

from cuprep.cli import warm

COMPILED_BY_A_JOB = """
import numpy as np, cuprep
from numba.core import event
X, y = np.random.default_rng(1).normal(size=(9000, 20)), np.arange(9000) % 5 == 0
with event.install_recorder("numba:compile") as compiled:
    X = cuprep.StandardScaler().fit_transform(cuprep.SimpleImputer().fit_transform(X))
    cuprep.LocalOutlierFactor().fit(X)
    cuprep.PCA(5).fit_transform(X)
    cuprep.SMOTE().fit_resample(X, y)
    cuprep.KMeans().fit(X)
print(*{entry.data["dispatcher"].__name__ for _, entry in compiled.buffer})
"""


def test_the_usual_steps_compile_nothing_afterwards(tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "CUPREP_BACKEND": "", "NUMBA_DISABLE_JIT": "0"}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, env=os.environ | variables, text=True)

    assert "The cache is warm" in python("-m", "cuprep", "warm")
    assert python("-c", COMPILED_BY_A_JOB).split() == []


def test_it_says_why_there_is_nothing_to_do(monkeypatch, capsys):
    reason = "NUMBA_DISABLE_JIT is set"
    monkeypatch.setattr(warm, "why_no_numba", lambda: reason)
    assert warm.run_warm() == 1
    assert reason in capsys.readouterr().out
