"""The scalers, `KBinsDiscretizer`, the encoders and the imputers beside scikit-learn's.

Each known difference stands in the docs, under the name's Differences heading.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import impute, preprocessing

import cuprep
from tests.engine.drop_ins import columnwise_cases as cases
from tests.engine.drop_ins.compare import DropIn, Known

NUMBERS, LABELS = cases.numbers(), cases.labels()


def on(*words):
    return lambda case: any(word in case.data for word in words)


def given(case, *names):
    return any(case.arguments[name] is not None for name in names)


def groups(case):
    return given(case, "min_frequency", "max_categories")


def has_marker(case):
    return not pd.isna(case.arguments["missing_values"])


def is_emptied(case):
    return "empty" in case.data or ("constant" in case.data and has_marker(case))


FRAMES = Known("inverse_transform: type", "a frame gives a frame", on("frame"))
FLOAT64 = Known(r"[\w.]+_: dtype", "fitted attributes are float64", on("float32"))
EMPTY = Known(r".*(transform|_): value", "an empty column has a spread of 1", on("empty"))
SCALERS = [FRAMES, FLOAT64, EMPTY]
STANDARD = [
    FRAMES,
    EMPTY,
    Known(r".*n_samples_seen_: d?type", "counts are integers"),
    Known("set_callbacks: presence", "there are no callbacks"),
]
ROBUST = [
    *SCALERS,
    Known("fit: refusal", "no finite scale", lambda case: case.arguments["unit_variance"]),
]
K_BINS = [
    FRAMES,
    FLOAT64,
    Known("subsample: default", "every row is used"),
    Known("fit: refusal", "missing cells are skipped", on("gaps", "empty")),
    Known(
        ".*: (shape|value|labels)",
        "a tied value gets its own bin",
        lambda case: case.data == "ties" and case.arguments["strategy"] != "uniform",
    ),
    Known("inverse_transform: value", "a constant column inverts to its value", on("constant")),
    Known(
        "inverse_transform: dtype",
        "float32 stays float32",
        lambda case: "float32" in case.data or case.arguments["dtype"] is np.float32,
    ),
    Known(
        "fit_transform: value",
        "dtype does not round the input",
        lambda case: case.arguments["dtype"] is np.float32,
    ),
]
ENCODERS = [
    FRAMES,
    Known(
        "inverse_transform: (value|refusal)",
        "the category that was encoded comes back",
        lambda case: (
            groups(case)
            and (
                "gaps" in case.data
                or case.arguments["categories"] != "auto"
                or "drop" in case.arguments
            )
        ),
    ),
]
ORDINAL = [
    *ENCODERS,
    Known("inverse_transform: refusal", "the namesake writes to the frame", on("frame")),
    Known(
        "fit: refusal",
        "a code would be that of the infrequent categories",
        lambda case: (
            groups(case)
            and (
                case.arguments["unknown_value"] == 1 or case.arguments["encoded_missing_value"] == 0
            )
        ),
    ),
]
IMPUTERS = [
    Known("fit: refusal", "NaN is missing beside any marker", has_marker),
    Known(".*transform: dtype", "a frame's columns keep their types", on("integer frame")),
]
SIMPLE = [
    *IMPUTERS,
    Known(
        "fit: refusal",
        "integers take a fraction",
        lambda case: case.arguments["fill_value"] == 0.5 and "integer" in case.data,
    ),
    Known(
        "fit: refusal",
        "a function never gets an empty column",
        lambda case: callable(case.arguments["strategy"]) and is_emptied(case),
    ),
    Known(
        ".*: value",
        "the default constant suits the column",
        lambda case: case.data == "object" and case.arguments["strategy"] == "constant",
    ),
    Known("fit: refusal", "fixed-width text is taken", lambda case: case.data == "text"),
    Known(
        ".*transform: value",
        "a number in a text column becomes text",
        lambda case: "text frame" in case.data and case.arguments["fill_value"] in (7, 0.5),
    ),
    Known("statistics_: (dtype|value)", "fitted attributes are float64", on("float32")),
    Known("inverse_transform: dtype", "the type is kept", on("float32", "integer")),
    Known("inverse_transform: refusal", "frames, text and pd.NA are inverted too"),
    Known("inverse_transform: value", "a dropped column is put back in its place", is_emptied),
]
KNN = [
    *IMPUTERS,
    Known("fit: refusal", "no metric function", lambda case: callable(case.arguments["metric"])),
    Known(
        ".*transform: value",
        "distances do not cancel",
        lambda case: "float32" in case.data and case.arguments["weights"] not in ("uniform", None),
    ),
    Known(".*transform: value", "ties go to the earlier row", on("ties")),
    Known(
        "transform: value|get_feature_names_out: shape",
        "an empty column that is kept has a name, and keeps later values",
        lambda case: is_emptied(case) and case.arguments["keep_empty_features"],
    ),
]


def _frames_for_frames(namesake, data):
    is_sparse = getattr(namesake, "sparse_output", getattr(namesake, "encode", "") == "onehot")
    if isinstance(data.X, pd.DataFrame) and not is_sparse:
        namesake.set_output(transform="pandas")
    return namesake


def drop_in(name, values, known, *crossed):
    namesake = getattr(impute if "Imputer" in name else preprocessing, name)
    pairs = [tuple(names.split()) for names in crossed]
    return DropIn(
        getattr(cuprep, name), namesake, values, pairs, known=known, prepare=_frames_for_frames
    )


DROP_INS = [
    drop_in("StandardScaler", cases.STANDARD, STANDARD, "with_mean with_std"),
    drop_in("MinMaxScaler", cases.MIN_MAX, SCALERS, "feature_range clip"),
    drop_in("MaxAbsScaler", cases.MAX_ABS, SCALERS),
    drop_in(
        "RobustScaler",
        cases.ROBUST,
        ROBUST,
        "with_centering with_scaling",
        "quantile_range unit_variance",
    ),
    drop_in("KBinsDiscretizer", cases.K_BINS, K_BINS, "strategy encode"),
    drop_in(
        "OneHotEncoder",
        cases.ONE_HOT,
        ENCODERS,
        "drop max_categories",
        "handle_unknown min_frequency",
    ),
    drop_in(
        "OrdinalEncoder",
        cases.ORDINAL,
        ORDINAL,
        "handle_unknown unknown_value",
        "encoded_missing_value max_categories",
    ),
    drop_in(
        "SimpleImputer",
        cases.SIMPLE,
        SIMPLE,
        "strategy fill_value",
        "add_indicator keep_empty_features",
    ),
    drop_in("KNNImputer", cases.KNN, KNN, "add_indicator keep_empty_features"),
]
each_drop_in = pytest.mark.parametrize("each", DROP_INS, ids=lambda each: each.ours.__name__)


def tables_for(each):
    if each.ours is cuprep.SimpleImputer:
        return NUMBERS | {name: data for name, data in LABELS.items() if "text" in name}
    return LABELS if "categories" in each.values else NUMBERS


@each_drop_in
@pytest.mark.parametrize("backend", ["cpu"], indirect=True)
def test_every_argument_on_every_table(backend, each):
    each.check_all(tables_for(each))


@each_drop_in
def test_each_back_end(backend, each):
    """Fewer cases, since the virtual GPU is slow: the most telling arguments, on one table."""
    tables = tables_for(each)
    name = "float gaps" if tables is LABELS else "gaps" if each.known is not K_BINS else "float64"
    names = (each.crossed or [each.values])[0]
    fewer = replace(each, values={key: each.values[key] for key in names}, crossed=[])
    fewer.check({name: tables[name]})


@pytest.mark.parametrize("kind", [cuprep.OneHotEncoder, cuprep.OrdinalEncoder])
def test_text_categories_are_refused_for_numbers(kind):
    with pytest.raises(ValueError, match="are text, and it holds numbers"):
        kind(categories=[["1", "2"]]).fit([[1], [2]])
