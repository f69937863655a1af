"""Steps in a row, of which cuprep's own are planned together."""

from collections.abc import Callable, Mapping
from typing import Self

import sklearn.pipeline
from sklearn.base import clone
from sklearn.utils._user_interface import _print_elapsed_time
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, check_memory

from cuprep.base.estimator import looks_across_rows
from cuprep.base.outputs import choose_output, chosen_library, gpu_library
from cuprep.base.pickles import Versioned
from cuprep.base.transformer import Transformer
from cuprep.compose.composite import Composite, detached
from cuprep.compose.stages import Outcome, Stage, run_tasks
from cuprep.compose.tasks import Routed, Step, Task, all_or_nothing, is_sampler
from cuprep.data import Table, as_table, is_scanned
from cuprep.data.on_card import GPU_LIBRARIES, in_gpu_library
from cuprep.data.sources.opening import as_scan, split_target, without_column
from cuprep.data.sources.results import delivered
from cuprep.data.sources.scan import Scan
from cuprep.data.types import ColumnLike, Container, Positions, TableLike
from cuprep.serving.records import for_records, takes_records


def _last_has(method: str) -> Callable[["Pipeline"], bool]:
    def check(pipeline: "Pipeline") -> bool:
        getattr(pipeline._final_estimator, method)  # whose error says what is lacking
        return True

    return check


def _only_samples(step: Step) -> bool:
    return is_sampler(step) and not hasattr(step, "transform")


def _fit_alone(task: Task, X: Container, y: Container) -> tuple[Step, Outcome]:
    """Return the step too, as one that `memory` gives back is a copy."""
    return task.step, run_tasks([task], X, y)


class Pipeline(Composite, sklearn.pipeline.Pipeline):
    """Run steps in turn, as scikit-learn's `Pipeline` does, and fuse those that are cuprep's.

    The result is that of the steps one by one, up to rounding. A sampler, such as `SMOTE`, runs
    on the training rows only. A step of another library gets its data in host memory.

    Parameters
    ----------
    steps : list of (name, estimator) pairs
        All but the last are transformers, samplers or "passthrough".
    transform_input : list of str, optional
        Arguments of `fit`, such as a validation set, to put through the steps before the one
        that takes them.
    memory : str or joblib.Memory, optional
        Where to cache fitted steps. Each step is then cloned, and fitted by itself. Fits to files
        and queries are not cached.
    verbose : bool, default=False
        Print the time of each step, which is then fitted by itself.

    Attributes
    ----------
    named_steps : Bunch
        The steps by name.
    classes_ : ndarray
        Those of the last step.

    Notes
    -----
    An error names its step. A fit that fails or is interrupted leaves every step as it was.

    Examples
    --------
    >>> from cuprep import MinMaxScaler, Pipeline, SimpleImputer
    >>> job = Pipeline([("fill", SimpleImputer()), ("scale", MinMaxScaler())])
    >>> job.fit_transform([[2.0], [None], [6.0]]).tolist()
    [[0.0], [0.5], [1.0]]
    """

    steps: list[tuple[str, Step]]

    def fit(self, X: TableLike, y: ColumnLike | None = None, **params: object) -> Self:
        """Fit each step to the result of those before it. `step__name` reaches a step's fit."""
        self._fit_all("fit", X, y, params)
        return self

    @available_if(lambda self: self._can_fit_transform())
    def fit_transform(
        self, X: TableLike, y: ColumnLike | None = None, **params: object
    ) -> Container:
        """Fit, and return the last step's result for the rows that reach it."""
        return self._delivered(self._fit_all("fit_transform", X, y, params).result)

    @available_if(_last_has("fit_predict"))
    def fit_predict(self, X: TableLike, y: ColumnLike | None = None, **params: object) -> Container:
        """Fit, and return the last step's predictions for the rows that reach it."""
        return self._fit_all("fit_predict", X, y, params).result

    @available_if(_last_has("fit_resample"))
    def fit_resample(
        self, X: TableLike, y: ColumnLike | None = None, **params: object
    ) -> tuple[Container, Container]:
        """Fit, and return the X and y of the last step, which is a sampler."""
        rows, labels, _ = self._fit_all("fit_resample", X, y, params)
        return rows, labels

    @available_if(lambda self: self._can_transform() or is_sampler(self._final_estimator))
    def transform(self, X: TableLike, **params: object) -> Container:
        """Put X through all steps but the samplers."""
        return self._delivered(self._apply("transform", X, None, params))

    @available_if(_last_has("predict"))
    def predict(self, X: TableLike, **params: object) -> Container:
        """Transform X, and call the last step's `predict`."""
        return self._apply("predict", X, None, params)

    @available_if(_last_has("predict_proba"))
    def predict_proba(self, X: TableLike, **params: object) -> Container:
        """Transform X, and call the last step's `predict_proba`."""
        return self._apply("predict_proba", X, None, params)

    @available_if(_last_has("predict_log_proba"))
    def predict_log_proba(self, X: TableLike, **params: object) -> Container:
        """Transform X, and call the last step's `predict_log_proba`."""
        return self._apply("predict_log_proba", X, None, params)

    @available_if(_last_has("decision_function"))
    def decision_function(self, X: TableLike, **params: object) -> Container:
        """Transform X, and call the last step's `decision_function`."""
        return self._apply("decision_function", X, None, params)

    @available_if(_last_has("score_samples"))
    def score_samples(self, X: TableLike) -> Container:
        """Transform X, and call the last step's `score_samples`."""
        return self._apply("score_samples", X, None, {})

    @available_if(_last_has("score"))
    def score(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        **params: object,
    ) -> float:
        """Transform X, and call the last step's `score`."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return self._apply("score", X, y, params)

    def _can_inverse_transform(self) -> bool:
        return all(hasattr(x, "inverse_transform") or _only_samples(x) for *_, x in self._iter())

    @available_if(_can_inverse_transform)
    def inverse_transform(self, X: TableLike, **params: object) -> Container:
        """Undo all steps but the samplers, from the last to the first."""
        check_is_fitted(self)
        if is_scanned(X):
            return self._by_batch(
                X, lambda job, batch: job.inverse_transform(batch, **params), False
            )
        routed = self._routed("inverse_transform", params)
        for _, name, step in reversed(list(self._iter())):
            if not _only_samples(step):
                X = run_tasks(
                    [Task(name, step, "inverse_transform", routed.get(name, {}))], X, None
                ).result
        return X

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of the steps' results.

        Parameters
        ----------
        transform : {"default", "pandas", "polars", "cupy", "torch"}, optional
            "cupy" and "torch" are a dense array of numbers on the GPU, from the last transformer
            alone: a model after it gets that array. The others hold for every step.
        """
        if transform is None:
            return self
        if transform not in GPU_LIBRARIES:
            self.__dict__.pop("_sklearn_output_config", None)
            return super().set_output(transform=transform)
        choose_output(self, transform)
        transformers = [step for *_, step in self._iter() if hasattr(step, "transform")]
        if transformers and isinstance(transformers[-1], Versioned):
            transformers[-1].set_output(transform=transform)
        return self

    def _delivered(self, result: Container) -> Container:
        """The last transformer may be another library's, or newer than the call of `set_output`."""
        library = gpu_library(self)
        return in_gpu_library([result], library) if library else result

    def _routed(self, method: str, params: Mapping[str, object]) -> Mapping[str, Routed]:
        """Return each step's arguments. Without metadata routing, the last step takes them all."""
        if not params:
            return {}
        if method.startswith("fit"):
            return self._check_method_params("fit" if method == "fit_resample" else method, params)
        if sklearn.get_config()["enable_metadata_routing"]:
            return process_routing(self, method, **params)
        return {self.steps[-1][0]: {method: params}}

    def _apply(
        self, method: str, X: TableLike, y: object, params: Mapping[str, object]
    ) -> Container:
        check_is_fitted(self)
        if is_scanned(X) and looks_across_rows(self):
            X = as_table(X).native
        if takes_records(self, X):
            return for_records(self, lambda table: self._apply(method, table, y, params), X)
        if is_scanned(X) and method != "score":
            return self._by_batch(
                X, lambda job, batch: job._apply(method, batch, None, params), True
            )
        X, y = split_target(X, y)
        X = without_column(as_scan(X) if is_scanned(X) else X, self._target_name)
        routed, last = self._routed(method, params), len(self.steps) - 1
        tasks = [
            Task(name, step, method if k == last else "transform", routed.get(name, {}))
            for k, name, step in self._iter()
            if not _only_samples(step) or (k == last and method != "transform")
        ]
        return run_tasks(tasks, X, y).result

    def _fit_all(
        self, method: str, X: TableLike, y: object, params: Mapping[str, object]
    ) -> Outcome:
        self._validate_params()
        self._validate_steps()
        routed, last = self._routed(method, params), len(self.steps) - 1
        stages: list[Stage] = []
        with all_or_nothing(self, [step for *_, step in self._iter()]):
            X, y = self._take_target(given := X, y)
            self.steps, waiting = list(self.steps), []
            for k, name, step in self._iter():
                own = (
                    method if k == last else "fit_resample" if is_sampler(step) else "fit_transform"
                )
                task = Task(name, step, own, routed.get(name, {}))
                if self.memory is None and not self.verbose and not task.has_params:
                    waiting.append(task)
                    continue
                X, y, earlier = run_tasks(waiting, X, y)
                X, y, alone = self._fit_step(k, task, X, y, params)
                waiting, stages = [], [*stages, *earlier, *alone]
            X, y, rest = run_tasks(waiting, X, y)
            self._stages = list(map(tuple, [*stages, *rest]))
        if isinstance(X, Scan):
            X = delivered(given, X, not self._chosen_library())
        return Outcome(X, y, list(map(Stage._make, self._stages)))

    def _columns_needed(self, table: Table) -> Positions:
        first = next((step for *_, step in self._iter()), None)
        return first._columns_needed(table) if isinstance(first, Composite | Transformer) else None

    def _detached(self) -> Self:
        copy = super()._detached()
        copy.steps = [(name, detached(step)) for name, step in self.steps]
        return copy

    def _chosen_library(self) -> str | None:
        return chosen_library(self._final_estimator)

    def _fit_step(
        self, k: int, task: Task, X: Container, y: Container, params: Mapping[str, object]
    ) -> Outcome:
        """Fit a step that is timed or cached, or whose arguments earlier steps may transform."""
        own = self._get_metadata_for_step(step_idx=k, step_params=task.params, all_params=params)
        task, fit = task._replace(params=own), _fit_alone
        if self.memory is not None and k < len(self.steps) - 1:
            task = task._replace(step=clone(task.step))
            fit = fit if isinstance(X, Scan) else check_memory(self.memory).cache(fit)
        with _print_elapsed_time("Pipeline", self._log_message(k)):
            step, outcome = fit(task, X, y)
        self.steps[k] = task.name, step
        return outcome

    def _validate_steps(self) -> None:
        for name, step in self.steps[:-1]:
            inner = step.steps if isinstance(step, Pipeline) and not is_sampler(step) else ()
            if any(is_sampler(each) for _, each in inner):
                raise TypeError(
                    f"step {name!r} is a Pipeline with a sampler inside, and could not pass its y "
                    "on: put its steps into this one"
                )
        steps = [(name, None if is_sampler(step) else step) for name, step in self.steps]
        sklearn.pipeline.Pipeline(steps)._validate_steps()


def make_pipeline(*steps: Step, **options: object) -> Pipeline:
    """Return a `Pipeline` of these steps, each named after its class.

    Parameters
    ----------
    *steps : estimators
        Transformers and samplers, and then any estimator.
    **options
        `transform_input`, `memory` and `verbose`, as `Pipeline` takes them.

    Examples
    --------
    >>> from cuprep import PCA, StandardScaler, make_pipeline
    >>> list(make_pipeline(StandardScaler(), PCA(2)).named_steps)
    ['standardscaler', 'pca']
    """
    return Pipeline(**sklearn.pipeline.make_pipeline(*steps, **options).get_params(deep=False))
