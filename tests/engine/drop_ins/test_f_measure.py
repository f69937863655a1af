"""`f_measure` against scikit-learn's `fbeta_score`."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import fbeta_score

from cuprep import f_measure
from tests.engine.drop_ins.labels import LABELS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AVERAGES = ["binary", "micro", "macro", "weighted", "samples", None]
VALUES = {
    "beta": [0, 0.5, np.inf, -1],
    "pos_label": [0, "z", 7],
    "labels": [[2, 0], [1, 1], [7], ["z"]],
    "zero_division": ["warn", 0, 1, np.nan, 2],
}
RNG = np.random.default_rng(0)
TRUE, PREDICTED = RNG.integers(3, size=(2, 30))
PAIRS = {
    "three classes": (TRUE, PREDICTED),
    "two classes": (TRUE % 2, PREDICTED % 2),
    "one never predicted": (TRUE % 2, 0 * PREDICTED),
    "one class": (0 * TRUE, 0 * PREDICTED),
    "text": (LABELS["text"](TRUE % 2), LABELS["text"](PREDICTED % 2)),
    "indicators": tuple(RNG.integers(2, size=(2, 30, 3))),
}


def assert_same(pair, **arguments):
    try:
        expected = fbeta_score(*pair, **{"beta": 1, **arguments})
    except (ValueError, TypeError):
        with pytest.raises(ValueError, match=r"label|beta|average|zero_division|column"):
            f_measure(*pair, **arguments)
    else:
        assert_allclose(
            f_measure(*pair, **arguments), expected, strict=True, err_msg=str(arguments)
        )


def test_every_argument_is_tried():
    ours, theirs = (inspect.signature(f).parameters for f in (f_measure, fbeta_score))
    assert theirs.keys() - ours.keys() == {"sample_weight"}
    assert ours.keys() == {"y_true", "y_pred", "average", *VALUES}
    assert all(ours[name].default == theirs[name].default for name in ours.keys() - {"beta"})


@pytest.mark.parametrize("pair", PAIRS)
def test_every_value_with_every_average(pair):
    for average in AVERAGES:
        for name, values in VALUES.items():
            for value in values:
                if (name, average) == ("labels", "binary"):  # which theirs ignores
                    with pytest.raises(ValueError, match="does not apply"):
                        f_measure(*PAIRS[pair], labels=value)
                elif name == "labels" and (pair == "text") != (value == ["z"]):  # theirs scores 0
                    with pytest.raises(ValueError, match=r"both as text|samples|positions"):
                        f_measure(*PAIRS[pair], labels=value, average=average)
                else:
                    assert_same(PAIRS[pair], average=average, **{name: value})


def test_labels_of_each_type(backend):
    for make in LABELS.values():
        assert_same((make(TRUE), make(PREDICTED)), average=None)


def test_chosen_columns_of_indicators(backend):
    true, predicted = PAIRS["indicators"]
    for average in ("samples", "macro"):
        found = f_measure(backend.put(true), backend.put(predicted), average=average, labels=[2, 0])
        assert found == pytest.approx(
            fbeta_score(true, predicted, beta=1, average=average, labels=[2, 0])
        )
