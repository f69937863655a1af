"""A slip of the keyboard gets an error that names what was called, and what was meant."""

import inspect
import typing

import pandas as pd
import pytest

import cuprep
from tests.engine.public_names import each_name

PEOPLE = pd.DataFrame({"age": [30, 41, 52], "Income": [1.0, 2.0, 4.0]})
ESTIMATORS = [x for x in map(cuprep.__getattr__, cuprep.__all__) if hasattr(x, "_rules")]


@pytest.mark.parametrize(
    ("slip", "error", "start", "meant"),
    [
        (lambda: cuprep.StandardScalar, AttributeError, "module 'cuprep'", "StandardScaler"),
        (lambda: cuprep.IterativeImputer, AttributeError, "module 'cuprep'", "ModelImputer"),
        (lambda: cuprep.DecimalScaler(column=[0]), TypeError, r"DecimalScaler\(\)", "columns"),
        (lambda: cuprep.correlation(PEOPLE, metod="x"), TypeError, "correlation", "method"),
        (lambda: cuprep.PCA().set_params(n_component=1), ValueError, "Invalid", "n_components"),
        (
            lambda: cuprep.KMeans().fit(PEOPLE, sample_weights=1),
            TypeError,
            r"KMeans.fit\(\)",
            "sample_weight",
        ),
        (
            lambda: cuprep.SimpleImputer(strategy="meen").fit(PEOPLE),
            ValueError,
            "SimpleImputer's strategy",
            "mean",
        ),
        (
            lambda: cuprep.MinMaxScaler(columns=["income"]).fit(PEOPLE),
            ValueError,
            "columns names 'income'",
            "Income",
        ),
    ],
)
def test_did_you_mean(slip, error, start, meant):
    with pytest.raises(error, match=rf"^{start}.*\. Did you mean '{meant}'\?$"):
        slip()


def test_nothing_is_offered_for_a_name_that_is_far_from_all():
    with pytest.raises(ValueError, match=r"no such column$"):
        cuprep.MinMaxScaler(columns=["postcode"]).fit(PEOPLE)


@each_name(lambda entry: entry.make and not entry.joins_steps)
def test_a_wrong_keyword_names_the_users_class(entry):
    estimator = entry.make()
    for method in ("fit", "partial_fit", "transform", "fit_predict", "fit_resample"):
        if hasattr(estimator, method):
            with pytest.raises(TypeError, match=rf"^{entry.name}\.{method}\(\) got an unexpected"):
                getattr(estimator, method)(PEOPLE, weights=1)


def literals_in(annotation):
    parts = typing.get_args(annotation)
    is_literal = typing.get_origin(annotation) is typing.Literal
    return set(parts) if is_literal else set().union(*map(literals_in, parts))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_editors_can_list_each_option(estimator):
    parameters = inspect.signature(estimator, eval_str=True).parameters
    for name, rule in estimator._rules.items():
        if rule.options and name != "columns":
            assert literals_in(parameters[name].annotation) == set(rule.options), name
