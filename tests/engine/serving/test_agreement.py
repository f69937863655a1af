"""`transform`, `transform_one` and onnxruntime agree, on random pipelines and awkward rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep as cp
from tests.engine.serving.tables import LABELS, NUMBERS, awkward_rows, dense, run_onnx, training

onnx = pytest.importorskip("onnx")


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def filler(rng, columns):
    options = {"columns": columns, "add_indicator": pick(rng, True, False)}
    return pick(
        rng,
        cp.SimpleImputer(strategy=pick(rng, "mean", "median", "most_frequent"), **options),
        cp.SimpleImputer(strategy="constant", fill_value=-1, **options),
    )


def curve(rng, columns=None):
    return pick(
        rng,
        cp.StandardScaler(),
        cp.MinMaxScaler((-1, 3), clip=pick(rng, True, False)),
        cp.MaxAbsScaler(),
        cp.RobustScaler(),
        cp.MeanAbsDevScaler(),
        cp.DecimalScaler(),
        cp.BinSmoother(3, pick(rng, "mean", "boundary")),
        cp.KBinsDiscretizer(4, encode="ordinal", strategy=pick(rng, "quantile", "uniform")),
        cp.TreeDiscretizer(),
        cp.QuantileTransformer(n_quantiles=9),
        cp.Winsorizer("quantile", 0.1),
        cp.QuantileTransformer(n_quantiles=9, output_distribution="normal"),
        cp.PowerTransformer(standardize=pick(rng, True, False)),
    ).set_params(columns=columns)


def encoder(rng, columns=None):
    unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    return pick(
        rng,
        cp.OneHotEncoder(sparse_output=False, handle_unknown="ignore"),
        cp.OneHotEncoder(
            sparse_output=False, handle_unknown="infrequent_if_exist", max_categories=3
        ),
        cp.TargetEncoder(target_type=pick(rng, "multiclass", "continuous")),
        cp.OrdinalEncoder(encoded_missing_value=-2, **unknown),
    ).set_params(columns=columns)


def ending(rng):
    return pick(
        rng,
        "passthrough",
        cp.PCA(2, whiten=pick(rng, True, False)),
        cp.KMeans(3, random_state=0),
        cp.LinearDiscriminantAnalysis(),
        pick(rng, cp.InformationGainSelector(2), cp.SelectKBest(k=3), cp.VarianceThreshold()),
        cp.Normalizer(pick(rng, "l1", "l2", "max")),
        cp.KBinsDiscretizer(3, encode="onehot", strategy="uniform"),
    )


def random_pipeline(rng):
    first = pick(
        rng,
        "passthrough",
        cp.SimpleImputer(strategy="most_frequent", columns=["city"]),
        cp.SimpleImputer(strategy="constant", missing_values="Rome", columns=["city"]),
        cp.GroupImputer("city", columns=["size"]),
        cp.GroupImputer("code", strategy="most_frequent", columns=["city"]),
        cp.RegressionSmoother("count", ["size"], degree=2),
    )
    if rng.random() < 0.5:
        steps = [filler(rng, NUMBERS), curve(rng, NUMBERS), curve(rng, NUMBERS[:2])]
        steps += [encoder(rng, LABELS)]
    else:
        numbers = cp.make_pipeline(curve(rng), filler(rng, None), curve(rng))
        parts = [("n", numbers, NUMBERS), ("l", encoder(rng), LABELS[: pick(rng, 1, 2)])]
        steps = [cp.ColumnTransformer(parts, transformer_weights=pick(rng, None, {"l": 0.5}))]
    return cp.make_pipeline(first, *steps, pick(rng, None, cp.RandomOverSampler()), ending(rng))


@pytest.mark.filterwarnings("ignore::UserWarning")  # of bins that are empty
@pytest.mark.parametrize("seed", range(50))
def test_all_three_agree(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    frame, y = training(rng)
    pipeline, rows = random_pipeline(rng).fit(frame, y), awkward_rows(frame, rng)
    expected = dense(pipeline.transform(rows)).astype(float)
    try:
        model = cp.to_onnx(pipeline)
    except ValueError as error:
        if "looks for ties" not in str(error):
            raise
    else:
        onnx.checker.check_model(model, full_check=True)
        assert_allclose(run_onnx(model, rows)[0], expected, 1e-9, 1e-9)
        monkeypatch.setattr(cp.Pipeline, "_apply", None)  # so that no row goes by a batch
    assert_allclose(list(map(pipeline.transform_one, rows)), expected, 1e-9, 1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "first",
    [cp.PowerTransformer(), cp.QuantileTransformer(output_distribution="normal"), cp.Normalizer()],
    ids=repr,
)
@pytest.mark.parametrize(
    "then",
    [cp.QuantileTransformer(), cp.KBinsDiscretizer(), cp.BinSmoother(), cp.OrdinalEncoder()],
    ids=repr,
)
def test_ties_among_computed_numbers_are_left_to_a_table(rng, first, then):
    X = rng.poisson(2, (60, 2)) + 1.0
    pipeline = cp.make_pipeline(first, then).fit(X)
    assert_allclose(list(map(pipeline.transform_one, X[:20])), dense(pipeline.transform(X))[:20])
    with pytest.raises(ValueError, match=f"{type(then).__name__}.*looks for ties"):
        cp.to_onnx(pipeline)


def test_a_list_of_dicts_is_the_frame():
    frame, y = training(rng := np.random.default_rng(0))
    pipeline = random_pipeline(rng).fit(frame, y)
    result = pipeline.transform(frame.to_dict("records"))
    assert not hasattr(result, "columns")
    assert_allclose(dense(result), dense(pipeline.transform(frame)).astype(float))


def test_float32_rounds_as_its_table_does_on_the_edges_of_bins(rng):
    X = (rng.integers(0, 9, (200, 6)) * 0.37).astype(np.float32)
    X[::7] = np.nan
    steps = cp.SimpleImputer(), cp.StandardScaler(), cp.KBinsDiscretizer(4, encode="ordinal")
    pipeline = cp.make_pipeline(*steps).fit(X)
    expected = pipeline.transform(X)
    assert (pipeline.transform(X.astype(float)) != expected).any()
    assert (np.array(list(map(pipeline.transform_one, X))) == expected).all()
    rows = [{f"x{j}": x for j, x in enumerate(row)} for row in X]
    assert (run_onnx(cp.to_onnx(pipeline, dtype=np.float32), rows)[0] == expected).all()


@pytest.mark.parametrize(
    "step",
    [
        cp.PowerTransformer("box-cox"),
        cp.PowerTransformer(standardize=False),
        cp.QuantileTransformer(n_quantiles=200, output_distribution="normal"),
    ],
)
def test_curves_to_their_ends(step, rng):
    step.fit(rng.lognormal(size=(200, 1)))
    if not getattr(step, "standardize", True):
        step.lambdas_ = np.zeros(1)  # the log
    rows = [[x] for x in [*np.geomspace(1e-9, 1e9, 200), 1 + 1e-12, np.nan]]
    expected = step.transform(rows)
    assert_allclose(list(map(step.transform_one, rows)), expected, 1e-11, 1e-11)
    found = run_onnx(cp.to_onnx(step), [{"x0": x} for (x,) in rows])[0]
    assert_allclose(found, expected, 1e-11, 1e-11)


def test_a_curve_keeps_the_zeros_of_a_sparse_step():
    curve = cp.QuantileTransformer(n_quantiles=3, output_distribution="normal")
    pipeline = cp.make_pipeline(cp.OneHotEncoder(), curve).fit([["a"], ["b"], ["c"]])
    assert_allclose(pipeline.transform_one(["a"]), dense(pipeline.transform([["a"]]))[0])


def test_large_floats_that_a_step_made_have_no_origin(rng):
    frame, _ = training(rng)
    pipeline = cp.make_pipeline(cp.SimpleImputer(), cp.BinSmoother(3), cp.PCA(2)).fit(
        frame[NUMBERS]
    )
    rows = frame[:5].to_dict("records")
    assert_allclose(list(map(pipeline.transform_one, rows)), pipeline.transform(rows), 1e-9, 1e-9)
