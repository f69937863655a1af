"""What is saved: each estimator, and again wherever an argument changes the form of its state."""

import numpy as np
import pandas as pd

import cuprep

SEEDED = {"random_state": 0}
LEVELS = {"age": [([45, 55], ["young", "middle", "senior"])], "town": [{"Lyon": "S", "Metz": "N"}]}


def table(kind, seed):
    """Forty rows as an array or a dict of lists, and their classes."""
    rng = np.random.default_rng(seed)
    y = (np.arange(40) % 3 == 0).astype(np.int64)
    X = (rng.normal(size=(40, 3)) * [8, 2, 1] + 50 + np.outer(y, [9, 2, 0])).round(2)
    if kind != "numbers":
        X[rng.random(X.shape) < 0.1] = np.nan
    if kind != "mixed":
        return X, y
    return {
        "age": X[:, 0].tolist(),
        "height": X[:, 1].tolist(),
        "twice": (2 * X[:, 1]).tolist(),
        "town": ["Lyon", "Metz", None, *rng.choice(["Lyon", "Metz"], 37).tolist()],
        "paid": [f"${amount:,.2f}" for amount in rng.choice([1200.5, 80.25, 999], 40)],
        "joined": [f"2020-0{month}-15" for month in rng.integers(1, 5, 40)],
    }, y


def as_given(X):
    return pd.DataFrame(X) if isinstance(X, dict) else X


def _each(kind, *estimators, **variants):
    named = {type(each).__name__: each for each in estimators}
    named |= {f"{type(each).__name__}-{label}": each for label, each in variants.items()}
    return {label: (estimator, kind) for label, estimator in named.items()}


def unfitted():
    """Each file's name, with its estimator and the kind of table that it is fitted on."""
    c = cuprep
    return {
        **_each(
            "numbers",
            c.PCA(2, whiten=True),
            c.LinearDiscriminantAnalysis(),
            c.KMeans(2, **SEEDED),
            c.KohonenNetwork(2, **SEEDED),
            c.FuzzyCMeans(2, **SEEDED),
            c.FuzzyClustering(),
            c.LocalOutlierFactor(3, novelty=True),
            c.Normalizer(),
            c.SubsetSelector(2),
            c.SelectKBest(k=2),
            c.RegressionReducer(0.9),
            c.SMOTE(**SEEDED),
            c.SMOTENC([2], **SEEDED),
            c.BorderlineSMOTE(**SEEDED),
            c.ADASYN(**SEEDED),
            c.GaussianOverSampler(**SEEDED),
            c.NearestNeighbors(),
            c.TomekLinks(),
            c.EditedNearestNeighbours(),
            c.SMOTEENN(**SEEDED),
            c.SMOTETomek(**SEEDED),
            c.OutlierRemover(n_neighbors=3),
            shrunk=c.LinearDiscriminantAnalysis("eigen", "auto"),
            cosine=c.LocalOutlierFactor(3, metric="cosine"),
        ),
        **_each(
            "gaps",
            c.StandardScaler(),
            c.MinMaxScaler(),
            c.MaxAbsScaler(),
            c.RobustScaler(),
            c.MeanAbsDevScaler(),
            c.DecimalScaler(),
            c.QuantileTransformer(n_quantiles=9),
            c.PowerTransformer(),
            c.Winsorizer(),
            c.KBinsDiscretizer(3),
            c.EntropyDiscretizer(),
            c.TreeDiscretizer(3),
            c.NaiveDiscretizer(),
            c.SemiNaiveDiscretizer(),
            c.BinSmoother(3),
            c.SimpleImputer(add_indicator=True),
            c.KNNImputer(),
            c.SequenceImputer(),
            c.VarianceThreshold(2),
            c.RegressionSmoother(0, degree=2),
            boundary=c.BinSmoother(3, "boundary"),
        ),
        **_each(
            "mixed",
            c.ConceptHierarchy(LEVELS),
            c.OneHotEncoder(columns="text", sparse_output=False, max_categories=3),
            c.OrdinalEncoder(columns="text"),
            c.TargetEncoder(columns="text"),
            c.GroupImputer("town", columns="numeric"),
            c.ModelImputer(),
            c.ValueCleaner(),
            c.RedundancyFilter(),
            c.InformationGainSelector(2),
            c.ForestSelector(2, n_estimators=3, **SEEDED),
            c.ReservoirSampler(10, **SEEDED),
            c.RandomOverSampler(**SEEDED),
            c.RandomUnderSampler(**SEEDED),
            c.AutoPreprocessor(),
            c.make_pipeline(
                c.SimpleImputer(columns="numeric"),
                c.MinMaxScaler(columns="numeric"),
                transform_input=None,
            ),
            c.make_column_transformer((c.OrdinalEncoder(), ["town"]), (c.RobustScaler(), ["age"])),
            frame=c.StandardScaler(columns="numeric"),
            auto=c.SimpleImputer(strategy="auto"),
            tree=c.ModelImputer("tree"),
            bayes=c.ModelImputer("bayes"),
        ),
    }
