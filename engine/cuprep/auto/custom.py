"""A column that `overrides` gives to the caller's own transformer."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import sklearn
from sklearn.base import TransformerMixin, clone
from sklearn.utils import get_tags

import cuprep
from cuprep.auto.profile import ASKED
from cuprep.auto.treatments import CustomEncoding, Treatment
from cuprep.data import Table, as_table
from cuprep.data.cell_lists import single_column
from cuprep.data.types import ColumnLike, Container
from cuprep.parsing.kinds import levels_of
from cuprep.plan import Job
from cuprep_kernels.runtime.arrays import Array, namespace


def treat_custom(
    given: TransformerMixin, table: Table, j: int, y: ColumnLike | None
) -> tuple[Treatment, Array]:
    """Return the treatment, and the result of `fit_transform`, which may guard against leaks."""
    transformer = clone(given, safe=False)
    name = "x0" if table.names is None else str(table.names[j])
    with _naming(table.label(j)):
        cells = _input(transformer, table, j, name)
        if hasattr(transformer, "fit_transform"):
            result = transformer.fit_transform(cells, y)
        else:
            result = transformer.fit(cells, y).transform(cells)
    values = _numbers(result, table.label(j))
    fills = cuprep.SimpleImputer(keep_empty_features=True).fit(values).statistics_
    try:
        names = list(map(str, transformer.get_feature_names_out()))
    except AttributeError:
        names = [""] if values.shape[1] == 1 else list(map(str, range(values.shape[1])))
    rests = ["" if each == name else each.removeprefix(f"{name}_") for each in names]
    suffixes, encoding = tuple(x and f"_{x}" for x in rests), CustomEncoding(transformer, fills)
    return Treatment("custom", ASKED, type(given).__name__, suffixes, encoding), values


def custom_values(encoding: CustomEncoding, j: int, name: str, job: Job) -> Array:
    """Return the transformer's result for a batch's column, which `fit` knew by this name."""
    if j in job.batch.read_in_fit:
        return job.batch.read_in_fit.pop(j)
    (transformer, fills), table = encoding, job.batch.table
    with _naming(table.label(j)), sklearn.config_context(transform_output="default"):
        result = transformer.transform(_input(transformer, table, j, name))
    values = _numbers(result, table.label(j))
    if values.shape[1] != len(fills):
        raise ValueError(
            f"the transformer that overrides gives {table.label(j)} made {len(fills)} columns in "
            f"fit, and makes {values.shape[1]} here"
        )
    return values


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if type(error) not in (ValueError, TypeError):
            raise
        raise type(error)(f"{label}: {error}") from error


def _input(transformer: object, table: Table, j: int, name: str) -> Container:
    """Return a table of one column or, for a text vectoriser, a list of texts."""
    has_tags = hasattr(transformer, "__sklearn_tags__")
    if has_tags and not get_tags(transformer).input_tags.two_d_array:
        levels = levels_of(table, j)
        return np.array(["", *map(str, levels.labels)], object)[levels.codes].tolist()
    return single_column(table, j, name)


def _numbers(result: Container, label: str) -> Array:
    result = result.toarray() if hasattr(result, "toarray") else result
    table = as_table(result.reshape(-1, 1) if getattr(result, "ndim", 2) == 1 else result)
    if any(table.kind(j) != "numeric" for j in range(table.n_columns)):
        raise ValueError(f"the transformer that overrides gives {label} must return numbers")
    values = table.native if table.gpu_data is not None else np.asarray(table.native, np.float64)
    if namespace(values).isinf(values).any():
        raise ValueError(f"the transformer that overrides gives {label} made infinite values")
    return values
