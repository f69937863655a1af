"""What each picture holds is read back from its artists."""

import doctest
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

import cuprep
from tests.engine.containers import LIBRARIES, frame

matplotlib = pytest.importorskip("matplotlib")
pyplot = pytest.importorskip("matplotlib.pyplot")
plot = cuprep.plot

PICTURES = {
    "histograms": lambda X, y, **k: plot.histograms(X, **k),
    "boxplots": lambda X, y, **k: plot.boxplots(X, y, **k),
    "missing": lambda X, y, **k: plot.missing(X, **k),
    "correlation": lambda X, y, **k: plot.correlation(X, **k),
    "scree": lambda X, y, **k: plot.scree(X, **k),
    "projection": lambda X, y, **k: plot.projection(X, y, **k),
    "outliers": lambda X, y, **k: plot.outliers(X, **k),
    "class_balance": lambda X, y, **k: plot.class_balance(y, **k),
    "cuts": lambda X, y, **k: plot.cuts(discretizer().fit(X), X, y, **k),
}
each_picture = pytest.mark.parametrize("draw", PICTURES.values(), ids=PICTURES)
AWKWARD = [r"$\nonsense{$", "_hidden", "50% & #1", "a" * 300 + "z"]


def discretizer():
    return cuprep.KBinsDiscretizer(3, encode="ordinal", strategy="uniform", columns="numeric")


@pytest.fixture(autouse=True)
def headless():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def texts(figure):
    return [text.get_text() for text in figure.findobj(matplotlib.text.Text)]


def rows_of(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def mixed(library, rng):
    columns = {name: rng.normal(size=40) for name in AWKWARD[:2]}
    columns["_hidden"][::7] = np.nan
    columns[AWKWARD[2]] = AWKWARD * 9 + [None] * 4
    columns[AWKWARD[3]] = 2**60 + np.arange(40)
    columns["day"] = np.arange(40).astype("M8[D]").astype("M8[us]")
    return frame(library, columns)


@each_picture
@pytest.mark.parametrize("library", LIBRARIES)
def test_mixed_frames_with_awkward_text(draw, library, rng):
    X, before = mixed(library, rng), dict(matplotlib.rcParams)
    figure = draw(X, X[AWKWARD[2]])
    assert dict(matplotlib.rcParams) == before
    assert any(texts(figure))
    assert all("a" * 40 not in text for text in texts(figure))
    if library == "polars":
        figure.draw_without_rendering()


@each_picture
def test_given_axes_and_no_tex_for_the_callers_text(draw, rng):
    X = mixed("polars", rng)
    with matplotlib.rc_context({"text.usetex": True}):
        figure, ax = pyplot.subplots()
        assert draw(X, X[AWKWARD[2]], ax=ax) is figure
    assert len(pyplot.get_fignums()) == 1
    theirs = [t for t in figure.findobj(matplotlib.text.Text) if t.get_text() in AWKWARD]
    assert not any(text.get_usetex() or text.get_parse_math() for text in theirs)


@each_picture
def test_back_ends_draw_the_same(draw, backend, rng):
    X, y = rng.normal(size=(60, 3)), np.arange(60) % 3
    X[0, 0], X[1, 1] = np.nan, 40
    found = texts(draw(backend.put(X), backend.put(y)))
    with cuprep.config_context(backend="cpu"):
        assert found == texts(draw(X, y))


@each_picture
def test_blank_and_constant_columns(draw, rng):
    X = np.column_stack([rng.normal(size=9), np.full(9, np.nan), np.full(9, 0.3)])
    if draw is PICTURES["cuts"]:
        with pytest.warns(UserWarning, match="column"):
            figure = draw(X, np.zeros(9))
    else:
        figure = draw(X, np.zeros(9))
    assert np.isfinite([ax.axis() for ax in figure.axes]).all()


def test_legend_keeps_a_leading_underscore(rng):
    legend = plot.projection(rng.normal(size=(4, 2)), ["_a", "$b$"] * 2).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["$b$", "_a"]


def test_histogram_counts(rng):
    x = rng.normal(size=500)
    counts, edges, _ = plot.histograms(x).axes[0].patches[0].get_data()
    np.testing.assert_array_equal(counts, np.histogram(x, 30)[0])
    np.testing.assert_allclose(edges, np.histogram(x, 30)[1])


@pytest.mark.parametrize("start", [0, 2**60])
def test_even_integers_give_even_bars(start):
    counts = plot.histograms(start + np.arange(100)).axes[0].patches[0].get_data().values
    assert counts.tolist() == [4] * 25


@pytest.mark.parametrize("library", LIBRARIES)
def test_durations_are_binned(library):
    waits = np.array([1, 1, 9], "m8[D]").astype("m8[us]")
    (ax,) = plot.histograms(frame(library, {"wait": waits}), bins=2).axes
    counts, edges, _ = ax.patches[0].get_data()
    assert (counts.tolist(), edges.tolist(), ax.get_xlabel()) == ([2, 1], [1, 5, 9], "days")


def test_boxes_are_matplotlibs(rng):
    x = rng.standard_t(2, size=300)
    ours, theirs = plot.boxplots(x).axes[0], pyplot.subplots()[1]
    theirs.boxplot(x, patch_artist=True)
    for a, b in zip(ours.lines, theirs.lines, strict=True):
        np.testing.assert_allclose(np.sort(a.get_xdata()), np.sort(b.get_ydata()))


def test_one_gap_among_many_rows_shows():
    x = np.zeros(30_000)
    x[-1] = np.nan
    figure = plot.missing(x)
    assert np.flatnonzero(figure.axes[0].collections[0].get_array().filled(0)).tolist() == [299]
    assert "1 (<0.1%)" in texts(figure)


def test_wide_tables_keep_what_matters(rng):
    X = rng.normal(size=(200, 500))
    X[:, 499], X[0, 450] = -X[:, 300], np.nan
    figure = plot.correlation(X)
    assert {"column 300", "column 499"} < set(rows_of(figure))
    assert figure.axes[0].images[0].get_array().min() == pytest.approx(-1)
    assert "column 450" in rows_of(plot.missing(X))
    assert "first 24 of 500" in plot.histograms(X).get_supxlabel()


def test_many_classes_lose_no_rows():
    figure = plot.class_balance(np.append(np.arange(10_000), [77] * 5))
    assert (rows_of(figure)[0], rows_of(figure)[-1]) == ("77", "(9,975 more)")
    assert (
        sum(int(t.get_text().split()[0].replace(",", "")) for t in figure.axes[0].texts) == 10_005
    )


def test_a_rare_class_is_in_the_sample(rng, monkeypatch):
    monkeypatch.setattr("cuprep.plot.components._MOST_DOTS", 5)
    dots = plot.projection(rng.normal(size=(999, 2)), np.arange(999) == 7).axes[0].collections[0]
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 2


def test_components_are_those_of_z_scores_in_any_pieces(rng, monkeypatch):
    monkeypatch.setattr("cuprep.plot.components._CELLS", 99)
    X = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 3)) * [1, 1e3, 1e6]
    expected = PCA().fit(scores := (X - X.mean(0)) / X.std(0))
    for source in (X, expected):
        heights = [bar.get_height() for bar in plot.scree(source).axes[0].patches]
        np.testing.assert_allclose(heights, expected.explained_variance_ratio_, 1e-5)
    for figure in (plot.projection(X), plot.projection(scores, model=expected)):
        dots = np.sort(figure.axes[0].collections[0].get_offsets(), 0)
        np.testing.assert_allclose(dots, np.sort(expected.transform(scores)[:, :2], 0), atol=1e-5)


def test_outliers_among_many_rows(backend, rng, monkeypatch):
    monkeypatch.setattr("cuprep.plot.flagged._MOST_DOTS", 50)
    X = rng.uniform(size=(300, 4))
    X[5, 3], X[6, 3], X[7, 2] = 50, 60, 70
    ax = plot.outliers(backend.put(X)).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("column 3", "column 2")
    assert ax.collections[0].get_array().sum() == 297
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), X[5:8][:, [3, 2]])


def test_cuts_lie_at_the_cut_points(rng):
    X = rng.normal(size=(50, 2))
    model = discretizer().fit(X)
    lines = plot.cuts(model, X, columns=1).axes[0].lines
    np.testing.assert_allclose([line.get_xdata()[0] for line in lines], model.cut_points_[1])


def test_dendrogram(rng):
    model = cuprep.FuzzyClustering(n_clusters=3).fit(rng.normal(size=(20, 2)))
    order = [f"row {i}" for i in hierarchy.leaves_list(model.linkage_)]
    assert rows_of(plot.dendrogram(model)) == rows_of(plot.dendrogram(model.linkage_)) == order
    figure = plot.dendrogram(model, ["$x$"] * 20, max_leaves=5)
    assert sum(1 if n == "$x$" else int(n[1:].split()[0]) for n in rows_of(figure)) == 20
    assert figure.axes[0].lines[0].get_xdata()[0] == model.level_


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.histograms([[1, np.inf]]), ValueError, "column 1 has infinite"),
        (lambda: plot.boxplots([["a"]]), ValueError, "no numeric column"),
        (lambda: plot.missing([[1]], columns=3), ValueError, "no such column"),
        (lambda: plot.scree(cuprep.PCA()), NotFittedError, "not fitted"),
        (lambda: plot.scree([[1], [1]]), ValueError, "no numeric column varies"),
        (lambda: plot.projection([[1], [2]], [1]), ValueError, "y has 1"),
        (lambda: plot.cuts([[1]], [[1]]), TypeError, "discretizer must be"),
        (lambda: plot.dendrogram([[1, 2]]), TypeError, "fitted FuzzyClustering"),
        (lambda: plot.class_balance([1], ax=3), TypeError, "ax must be"),
    ],
)
def test_refusals_leave_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()


def test_docstring_example():
    assert doctest.testmod(sys.modules["cuprep.plot.distributions"]) == (0, 2)


def test_the_rest_works_without_matplotlib():
    script = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "import cuprep; assert 'plot' not in [*cuprep.__all__, *dir(cuprep)]\n"
        "cuprep.plot"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert run.stderr.decode().strip().endswith("pip install 'cuprep[plot]'")


def test_times_that_are_microseconds_apart():
    times = np.datetime64("2024-05-01", "us") + np.arange(3)
    (ax,) = plot.histograms(frame("pandas", {"at": times})).axes
    assert ax.get_title() == "at"
    assert 0 < np.ptp(ax.get_xlim()) < 1 / 86_400
