"""Draw docs/images/gallery.png from the wine data that comes with scikit-learn."""

from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_wine

import cuprep
from cuprep import plot

wine = load_wine(as_frame=True)
X, y = wine.data, wine.target_names[wine.target]
few = ["alcohol", "malic_acid", "flavanoids", "hue", "proline"]

figure = pyplot.figure(figsize=(13, 6.4), layout="constrained")
axes = (part.subplots() for part in figure.subfigures(2, 3).flat)
plot.projection(X, y, ax=next(axes))
plot.correlation(X, columns=few, ax=next(axes))
plot.cuts(cuprep.EntropyDiscretizer().fit(X, y), X, y, columns="flavanoids", ax=next(axes))
plot.outliers(X, y, method="lof", columns=["malic_acid", "flavanoids"], ax=next(axes))
plot.scree(X, ax=next(axes))
plot.boxplots(X, y, columns="proline", ax=next(axes))
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "gallery.png", dpi=90)
