"""A column that `overrides` gives to the caller's own transformer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from cuprep.auto.numbers import Features
from cuprep.cleaning.simple_imputer import SimpleImputer
from cuprep.data import Table, as_table
from cuprep.data.output import columns_at
from cuprep.parsing.kinds import levels_of
from cuprep_kernels.runtime.arrays import Array, namespace


def fit_custom(given: Any, table: Table, j: int, name: str, y: Any) -> tuple[Features, Array]:
    """Its `fit_transform` is used, as that may guard against leaks."""
    transformer = clone(given, safe=False)
    with _naming(table.label(j)):
        cells = _input(transformer, table, j, name)
        if hasattr(transformer, "fit_transform"):
            result = transformer.fit_transform(cells, y)
        else:
            result = transformer.fit(cells, y).transform(cells)
    values = _numbers(result, table.label(j))
    fills = SimpleImputer(keep_empty_features=True).fit(values).statistics_
    try:
        names = list(map(str, transformer.get_feature_names_out()))
    except AttributeError:
        names = [""] if values.shape[1] == 1 else list(map(str, range(values.shape[1])))
    own = "x0" if table.names is None else name
    rests = ["" if each == own else each.removeprefix(f"{own}_") for each in names]
    state = {"transformer": transformer, "fills": fills}
    features = Features(state, [rest and f"_{rest}" for rest in rests], type(given).__name__)
    return features, _filled(values, fills)


def custom_features(state: dict[str, Any], table: Table, j: int, name: str) -> Array:
    transformer, fills = state["transformer"], state["fills"]
    with _naming(table.label(j)):
        result = transformer.transform(_input(transformer, table, j, name))
    values = _numbers(result, table.label(j))
    if values.shape[1] != len(fills):
        raise ValueError(
            f"the transformer that overrides gives {table.label(j)} made {len(fills)} columns in "
            f"fit, and makes {values.shape[1]} here"
        )
    return _filled(values, fills)


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if type(error) not in (ValueError, TypeError):
            raise
        raise type(error)(f"{label}: {error}") from error


def _input(transformer: Any, table: Table, j: int, name: str) -> Any:
    """A table of one column or, for a text vectoriser, a list of texts."""
    if (
        hasattr(transformer, "__sklearn_tags__")
        and not get_tags(transformer).input_tags.two_d_array
    ):
        levels = levels_of(table, j)
        return np.array(["", *map(str, levels.labels)], object)[levels.codes].tolist()
    if table.names is None:
        return columns_at(table, np.array([j]))
    column = table.assemble([j], [name])
    if table.library == "pandas" and str(column.dtypes.iloc[0]).startswith("period["):
        return column.iloc[:, 0].dt.to_timestamp().to_frame()
    return column


def _numbers(result: Any, label: str) -> Array:
    result = result.toarray() if hasattr(result, "toarray") else result
    table = as_table(result.reshape(-1, 1) if getattr(result, "ndim", 2) == 1 else result)
    if any(table.kind(j) != "numeric" for j in range(table.n_columns)):
        raise ValueError(f"the transformer that overrides gives {label} must return numbers")
    values = table.native if table.gpu_data is not None else np.asarray(table.native, np.float64)
    if namespace(values).isinf(values).any():
        raise ValueError(f"the transformer that overrides gives {label} made infinite values")
    return values


def _filled(values: Array, fills: np.ndarray) -> Array:
    xp = namespace(values)
    return xp.where(xp.isnan(values), xp.asarray(fills), values)
