import numpy as np
import scipy.linalg
from sklearn import decomposition, discriminant_analysis

import cuprep
from bench.harness import limits, references
from bench.harness.arguments import classes
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import sklearnex_decomposition
from bench.harness.subjects import Subject


def n_components(X):
    return min(8, X.shape[1])


def is_tall(X):
    return len(X) > X.shape[1]


def principal_variances(X):
    if is_tall(X):
        return np.linalg.eigvalsh(references.mean_and_covariance(X)[1])[::-1]
    centred = to_host(X - X.mean(axis=0, dtype=np.float64))
    return np.linalg.eigvalsh(centred @ centred.T)[::-1] / (len(X) - 1)


def pca_reference(X):
    """The projected columns must be uncorrelated, with the largest eigenvalues as variances."""
    expected = np.diag(principal_variances(X)[: n_components(X)])

    def error(projected):
        found = references.mean_and_covariance(as_array(projected))[1]
        return references.covariance_error(found, expected)

    return error


PCA = Work(
    "PCA(8)",
    lambda X: cuprep.PCA(n_components(X)).fit_transform(X),
    pca_reference,
    peers={
        "scikit-learn": lambda X: decomposition.PCA(n_components(X)).fit_transform(X),
        "sklearnex": lambda X: sklearnex_decomposition.PCA(n_components(X)).fit_transform(X),
    },
    limit=limits.column_products,
)


def within_and_total_scatter(X, y):
    def scatter(rows):
        return references.mean_and_covariance(rows)[1] * (len(rows) - 1)

    return sum(scatter(X[y == label]) for label in range(y.max() + 1)), scatter(X)


def lda_reference(X, y):
    """The axes must whiten the classes, and part them as far as any axes of a tall table can."""

    def error(projected):
        within, total = within_and_total_scatter(as_array(projected), y)
        errors = [references.covariance_error(within / within[0, 0], np.eye(len(within)))]
        if is_tall(X):
            best = scipy.linalg.eigvalsh(*within_and_total_scatter(X, y)[::-1])[::-1]
            errors += list(total.diagonal() / within.diagonal() / best[: y.max()] - 1)
        return np.abs(errors).max()

    return error


def scikit_learn_lda(X, y):
    return discriminant_analysis.LinearDiscriminantAnalysis().fit_transform(X, y)


def numpy_lda(X, y):
    """Whitens through the smaller of the two products of the centred table."""
    X, y = np.asarray(X), np.asarray(y)
    members = (y == np.unique(y)[:, None]).astype(X.dtype)
    counts = members.sum(axis=1)
    means = members @ X / counts[:, None]
    centred = X - means[y]
    variances, axes = np.linalg.eigh(centred.T @ centred if is_tall(X) else centred @ centred.T)
    kept = variances > 1e-6 * variances[-1]
    variances, axes = variances[kept], axes[:, kept]
    whitening = axes / np.sqrt(variances) if is_tall(X) else centred.T @ (axes / variances)
    mean = counts @ means / len(X)
    between = np.sqrt(counts)[:, None] * (means - mean) @ whitening
    scalings = whitening @ np.linalg.svd(between, full_matrices=False)[2][:-1].T * len(X) ** 0.5
    return X @ scalings - mean @ scalings


LDA = Work(
    "LinearDiscriminantAnalysis",
    lambda X, y: cuprep.LinearDiscriminantAnalysis().fit_transform(X, y),
    lda_reference,
    peers={"scikit-learn": scikit_learn_lda, "NumPy": numpy_lda},
    limit=limits.column_products,
)

SUBJECTS = [
    Subject("PCA", PCA, namesake="scikit-learn"),
    Subject(LDA.name, LDA, lambda X: (X, classes(X, (0.5, 0.3, 0.2))), namesake="scikit-learn"),
]
