"""The budgets of `test_gpu_budgets.py` that a case misses: its counted figures, and their cause.

The test holds each figure exactly, so an entry must go once its case keeps the budget.
"""

MISSES = {
    "covariance": (
        {"scratch": 2.0},
        "the scatter's partial sums, which grow with a table this short",
    ),
    "correlation": (
        {"scratch": 2.0},
        "the scatter's partial sums, which grow with a table this short",
    ),
    "missing_cells": ({"bus": 0.06}, "by nature: the cells are listed for the host"),
    "KNNImputer": ({"bus": 1.0, "scratch": 1.3}, "the training rows are kept on the host"),
    "ModelImputer": (
        {"round": 2},
        "each round asks for the most gaps in a row, to size its scratch",
    ),
    "LocalOutlierFactor": (
        {"columns": 3, "bus": 1.06, "scratch": 4.8},
        "the training rows are kept on the host, and the search sorts a copy",
    ),
    "NearestNeighbors": (
        {"columns": 3, "syncs": 11, "bus": 3.25, "scratch": 4.7},
        "the training rows are kept on the host, and with no X the lists go there too",
    ),
    "OutlierRemover": (
        {"classes": 21, "syncs": 16, "bus": 0.1},
        "`sample_indices_` is on the host, and each class has its own quartiles selected",
    ),
    "near_duplicates": (
        {"columns": 3897, "syncs": 230, "bus": 16.5, "scratch": 21.4},
        "each column is prepared and compared in turn, in array operations",
    ),
    "ValueCleaner": (
        {"columns": 96, "syncs": 32, "bus": 0.07},
        "the host reads a sample of each column in turn",
    ),
    "ForestSelector": (
        {"bus": 2.02},
        "by nature: the host works on a sample, which is all of a short table",
    ),
    "MeanAbsDevScaler": (
        {"passes": 4.0},
        "by nature: distances from the mean take a pass once the mean is known",
    ),
    "NaiveDiscretizer": ({"bus": 1.07}, "by nature: the fitted cuts grow with the rows"),
    "SemiNaiveDiscretizer": ({"bus": 1.07}, "by nature: the fitted cuts grow with the rows"),
    "TargetEncoder": (
        {"columns": 336, "classes": 1, "syncs": 41, "bus": 0.06, "scratch": 1.3},
        "each column is summed in turn, and the host draws the folds",
    ),
    "KMeans": (
        {"bus": 0.06, "scratch": 2.4},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "KohonenNetwork": (
        {"columns": 3, "bus": 0.06},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "FuzzyCMeans": (
        {"syncs": 20, "bus": 0.19, "scratch": 1.9},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "FuzzyClustering": (
        {"syncs": 30, "bus": 3.0, "scratch": 11.0},
        "the host joins the spanning tree's groups",
    ),
    "SMOTE": ({"columns": 3, "classes": 190}, "each class has a neighbour search of its own"),
    "SMOTENC": (
        {"columns": 12, "classes": 448, "bus": 0.02, "scratch": 1.8},
        "each class has a neighbour search of its own",
    ),
    "BorderlineSMOTE": (
        {"columns": 6, "classes": 514, "bus": 0.01, "scratch": 2.3},
        "each class has a neighbour search of its own",
    ),
    "ADASYN": (
        {"columns": 6, "classes": 502, "scratch": 2.3},
        "each class has a neighbour search of its own",
    ),
    "GaussianOverSampler": (
        {"columns": 3, "classes": 214},
        "each class has a neighbour search of its own",
    ),
    "RandomOverSampler": (
        {"classes": 18, "bus": 0.17},
        "`sample_indices_` is on the host, and each class draws from its own stream",
    ),
    "RandomUnderSampler": (
        {"bus": 0.22},
        "`sample_indices_` is on the host, and the host lays out the draws",
    ),
    "TomekLinks": (
        {"columns": 6, "bus": 0.12, "scratch": 2.7},
        "`sample_indices_` is on the host, and the search sorts a copy",
    ),
    "EditedNearestNeighbours": (
        {"columns": 3, "bus": 0.12, "scratch": 2.9},
        "`sample_indices_` is on the host, and the search sorts a copy",
    ),
    "SMOTEENN": (
        {"columns": 6, "classes": 190, "syncs": 13, "bus": 0.15, "scratch": 5.9},
        "those of its two steps, of which the second searches the grown table",
    ),
    "SMOTETomek": (
        {"columns": 6, "classes": 190, "syncs": 12, "bus": 0.17, "scratch": 5.1},
        "those of its two steps, of which the second searches the grown table",
    ),
    "AutoPreprocessor": (
        {"bus": 0.12},
        "by nature: the host works on a sample, which is all of a short table",
    ),
    "chi2_test": (
        {"scratch": 6.1},
        "X is here a table of counts, of which the test holds float64 copies",
    ),
    "report": ({"columns": 2661, "classes": 30, "syncs": 450, "bus": 8.64}, "a column at a time"),
    "drift": (
        {"columns": 672, "syncs": 192, "bus": 15.7},
        "a column at a time, in bins that the host makes from a sample: all of a short table",
    ),
    "match_schemas": (
        {"bus": 2.0, "scratch": 2.0},
        "by nature: the host works on a sample, which is all of a short table",
    ),
    "duplicate_groups": (
        {"columns": 3897, "syncs": 229, "bus": 16.63, "scratch": 21.2},
        "each column is prepared and compared in turn, in array operations",
    ),
    "SimpleImputer, mode": (
        {"bus": 2.91},
        "the host gets each distinct value's count, which `partial_fit` merges",
    ),
}
