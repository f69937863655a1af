from dataclasses import replace

import numpy as np
import pytest

from bench.harness.targets import Under, Within
from bench.works.integration import MATCH_SCHEMAS


def reversed_columns(X, other):
    """The share of columns that did not find their mirror image."""

    def error(found):
        left, right = np.asarray(found["left"]), np.asarray(found["right"])
        return 1 - np.count_nonzero(left + right == X.shape[1] - 1) / X.shape[1]

    return error


MIRRORED = replace(MATCH_SCHEMAS, reference=reversed_columns, peers={})


def mirrored(X):
    return X, X[:, ::-1]


@pytest.mark.parametrize(
    ("rows", "columns", "seconds"), [(150, 4, 0.01), (100_000, 64, 0.5), (200, 1000, 2)]
)
def test_match_schemas(compare, tables, rows, columns, seconds):
    compare(MIRRORED, mirrored(tables.measurements(rows, columns)), Under(seconds))


def test_match_schemas_whatever_the_length(compare, tables):
    X, name = tables.measurements(10_000_000, 8), "cuprep on 10,000 rows"
    baselines = {name: mirrored(X[:10_000])}
    compare(MIRRORED, mirrored(X), Within(2, name), note="growth", baselines=baselines)
