"""Steps side by side, each on its own columns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import sklearn.compose
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils._set_output import _wrap_data_with_container
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from cuprep.base.estimator import looks_across_rows
from cuprep.base.outputs import choose_output, chosen_library, gpu_library
from cuprep.base.pickles import Versioned
from cuprep.compose.branches import fit_branch_apart, run_branch
from cuprep.compose.composite import Composite, detached
from cuprep.compose.tasks import Routed, Step, Task, all_or_nothing
from cuprep.data import Table, as_table, in_container_of, is_dask
from cuprep.data.adapters.cudf import is_cudf
from cuprep.data.foreign import on_host
from cuprep.data.on_card import GPU_LIBRARIES, in_gpu_library, on_card
from cuprep.data.side_by_side import (
    as_part,
    chosen_columns,
    heading_of,
    side_by_side,
    sparse_side_by_side,
)
from cuprep.data.sources import is_partitioned
from cuprep.data.sources.opening import as_scan, without_column
from cuprep.data.sources.pairing import loaded_together
from cuprep.data.sources.results import delivered, map_by_example
from cuprep.data.sources.scan import Scan
from cuprep.data.types import ColumnLike, Container, Positions, TableLike
from cuprep.serving.records import for_records, takes_records
from cuprep_kernels.runtime.calls import call_with

# Without the wrappers that carry out `set_output`, as they get the parts before these are joined.
_FIT_TRANSFORM = sklearn.compose.ColumnTransformer.fit_transform.__wrapped__
_TRANSFORM = sklearn.compose.ColumnTransformer.transform.__wrapped__


# X itself, as scikit-learn's code gets only the heading of a frame that is on a GPU.
_given: ContextVar[Container] = ContextVar("cuprep columns")


@contextmanager
def _giving(X: Container) -> Iterator[None]:
    token = _given.set(X)
    try:
        yield
    finally:
        _given.reset(token)


class _Sized(NamedTuple):
    """A polars or pyarrow frame, with the size that scikit-learn 1.6 needs for the density."""

    frame: Container
    shape: tuple[int, ...]
    size: int


def _sized(result: Container) -> Container:
    if hasattr(result, "size") or not hasattr(result, "shape"):
        return result
    return _Sized(result, result.shape, math.prod(result.shape))


def _may_guard_against_leaks(composite: Composite) -> bool:
    """Whether some step's `fit_transform` may differ from its `fit` and `transform`."""
    steps = (x for x in composite.get_params(deep=True).values() if hasattr(x, "transform"))
    return any(
        not isinstance(x, Versioned) or getattr(x, "_may_guard_against_leaks", False) for x in steps
    )


def _is_cross_fitted(step: Step) -> bool:
    """Whether the fit of this step, or of one inside it, has turned out to need such a guard."""
    parts = getattr(step, "transformers_", getattr(step, "steps", ()))
    return getattr(step, "_is_cross_fitted", False) or any(_is_cross_fitted(x[1]) for x in parts)


class ColumnTransformer(Composite, sklearn.compose.ColumnTransformer):
    """Give some columns to each of several transformers, and put their results side by side.

    It is scikit-learn's, but a frame gives a frame of the same library, made without a copy.

    Parameters
    ----------
    transformers : list of (name, transformer, columns) triples
        A transformer may be "drop" or "passthrough". Columns are names, positions, a slice, a
        mask, or a function of X that gives one of these.
    remainder : {"drop", "passthrough"} or transformer, default="drop"
        What takes the other columns.
    sparse_threshold : float, default=0.3
        If some results are sparse, the whole is sparse below this density.
    n_jobs : int, optional
        Processes for the transformers. cuprep's own use all cores without it.
    transformer_weights : dict, optional
        A factor for a transformer's result, by its name.
    verbose : bool, default=False
        Print the time of each transformer's fit.
    verbose_feature_names_out : bool, str or callable, default=True
        Whether, or how, a result's name starts with that of its transformer.

    Attributes
    ----------
    transformers_ : list of triples
        The fitted copies, and their columns.
    named_transformers_ : Bunch
        The fitted copies by name.
    sparse_output_ : bool
        Whether results are sparse.
    output_indices_ : dict
        The slice of the result that each transformer gives.

    Examples
    --------
    >>> from cuprep import ColumnTransformer, MinMaxScaler
    >>> first = ColumnTransformer([("scale", MinMaxScaler(), [0])], remainder="passthrough")
    >>> first.fit_transform([[2.0, 5.0], [6.0, 7.0]]).tolist()
    [[0.0, 5.0], [1.0, 7.0]]
    """

    _all_rows: Container = None  # during a fit to a table that is not in memory

    def fit_transform(
        self, X: TableLike, y: ColumnLike | None = None, **params: object
    ) -> Container:
        """Fit a copy of each transformer to its columns, and return their results."""
        with all_or_nothing(self, ()):
            rows, y = self._take_target(X, y)
            if not is_partitioned(rows):
                return self._joined(_FIT_TRANSFORM, rows, y, **params)
            if _may_guard_against_leaks(self) or self._reads_cells_to_choose():
                return self._joined(_FIT_TRANSFORM, *loaded_together(rows, y), **params)
            self._fit_apart(rows, y, params)
            if _is_cross_fitted(self):
                return self._joined(_FIT_TRANSFORM, *loaded_together(rows, y), **params)
            result = self.transform(rows)
            return delivered(X, result) if isinstance(result, Scan) else result

    def fit(self, X: TableLike, y: ColumnLike | None = None, **params: object) -> Self:
        """Fit a copy of each transformer to its columns."""
        if not is_partitioned(X) or self._reads_cells_to_choose():
            return super().fit(X, y, **params)
        with all_or_nothing(self, ()):
            self._fit_apart(*self._take_target(X, y), params)
        return self

    def transform(self, X: TableLike, **params: object) -> Container:
        """Return each transformer's result for its columns, side by side."""
        if is_partitioned(X) and looks_across_rows(self):
            X = as_table(X).native
        if takes_records(self, X):
            return for_records(self, lambda table: self.transform(table, **params), X)
        if not is_partitioned(X):
            return self._joined(_TRANSFORM, without_column(X, self._target_name), **params)
        check_is_fitted(self)

        def method(job: Self, batch: Container) -> Container:
            return job.transform(batch, **params)

        if is_dask(X):
            return map_by_example(X, self._frozen(method))
        result = self._by_batch(X, method, True)
        return result.load() if isinstance(result, Scan) and self._chosen_library() else result

    def _fit_apart(self, X: Container, y: Container, params: Mapping[str, object]) -> None:
        """Fit to a table that is not in memory. scikit-learn sees only its first rows."""
        self._all_rows = X
        try:
            self._joined(_FIT_TRANSFORM, as_scan(X).head, y, **params)
        finally:
            del self._all_rows

    def _detached(self) -> Self:
        copy = super()._detached()
        copy.transformers_ = [(name, detached(x), own) for name, x, own in self.transformers_]
        return copy

    def _columns_needed(self, table: Table) -> Positions:
        if not (names := table.names) or not hasattr(self, "feature_names_in_"):
            return None
        used = (name for name, *_ in self._iter(True, False, True, True))
        places = (j for name in used for j in self._transformer_to_input_indices[name])
        needed = {self.feature_names_in_[j] for j in places}
        return [j for j, name in enumerate(names) if name in needed] or None

    def _joined(
        self, method: Callable[..., Container], X: TableLike, /, *y: object, **params: object
    ) -> Container:
        return _wrap_data_with_container("transform", self._whole(method, X, y, params), X, self)

    def _whole(
        self,
        method: Callable[..., Container],
        X: TableLike,
        y: tuple[object, ...],
        params: Mapping[str, object],
    ) -> Container:
        chosen, library = chosen_library(self), gpu_library(self)
        table = X if chosen or self._reads_cells_to_choose() else on_card(X)
        table = on_host(table) if is_cudf(table) else table
        with call_with((table,)), _giving(table):
            parts = method(self, heading_of(table), *y, **params)
            if not isinstance(parts, list):  # no transformer has a column
                parts = np.zeros((table.n_rows, 0)) if isinstance(table, Table) else parts
                return in_gpu_library([parts], library) if library else parts
            if library:
                return in_gpu_library(parts, library)
            if self.sparse_output_:
                return sparse_side_by_side(table, parts)
            whole = side_by_side(table, parts, self.get_feature_names_out, chosen)
        return whole if chosen else in_container_of(X, whole)

    def _reads_cells_to_choose(self) -> bool:
        """Return whether a function of the caller's chooses columns, and so needs all of X."""
        keys = (triple[-1] for triple in self.transformers)
        return any(
            callable(x) and type(x) is not sklearn.compose.make_column_selector for x in keys
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of the result.

        Parameters
        ----------
        transform : {"default", "pandas", "polars", "cupy", "torch"}, optional
            "cupy" and "torch" are a dense array of numbers on the GPU, wherever the input lay.
        """
        if transform not in GPU_LIBRARIES:
            super().set_output(transform=transform)
        choose_output(self, transform)
        for _, step, _ in getattr(self, "transformers_", ()):
            self._for_result(step)
        return self

    def _for_result(self, step: Step) -> Step:
        """Return a copy of a transformer, which is to leave its result where the whole one goes."""
        if gpu_library(self) and isinstance(step, Versioned):
            step.set_output(transform="cupy")
        return step

    # These take the place of scikit-learn's own.

    def _call_func_on_transformers(
        self,
        X: Container,
        y: Container,
        func: Callable[..., object],
        column_as_labels: bool,
        routed_params: Mapping[str, Routed],
    ) -> list[Any]:
        is_fit = "fit" in func.__name__
        parts = list(
            self._iter(not is_fit, column_as_labels, skip_drop=True, skip_empty_columns=True)
        )
        given = _given.get() if isinstance(_given.get(), Table) else X
        jobs, inputs = [], chosen_columns(given, [columns for _, _, columns, _ in parts])
        for k, (name, step, _, _) in enumerate(parts, 1):
            if is_fit:
                task = Task(name, self._unfitted(step), "fit_transform", routed_params[name])
                message = self._log_message(name, k, len(parts))
            else:
                task, message = Task(name, step, "transform", routed_params[name]), None
            jobs.append((task, inputs[k - 1], y, message))
        if is_fit and self._all_rows is not None:
            places = (self._transformer_to_input_indices[name] for name, *_ in parts)
            done = list(
                map(partial(fit_branch_apart, self._all_rows), places, *zip(*jobs, strict=True))
            )
        elif self.n_jobs is None:
            done = [run_branch(*job) for job in jobs]
        else:
            done = Parallel(self.n_jobs)(delayed(run_branch)(*job) for job in jobs)
        results = [as_part(x.result, part[3]) for (_, x), part in zip(done, parts, strict=True)]
        if not is_fit:
            return results
        self._stages = [tuple(stage) for _, outcome in done for stage in outcome.stages]
        return [(_sized(result), step) for result, (step, _) in zip(results, done, strict=True)]

    def _unfitted(self, step: Step) -> Step:
        if step != "passthrough":
            return self._for_result(clone(step))
        options = {"accept_sparse": True, "check_inverse": False, "feature_names_out": "one-to-one"}
        return FunctionTransformer(**options)

    def _validate_output(self, result: Sequence[Container]) -> None:
        """Any missing cell may stay, as a frame holds `pd.NA` and an array gets NaN for it."""
        for (name, *_), part in zip(self._iter(True, False, True, True), result, strict=True):
            if len(getattr(part, "shape", ())) != 2:
                raise ValueError(f"The output of the {name!r} transformer should be 2D.")

    def _hstack(self, Xs: Sequence[Container], *, n_samples: int) -> Container:
        n_samples = _given.get().n_rows if isinstance(_given.get(), Table) else n_samples
        for name, part in zip(self.output_indices_, Xs, strict=False):
            if part.shape[0] != n_samples:
                raise ValueError(
                    f"step {name!r} gave {part.shape[0]:,} rows for {n_samples:,}: a step that "
                    "changes the rows belongs in a Pipeline, outside the ColumnTransformer"
                )
        return [part.frame if isinstance(part, _Sized) else part for part in Xs]

    def _get_feature_name_out_for_transformer(
        self, name: str, trans: Step, feature_names_in: np.ndarray
    ) -> Sequence[str]:
        try:
            return super()._get_feature_name_out_for_transformer(name, trans, feature_names_in)
        except AttributeError:  # a frame needs names, whether the transformer has any or not
            place = self.output_indices_[name]
            return [f"{name}{k}" for k in range(place.stop - place.start)]


# scikit-learn's wrappers would compute a Dask result. `_joined` carries out `set_output` instead.
for _name in ("fit_transform", "transform"):
    setattr(ColumnTransformer, _name, getattr(ColumnTransformer, _name).__wrapped__)


def make_column_transformer(
    *transformers: tuple[Step, object], **options: object
) -> ColumnTransformer:
    """Return a `ColumnTransformer` of these transformers, each named after its class.

    Parameters
    ----------
    *transformers : (transformer, columns) pairs
        As in `ColumnTransformer`, without the names.
    **options
        `remainder`, `sparse_threshold`, `n_jobs`, `verbose` and `verbose_feature_names_out`.

    Examples
    --------
    >>> from cuprep import StandardScaler, make_column_transformer
    >>> make_column_transformer((StandardScaler(), [1])).fit_transform([[0, 2], [0, 6]]).tolist()
    [[-1.0], [1.0]]
    """
    made = sklearn.compose.make_column_transformer(*transformers, **options)
    return ColumnTransformer(**made.get_params(deep=False))
