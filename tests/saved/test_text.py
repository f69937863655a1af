"""Readers of text that format 1 saved keep their answers, and now read what they misread.

Each file holds the pickle, the fitted columns and the result for them.
"""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose


def opened(name):
    path = Path(__file__).parent / "format_1_text" / f"{name}.pickle"
    saved, X, expected = pickle.loads(path.read_bytes())
    return pickle.loads(saved), pd.DataFrame(X), pd.DataFrame(expected)


@pytest.mark.parametrize("name", ["AutoPreprocessor", "ValueCleaner"])
def test_the_same_names_and_values(name):
    estimator, X, expected = opened(name)
    for each in (estimator, pickle.loads(pickle.dumps(estimator))):
        pd.testing.assert_frame_equal(each.transform(X)[list(expected)], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("column", "later", "usual"),
    [
        ("weight", "88 kgs", "88 kg"),
        ("weight", "88", "88 kg"),
        ("clock", "8:30 PM", "20:30"),
        ("day", 20200125, "2020-01-25"),
        ("share", 30, "30%"),
        ("share", 0.3, "30%"),
        ("paid", "90+", "$90"),
    ],
)
def test_an_old_preprocessor_reads_other_forms(column, later, usual):
    auto, X, _ = opened("AutoPreprocessor")
    assert_allclose(*(auto.transform(X.assign(**{column: cell})) for cell in (later, usual)))


def test_an_old_preprocessor_refuses_a_changed_feed():
    auto, X, _ = opened("AutoPreprocessor")
    with pytest.raises(ValueError, match="'weight' has cells that cannot be read"):
        auto.transform(X.assign(weight="812 mi"))


def test_an_old_cleaner_reads_bare_percentages_and_birthdays():
    cleaner, X, _ = opened("ValueCleaner")
    result = cleaner.transform(X.assign(share="30"))
    assert (result.share[0], result.date_of_birth[0].year) == (0.3, 1950)
