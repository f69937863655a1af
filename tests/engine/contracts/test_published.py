"""Answers that others have published, on public data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

import cuprep
from tests.reference import moments, neighbors

# NIST StRD's certified mean and standard deviation (divisor n - 1).
NIST = {
    "NumAcc1": (10000002, 1),
    "NumAcc2": (1.2, 0.1),
    "NumAcc3": (1000000.2, 0.1),
    "NumAcc4": (10000000.2, 0.1),
    "Lew": (-177.435, 277.332168044316),
    "Lottery": (518.958715596330, 291.699727470969),
    "Mavro": (2.001856, 0.000429123454003053),
    "Michelso": (299.8524, 0.0790105478190518),
}


def read_elki(path):
    lines = path.read_text().splitlines()
    table = np.array([line.split() for line in lines if line and not line.startswith("#")])
    return table[:, :-1].astype(np.float64), table[:, -1] == "Noise"


@pytest.fixture
def mammography(shared_data):
    table = pd.read_csv(shared_data / "mammography.csv.gz", header=None)
    return table.iloc[:, :6].to_numpy(), (table[6] == "'1'").to_numpy(np.int64)


@pytest.mark.parametrize("name", NIST)
def test_nist_means_and_deviations(backend, shared_data, name):
    text = (shared_data / "nist" / f"{name}.dat").read_text(encoding="latin-1")
    x = np.array(text.rpartition("-----")[2].split(), dtype=np.float64)[:, None]
    mean, deviation = NIST[name]
    scaler = cuprep.StandardScaler().fit(backend.put(x))
    assert_allclose(scaler.mean_, [mean], rtol=1e-14)
    assert_allclose(scaler.scale_ * np.sqrt(len(x) / (len(x) - 1)), [deviation], rtol=1e-8)
    assert_allclose(np.sqrt(cuprep.covariance(x)), [[deviation]], rtol=1e-8)


def test_r_prcomp_on_iris(backend, shared_data):
    X = np.loadtxt(shared_data / "iris_fisher.csv", delimiter=",", skiprows=1)[:, :4]
    pca = cuprep.PCA().fit(cuprep.StandardScaler().fit_transform(backend.put(X)))
    rotation = np.array(
        [
            [0.5210659, -0.37741762, 0.7195664, 0.2612863],
            [-0.2693474, -0.92329566, -0.2443818, -0.1235096],
            [0.5804131, -0.02449161, -0.1421264, -0.8014492],
            [0.5648565, -0.06694199, -0.6342727, 0.5235971],
        ]
    )
    deviations = np.sqrt(pca.explained_variance_ * 149 / 150)  # R scales by n - 1
    shares = [0.729624454, 0.228507618, 0.036689219, 0.005178709]
    assert_allclose(deviations, [1.7083611, 0.9560494, 0.3830886, 0.1439265], atol=1e-7)
    assert_allclose(pca.explained_variance_ratio_, shares, atol=1e-9)
    assert_allclose(pca.components_.T, rotation * [1, -1, 1, -1], atol=1e-7)


def test_elki_local_outlier_factor(backend, shared_data):
    X, noise = read_elki(shared_data / "outliers" / "outlier-axis-subspaces-6d.ascii")
    scores = -cuprep.LocalOutlierFactor(10).fit(backend.put(X)).negative_outlier_factor_
    assert scores[1292] == pytest.approx(1.1945314199156365, rel=1e-9)
    assert roc_auc_score(noise, scores) == pytest.approx(0.8921680672268908, rel=1e-9)


def test_elki_nearest_neighbour_distance(backend, shared_data):
    X, noise = read_elki(shared_data / "outliers" / "outlier-3d-3clusters.ascii")
    distances = backend.get(cuprep.LocalOutlierFactor(1).fit(X).kneighbors()[0])[:, 0]
    assert distances[944] == pytest.approx(0.4793554700168577, rel=1e-12)
    assert roc_auc_score(noise, distances) == pytest.approx(0.991462962962963, abs=1e-4)


def test_textbook_chi_square(backend):
    """Han, Kamber and Pei, Data Mining, 3rd edition, table 3.1."""
    counts = [250, 200, 50, 1000]
    reading = np.repeat(["fiction", "fiction", "non-fiction", "non-fiction"], counts)
    gender = np.repeat([0, 1, 0, 1], counts)
    for given in [(reading, gender), (np.reshape(counts, (2, 2)),)]:
        result = cuprep.chi2_test(*given)
        assert (result.statistic, result.dof) == (pytest.approx(507.9365, abs=1e-4), 1)
        assert_allclose(result.expected, [[90, 360], [210, 840]])
        corrected = cuprep.chi2_test(*given, correction=True)
        assert corrected.statistic == pytest.approx(504.77, abs=5e-3)


def test_textbook_covariance(backend):
    """Han, Kamber and Pei, example 3.2."""
    prices = [[6, 20], [5, 10], [4, 14], [3, 5], [2, 5]]
    assert cuprep.covariance(prices, ddof=0)[0, 1] == pytest.approx(7)
    assert cuprep.covariance(prices)[0, 1] == pytest.approx(8.75)


def test_textbook_z_score(backend):
    scaler = cuprep.StandardScaler().fit([[54_000 - 16_000], [54_000 + 16_000]])
    assert_allclose(scaler.transform([[73_600]]), [[1.225]])


def test_copies_in_mammography_do_not_inflate_scores(backend, mammography):
    X, _ = mammography
    if backend.emulated:
        X = X[::20]
    largest = neighbors.local_outlier_factor(X, 20).max() if backend.emulated else 8.692026
    scores = -cuprep.LocalOutlierFactor(20).fit(backend.put(X)).negative_outlier_factor_
    assert scores.max() == pytest.approx(largest, rel=1e-6)


def test_the_whole_job_on_mammography(backend, mammography):
    X, y = (part[:: 20 if backend.emulated else 1] for part in mammography)
    scaled = cuprep.StandardScaler().fit_transform(backend.put(X))
    assert_allclose(backend.get(scaled), moments.standardized(X), atol=1e-9)

    high = backend.get(scaled)[:, 4] > 0
    expected = chi2_contingency(pd.crosstab(high, y), correction=False).statistic
    assert cuprep.chi2_test(high, y).statistic == pytest.approx(expected)

    keep = (backend.get(cuprep.LocalOutlierFactor().fit_predict(scaled)) == 1) | (y == 1)
    assert 0.8 < keep.mean() < 1

    inliers = backend.get(scaled)[keep]
    reduced = cuprep.PCA(4).fit_transform(backend.put(inliers))
    assert_allclose(
        backend.get(reduced), moments.principal_components(inliers)[2][:, :4], atol=1e-8
    )

    rows, labels = cuprep.SMOTE(random_state=0).fit_resample(reduced, backend.put(y[keep]))
    assert_array_equal(np.bincount(backend.get(labels)), [(y[keep] == 0).sum()] * 2)
    minority = backend.get(reduced)[y[keep] == 1]
    assert neighbors.nearest_segment(backend.get(rows)[-200:], minority, 5)[0].max() < 1e-9


def test_titanic_with_its_text_and_gaps(backend, shared_data):
    table = pd.read_csv(shared_data / "titanic.csv")
    numbers = table.select_dtypes("number")
    expected = table.assign(**((numbers - numbers.mean()) / numbers.std(ddof=0)))
    scaled = cuprep.StandardScaler(columns="numeric").fit_transform(table)
    pd.testing.assert_frame_equal(scaled, expected)
    pd.testing.assert_frame_equal(cuprep.correlation(numbers), numbers.corr())

    statistics = cuprep.chi2_matrix(table[["Survived", "Sex", "Embarked"]]).statistic
    for name in ("Sex", "Embarked"):
        test = chi2_contingency(pd.crosstab(table["Survived"], table[name]), correction=False)
        assert statistics.loc["Survived", name] == pytest.approx(test.statistic)
