import numpy as np

import cuprep
from bench.harness import limits, references
from bench.harness.contenders import Work
from bench.harness.libraries import sklearnex_covariance
from bench.harness.subjects import Subject


def normalised(covariance):
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations)


def covariance_reference(X):
    expected = references.mean_and_covariance(X)[1]
    return lambda found: references.covariance_error(found, expected)


def correlation_reference(X):
    expected = normalised(references.mean_and_covariance(X)[1])
    return lambda found: references.covariance_error(found, expected)


def numpy_covariance(X):
    X = np.asarray(X)
    return np.cov(X, rowvar=False, dtype=X.dtype)


def intel_covariance(X):
    fitted = sklearnex_covariance.EmpiricalCovariance(store_precision=False).fit(X)
    return fitted.covariance_ * (len(X) / (len(X) - 1))


COVARIANCE = Work(
    "covariance",
    lambda X: cuprep.covariance(X),
    covariance_reference,
    peers={"NumPy": numpy_covariance, "sklearnex": intel_covariance},
    limit=limits.column_products,
)
CORRELATION = Work(
    "correlation",
    lambda X: cuprep.correlation(X),
    correlation_reference,
    peers={
        "NumPy": lambda X: normalised(numpy_covariance(X)),
        "sklearnex": lambda X: normalised(intel_covariance(X)),
    },
    limit=limits.column_products,
)


SUBJECTS = [Subject(work.name, work) for work in (COVARIANCE, CORRELATION)]
