"""The budgets of `test_gpu_budgets.py` that a case misses: its counted figures, and their cause.

The test holds each figure exactly, so an entry must go once its case keeps the budget.
"""

MISSES = {
    "covariance": ({"scratch": 2.0}, "the scatter's partial sums"),
    "correlation": ({"scratch": 2.0}, "the scatter's partial sums"),
    "chi2_matrix": ({"columns": 96, "syncs": 20}, "a loop over columns"),
    "describe": ({"columns": 18, "passes": 9.8}, "a loop over columns"),
    "information_gain": (
        {"columns": 4668, "syncs": 513, "bus": 0.52, "scratch": 1.3},
        "a loop over columns",
    ),
    "drop_missing": ({"scratch": 6.8}, "whole copies of the table"),
    "missing_cells": ({"bus": 0.06}, "the list of cells is a host result"),
    "KNNImputer": ({"bus": 2.07, "scratch": 1.2}, "the training rows are kept on the host"),
    "ModelImputer": ({"syncs": 12}, "the host solves between steps"),
    "BinSmoother": ({"syncs": 13}, "a loop over columns"),
    "RegressionSmoother": ({"columns": 96, "syncs": 18}, "a loop over columns"),
    "LocalOutlierFactor": (
        {"columns": 3, "bus": 1.06, "scratch": 4.8},
        "the training rows are kept on the host, and the search sorts a copy",
    ),
    "OutlierRemover": ({"classes": 48, "syncs": 16, "bus": 0.1}, "a loop over classes"),
    "near_duplicates": (
        {"columns": 3897, "syncs": 231, "bus": 16.5, "scratch": 21.4},
        "a loop over columns",
    ),
    "ValueCleaner": ({"columns": 96, "syncs": 32, "bus": 0.07}, "a loop over columns"),
    "PCA": ({"columns": 4, "scratch": 1.8, "passes": 9.2}, "the scatter's partial sums"),
    "LinearDiscriminantAnalysis": ({"syncs": 11, "passes": 9.1}, "the scatter's partial sums"),
    "InformationGainSelector": (
        {"columns": 4668, "syncs": 513, "bus": 0.52},
        "a loop over columns",
    ),
    "ForestSelector": (
        {"columns": 816, "syncs": 45, "bus": 2.02},
        "the host works on a sample, which is all of a short table",
    ),
    "SubsetSelector": ({"syncs": 15}, "the host solves between steps"),
    "RobustScaler": ({"syncs": 12}, "a loop over columns"),
    "MeanAbsDevScaler": (
        {"passes": 4.0},
        "distances from the mean take a pass once the mean is known",
    ),
    "KBinsDiscretizer": ({"columns": 7, "classes": 7}, "a loop over columns"),
    "EntropyDiscretizer": ({"columns": 4404, "syncs": 461, "bus": 0.51}, "a loop over columns"),
    "TreeDiscretizer": ({"columns": 3888, "syncs": 297, "bus": 0.49}, "a loop over columns"),
    "NaiveDiscretizer": ({"columns": 1488, "syncs": 103, "bus": 1.07}, "a loop over columns"),
    "SemiNaiveDiscretizer": ({"columns": 1488, "syncs": 103, "bus": 1.07}, "a loop over columns"),
    "ConceptHierarchy": ({"columns": 48}, "a loop over columns"),
    "KMeans": (
        {"syncs": 32, "bus": 0.06, "scratch": 3.2, "round": 2},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "KohonenNetwork": (
        {"columns": 3, "syncs": 13, "bus": 0.06},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "FuzzyCMeans": (
        {"syncs": 39, "bus": 0.19, "scratch": 1.9},
        "the host seeds and moves the centres, and keeps the labels",
    ),
    "FuzzyClustering": (
        {"syncs": 30, "bus": 3.0, "scratch": 11.0},
        "the host joins the spanning tree's groups",
    ),
    "SMOTE": ({"columns": 3, "classes": 202}, "each class has a neighbour search of its own"),
    "SMOTENC": (
        {"columns": 12, "classes": 406, "syncs": 15, "bus": 0.02, "scratch": 2.0},
        "each class has a neighbour search of its own",
    ),
    "BorderlineSMOTE": (
        {"columns": 6, "classes": 526, "syncs": 11, "bus": 0.01, "scratch": 2.2},
        "each class has a neighbour search of its own",
    ),
    "ADASYN": (
        {"columns": 6, "classes": 514, "syncs": 11, "scratch": 2.2},
        "each class has a neighbour search of its own",
    ),
    "GaussianOverSampler": (
        {"columns": 3, "classes": 226},
        "each class has a neighbour search of its own",
    ),
    "RandomOverSampler": ({"classes": 30, "bus": 0.17}, "a loop over classes"),
    "RandomUnderSampler": ({"classes": 12, "bus": 0.22}, "a loop over classes"),
    "AutoPreprocessor": (
        {"columns": 240, "syncs": 93, "bus": 0.13, "scratch": 6.2, "passes": 62.8},
        "a column at a time",
    ),
    "chi2_test": ({"scratch": 6.1}, "whole copies of the table"),
    "report": ({"columns": 3909, "classes": 29, "syncs": 531, "bus": 8.64}, "a column at a time"),
    "match_schemas": (
        {"bus": 2.0, "scratch": 2.0},
        "the host works on a sample, which is all of a short table",
    ),
    "fill_cells": ({"columns": 48}, "a loop over columns"),
    "duplicate_groups": (
        {"columns": 3897, "syncs": 230, "bus": 16.63, "scratch": 21.2},
        "a loop over columns",
    ),
    "correlation, spearman": ({"columns": 672, "syncs": 17}, "a loop over columns"),
    "describe, by": ({"columns": 1008, "syncs": 40}, "a loop over columns"),
    "describe, integers": ({"columns": 432, "scratch": 1.1}, "a loop over columns"),
    "SimpleImputer, median": ({"columns": 7, "classes": 7}, "a loop over columns"),
    "SimpleImputer, mode": ({"columns": 192, "syncs": 65, "bus": 2.91}, "a loop over columns"),
    "GroupImputer, median": ({"columns": 624, "syncs": 55, "bus": 0.21}, "a loop over columns"),
    "KBinsDiscretizer, ties": ({"columns": 768, "syncs": 116}, "a loop over columns"),
    "KBinsDiscretizer, kmeans": (
        {"columns": 2562, "syncs": 632, "bus": 0.04},
        "a loop over columns",
    ),
    "TreeDiscretizer, variance": ({"columns": 10320, "syncs": 901}, "a loop over columns"),
    "information_gain, nominal": ({"columns": 768, "syncs": 104}, "a loop over columns"),
    "OneHotEncoder, sparse": ({"columns": 96, "syncs": 36}, "a loop over columns"),
    "OrdinalEncoder, many labels": ({"columns": 816, "syncs": 35}, "a loop over columns"),
    "LocalOutlierFactor, second predict": (
        {"bus": 1.38, "scratch": 2.7},
        "the training rows are kept on the host, and the search sorts a copy",
    ),
    "KNNImputer, second transform": (
        {"bus": 1.01, "scratch": 1.1},
        "the training rows are kept on the host",
    ),
}
