"""Pictures of tables and fitted estimators, drawn by Matplotlib from the engine's summaries.

Each function draws on `ax`, or on a new pyplot figure, and gives the figure.
"""

import importlib.util

if importlib.util.find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "cuprep.plot needs Matplotlib: pip install 'cuprep[plot]'", name="matplotlib"
    )

from cuprep.plot.boxes import boxplots
from cuprep.plot.components import projection, scree
from cuprep.plot.distributions import class_balance, cuts, histograms
from cuprep.plot.flagged import outliers
from cuprep.plot.heatmaps import correlation, missing
from cuprep.plot.tree import dendrogram

__all__ = [
    "boxplots",
    "class_balance",
    "correlation",
    "cuts",
    "dendrogram",
    "histograms",
    "missing",
    "outliers",
    "projection",
    "scree",
]
