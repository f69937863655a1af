"""The main job on two tables of numbers, then a messy table into a model and a report."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

import cuprep
from cuprep.cli.messy import customers
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.settings import keeps_to_cpu, thread_count
from cuprep_kernels.runtime.transfer import to_backend

_COLUMNS, _FACTORS, _GPU_ROWS = 32, 8, 1_000_000
_MOST_MESSY_ROWS = 20_000  # each of its cells is a Python object

Result = TypeVar("Result")


def run_demo(n_rows: int | None = None, report: Path | None = None) -> None:
    from sklearn.datasets import load_digits

    cuprep.show_config()
    print("\nEach step runs twice, and the second is timed. The first may compile or load kernels.")
    X, digits = load_digits(return_X_y=True)
    _run_job("Handwritten digits: is it a 9?", X.astype(np.float32), (digits == 9).astype(np.int64))

    use_gpu = not keeps_to_cpu() and isinstance(gpu.usable(), gpu.Gpu)
    n_rows = n_rows or (_GPU_ROWS if use_gpu else round(70 * thread_count() ** 0.5) * 1000)
    X, y = (to_backend(part, "cuda" if use_gpu else "cpu") for part in _generate(n_rows))
    _run_job(f"Generated from {_FACTORS} factors, with 1 row in 500 scrambled", X, y)
    _run_messy_job(min(n_rows, _MOST_MESSY_ROWS), report)


def _generate(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n_rows, _FACTORS), np.float32)
    X = factors @ rng.standard_normal((_FACTORS, _COLUMNS), np.float32)
    X += 0.5 * rng.standard_normal(X.shape, np.float32)
    X[::500] = rng.permuted(X[::500], axis=1)
    return X + 10_000, (factors[:, 0] > 1.645).astype(np.int64)


def _step(name: str, call: Callable[[], Result], describe: Callable[[Result], str]) -> Result:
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
    _step("chi2_matrix", lambda: cuprep.chi2_matrix(levels).cramers_v, _strongest_with_class)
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


def _strongest_with_class(cramers_v: Array) -> str:
    strengths = np.array(cramers_v[-1, :-1].tolist())
    best = np.nanargmax(strengths)
    return f"column {best} says most about the class (Cramer's V {strengths[best]:.2f})"


def _run_messy_job(n_rows: int, path: Path | None) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    names, X, y = customers(n_rows)
    print(f"\nGenerated customers, as typed: who leaves? ({n_rows:,} rows, {len(names)} columns)")
    for position, name in enumerate(names):
        print(
            f"    {position} {name:<16}{'  '.join(f'{cell!r:<12.12}' for cell in X[:4, position])}"
        )
    train, test = slice(n_rows // 4, None), slice(n_rows // 4)
    preprocessor = cuprep.AutoPreprocessor()
    features = _step(
        "AutoPreprocessor",
        lambda: preprocessor.fit_transform(X[train]),
        lambda Z: f"{Z.shape[1]} columns of numbers, with no gaps",
    )
    model = LogisticRegression(max_iter=1000).fit(features, y[train])
    score = roc_auc_score(y[test], model.decision_function(preprocessor.transform(X[test])))
    page = _step(
        "report",
        lambda: cuprep.report(np.column_stack([X, y]), target=len(names)),
        lambda _: f"columns go by the numbers above, and {len(names)} is the target",
    )
    path = path or Path(tempfile.mkdtemp(prefix="cuprep-")) / "report.html"
    page.save(path)
    print(f"\nLogistic regression scores an AUC of {score:.3f} on the quarter of rows held out.")
    print(f"The report is at {path.resolve()}")
