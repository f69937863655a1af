"""Ten million rows, from the table to the pixels."""

import numpy as np
import pytest

import cuprep
from bench.harness.contenders import Contender, Work

pytest.importorskip("matplotlib")

ROWS = 10_000_000
SHARE = 10  # in `outliers`, the peer draws one row in so many


def rendered(draw):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def call(X):
        figure = Figure()
        draw(X, figure.subplots())
        FigureCanvasAgg(figure).draw()
        return figure

    return call


def work(name, ours, theirs, reference, share=1):
    peer = Contender(
        rendered(lambda X, ax: theirs(X[::share], ax)), share, remark=lambda _: "not compared"
    )
    return Work(f"plot.{name}", rendered(ours), reference, {"matplotlib": peer}, tolerance=1e-3)


def test_histograms(compare, tables):
    def reference(X):
        expected = np.histogram(X, 30)[0]
        return lambda f: np.abs(f.axes[0].patches[0].get_data().values - expected).sum() / len(X)

    ours, theirs = lambda X, ax: cuprep.plot.histograms(X, ax=ax), lambda X, ax: ax.hist(X, 30)
    compare(work("histograms", ours, theirs, reference), tables.noise(ROWS, 1))


def test_boxplots(compare, tables):
    def reference(X):
        median = np.median(X)
        return lambda f: min(abs(line.get_xdata()[0] - median) for line in f.axes[0].lines[:5])

    ours, theirs = lambda X, ax: cuprep.plot.boxplots(X, ax=ax), lambda X, ax: ax.boxplot(X)
    compare(work("boxplots", ours, theirs, reference), tables.noise(ROWS, 1))


def test_outliers(compare, tables):
    def ours(X, ax):
        cuprep.plot.outliers(X, method=cuprep.OutlierRemover("zscore", threshold=4), ax=ax)

    def is_far(X):
        return (np.abs(X - X.mean(0, np.float64)) > 4 * X.std(0, np.float64)).any(axis=1)

    def theirs(X, ax):
        ax.plot(*X.T, ".")
        ax.plot(*X[is_far(X)].T, ".")

    def reference(X):
        expected = f": {is_far(X).sum():,} of"
        return lambda figure: float(expected not in figure.axes[0].get_title())

    compare(work("outliers", ours, theirs, reference, SHARE), tables.noise(ROWS, 2))
