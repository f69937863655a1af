"""The main job: scaling, chi-square, LOF, PCA and SMOTE, on a real table and a generated one."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import cuprep
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.settings import thread_count
from cuprep_kernels.runtime.transfer import to_backend

_COLUMNS, _FACTORS, _GPU_ROWS = 32, 8, 1_000_000


def run_demo(n_rows: int | None = None) -> None:
    from sklearn.datasets import load_digits

    cuprep.show_config()
    print("\nEach step runs twice, and the second is timed. The first compiles or loads kernels.")
    X, digits = load_digits(return_X_y=True)
    _run_job("Handwritten digits: is it a 9?", X.astype(np.float32), (digits == 9).astype(np.int64))

    use_gpu = cuprep.get_config()["backend"] != "cpu" and isinstance(gpu.probe(), gpu.Gpu)
    n_rows = n_rows or (_GPU_ROWS if use_gpu else round(70 * thread_count() ** 0.5) * 1000)
    X, y = (to_backend(part, "cuda" if use_gpu else "cpu") for part in _generate(n_rows))
    _run_job(f"Generated from {_FACTORS} factors, with 1 row in 500 scrambled", X, y)


def _generate(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n_rows, _FACTORS), np.float32)
    X = factors @ rng.standard_normal((_FACTORS, _COLUMNS), np.float32)
    X += 0.5 * rng.standard_normal(X.shape, np.float32)
    X[::500] = rng.permuted(X[::500], axis=1)
    return X + 10_000, (factors[:, 0] > 1.645).astype(np.int64)


def _step(name: str, call: Callable[[], Any], describe: Callable[[Any], str]) -> Any:
    call()
    with cuprep.trace() as calls:
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
    backends = "+".join(sorted({each.backend for each in calls}))
    print(f"  {name:<20}{backends:<10}{seconds * 1000:>9,.1f} ms   {describe(result)}", flush=True)
    return result


def _run_job(title: str, X: Array, y: Array) -> None:
    print(f"\n{title} ({len(X):,} rows, {X.shape[1]} columns)")
    xp = namespace(X)
    scaled = _step(
        "StandardScaler",
        lambda: cuprep.StandardScaler().fit_transform(X),
        lambda Z: f"largest |z| {float(xp.abs(Z).max()):.1f}",
    )
    levels = xp.concatenate([xp.clip(xp.rint(scaled), -2, 2), y[:, None].astype(X.dtype)], axis=1)
    _step("chi2_matrix", lambda: cuprep.chi2_matrix(levels), _strongest_with_class)
    labels = _step(
        "LocalOutlierFactor",
        lambda: cuprep.LocalOutlierFactor().fit_predict(scaled),
        lambda labels: f"{int((labels < 0).sum()):,} outliers",
    )
    scaled, y = scaled[labels > 0], y[labels > 0]
    reduced = _step(
        "PCA",
        lambda: cuprep.PCA(0.9).fit_transform(scaled),
        lambda Z: f"{Z.shape[1]} components keep 90% of the variance",
    )
    _step(
        "SMOTE",
        lambda: cuprep.SMOTE(random_state=0).fit_resample(reduced, y)[1],
        lambda grown: f"the rare class grows from {int(y.sum()):,} to {int(grown.sum()):,} rows",
    )


def _strongest_with_class(tests: Any) -> str:
    strengths = np.array(tests.cramers_v[-1, :-1].tolist())
    best = np.nanargmax(strengths)
    return f"column {best} says most about the class (Cramer's V {strengths[best]:.2f})"
