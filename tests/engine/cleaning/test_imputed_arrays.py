import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep import GroupImputer, KNNImputer, ModelImputer, SimpleImputer

each_imputer = pytest.mark.parametrize(
    "make",
    [SimpleImputer, KNNImputer, ModelImputer, lambda **options: GroupImputer(0, **options)],
    ids=["simple", "knn", "model", "group"],
)


@each_imputer
@pytest.mark.parametrize("marker", [-1, np.nan])
def test_integers_give_float64_even_if_every_fill_is_whole(backend, make, marker):
    X = np.int16([[2, 4], [2, 4], [3, 4], [3, -1 if marker == -1 else 4]])
    result = backend.get(make(missing_values=marker).fit_transform(backend.put(X)))
    assert_array_equal(result, np.float64([[2, 4], [2, 4], [3, 4], [3, 4]]), strict=True)


@each_imputer
def test_integers_that_float64_would_round_keep_their_type(backend, make):
    large = 2**60 + 1
    X = np.array([[2, large], [2, large], [3, large], [3, -1]])
    assert make(missing_values=-1).fit_transform(X)[:, 1].tolist() == [large] * 4
