"""Times at the ends of their unit's range, and errors that callers can word anew."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cuprep import AutoPreprocessor, ValueCleaner
from tests.engine.containers import LIBRARIES, frame

NEVER = datetime.datetime(9999, 12, 31)
DAYS = np.array(["2020-01-01", "2021-03-04"], "M8[ns]")


def replaced(library, times, replace):
    return np.asarray(ValueCleaner({"t": replace}).fit_transform(frame(library, {"t": times}))["t"])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("unit", "new"), [("ns", NEVER), ("ns", "9999-12-31"), ("ms", "2020-01-01T00:00:00.0005")]
)
def test_a_new_time_that_the_column_cannot_hold_is_refused(library, unit, new):
    with pytest.raises(ValueError, match=rf"column 't'.*{unit}.*cannot hold"):
        replaced(library, DAYS.astype(f"M8[{unit}]"), {"2020-01-01": new})


@pytest.mark.parametrize("library", LIBRARIES)
def test_old_times_match_in_any_unit(library):
    assert_array_equal(replaced(library, DAYS, {NEVER: None}), DAYS)
    far = np.array([NEVER, "2020-01-01"], "M8[us]")
    assert_array_equal(replaced(library, far, {DAYS[0]: None}), np.array([NEVER, None], "M8[us]"))
    last = np.append(DAYS, pd.Timestamp.max.to_numpy())
    assert np.isnat(replaced(library, last, {pd.Timestamp.max: None})).tolist() == [0, 0, 1]


def test_cells_and_names_that_look_like_parts_of_a_message_are_left_alone():
    name = "{x} with replace, pass decimal="
    with pytest.raises(ValueError, match="give AutoPreprocessor decimal=") as caught:
        AutoPreprocessor().fit(pd.DataFrame({name: ["1,234", "2,345"]}))
    assert str(caught.value).startswith(f"column {name!r} holds '1,234'")


def test_an_error_survives_the_way_back_from_a_worker_process():
    with pytest.raises(ValueError, match=r"column 0 holds '1,234'.*pass decimal=") as caught:
        ValueCleaner().fit([["1,234"], ["2,345"]])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
