"""What all estimators share: checked arguments, checked columns and versioned pickles."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

import cuprep
from cuprep.base import estimator
from cuprep.base.arguments import Rule
from cuprep.base.devices import on_device
from cuprep.base.migrations import migrated
from cuprep.data import Table, as_table
from cuprep.data.adapters.cudf import giving_cudf
from cuprep.legacy.atomic import make_atomic, replace_method
from cuprep.legacy.catalogue import CATALOGUE
from cuprep.legacy.lazy import make_lazy
from cuprep.messages import warn

_GIVE_TABLES = "transform", "fit_transform", "inverse_transform", "fit_resample"
_AS_TEXT = "label as text"  # marks one, such as a timestamp, that a pickle could not hold


class Estimator(BaseEstimator):
    _rules: ClassVar[dict[str, Rule]] = {}
    _takes_dask: ClassVar[bool] = False
    n_features_in_: int
    _labels: list[Hashable] | None

    def __init_subclass__(cls, public: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if public:  # so that pickles outlive any move of the source
            cls.__module__ = "cuprep"
            cls._takes_dask = "Dask" in CATALOGUE[cls.__name__].containers
        if not issubclass(cls, TransformerMixin):
            cls._wrap_methods(public)

    @classmethod
    def _wrap_methods(cls, public: bool) -> None:
        """Atomic last, so that a fit is also undone where its result cannot be handed over."""
        for name in _GIVE_TABLES if public else ():
            if hasattr(cls, name):
                replace_method(cls, name, giving_cudf(getattr(cls, name)))
        if public and cls._takes_dask:
            make_lazy(cls)
        make_atomic(cls)
        for name, method in inspect.getmembers(cls, inspect.isfunction) if public else ():
            if not name.startswith(("_", "get_", "set_")):
                replace_method(cls, name, on_device(method))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if type(self).__module__ != "cuprep":
            return super().__reduce_ex__(protocol)
        return vars(cuprep)["_new"], (type(self).__name__,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": vars(estimator)["FORMAT"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrated((cls.__name__ for cls in type(self).__mro__), state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _check_arguments(self) -> None:
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _table_to_fit(self, X: Any) -> Table:
        self._check_arguments()
        return as_table(X, self._takes_dask)

    def _example_result(self, method: str, example: Any) -> Any:
        """A method's result for made-up rows. Its types must hold the result for any real ones."""
        return getattr(self, method)(example)

    def _set_fitted(self, table: Table, **state: Any) -> None:
        """Store a fit all at once, so that one that fails leaves the estimator as it was."""
        labels = plain_labels(table)
        state.update(n_features_in_=table.n_columns, _labels=labels)
        self.__dict__.pop("feature_names_in_", None)
        if _are_names(labels):
            state["feature_names_in_"] = np.array(labels, object)
        self.__dict__.update(state)

    def _input_labels(self) -> list[Hashable]:
        """The fitted columns' labels, for a result in those columns."""
        labels = self._labels or [f"x{j}" for j in range(self.n_features_in_)]
        return [x[1] if isinstance(x, tuple) and x[:1] == (_AS_TEXT,) else x for x in labels]

    def _next_batch(self, X: Any) -> Table:
        """X, for `partial_fit` to add to a fit, since which the arguments may have been set."""
        self._check_arguments()
        return self._check_columns(X)

    def _check_columns(self, X: Any, expects_names: bool = True) -> Table:
        """X, which must have the columns that `fit` saw."""
        self._require_fitted()
        table, me = as_table(X, self._takes_dask), type(self).__name__
        fitted, given = self._labels, plain_labels(table)
        if fitted is not None and given is not None:
            if fitted != given and (_are_names(fitted) or len(fitted) == len(given)):
                raise ValueError(_describe_change(fitted, given))
        elif expects_names and _are_names(fitted):
            warn(f"X does not have valid feature names, but {me} was fitted with feature names")
        elif expects_names and _are_names(given):
            warn(f"X has feature names, but {me} was fitted without feature names")
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} features, but {me} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table


class Transformer(TransformerMixin, Estimator):
    def __init_subclass__(cls, public: bool = False, **options: Any) -> None:
        super().__init_subclass__(public=public, **options)
        cls._wrap_methods(public)  # outside the wrappers that scikit-learn has just put on

    def _new_columns(self, table: Table, values: Any) -> Any:
        """A result that keeps none of the table's columns."""
        if table.names is None or self._output_library(table) != table.library:
            return table.array(values)
        return table.like(values, self.get_feature_names_out())

    def _check_result_order(self, result: Any) -> None:
        """Refuse, for `inverse_transform`, a frame with the result's columns in another order."""
        if (given := getattr(result, "names", None)) is not None:
            names = self.get_feature_names_out().tolist()
            if given != names and set(given) == set(names):
                raise ValueError("the columns of X must be in the order that transform gave them")

    def _chosen_library(self) -> str | None:
        """The one that the caller chose for results, by `set_output` or its global form."""
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        if chosen == "default":
            return "numpy"
        chosen = chosen or sklearn.get_config()["transform_output"]
        return None if chosen == "default" else chosen

    def _output_library(self, table: Table) -> str:
        return self._chosen_library() or table.library

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _plain(label: Any) -> Hashable:
    """A label in a form that pickles without its library, and that equals itself."""
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    label = label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label
    is_plain = label is None or (type(label) in (str, int, float, bool) and label == label)
    return label if is_plain else (_AS_TEXT, str(label))


def plain_labels(table: Table) -> list[Hashable] | None:
    if table.names is None:
        return None
    return list(table.names if _are_names(table.names) else map(_plain, table.names))


def _are_names(labels: Sequence[Hashable] | None) -> bool:
    return labels is not None and set(map(type, labels)) <= {str}


def _describe_change(fitted: list[Hashable], given: list[Hashable]) -> str:
    """In scikit-learn's words, which its checks look for."""
    changes = {
        "Feature names unseen at fit time": set(given) - set(fitted),
        "Feature names seen at fit time, yet now missing": set(fitted) - set(given),
    }
    lines = ["The feature names should match those that were passed during fit."]
    for heading, labels in changes.items():
        if labels:
            shown = sorted(map(str, labels))
            lines += [f"{heading}:", *(f"- {label}" for label in shown[:5])]
            lines += ["- ..."] * (len(shown) > 5)
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
