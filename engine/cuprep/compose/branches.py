"""One transformer of a `ColumnTransformer`, on its own columns."""

from sklearn.preprocessing import FunctionTransformer
from sklearn.utils._user_interface import _print_elapsed_time

from cuprep.compose.stages import Outcome, run_tasks
from cuprep.compose.tasks import Step, Task
from cuprep.data.on_card import on_card
from cuprep.data.side_by_side import heading_of
from cuprep.data.sources.opening import select_columns
from cuprep.data.types import Container


def run_branch(task: Task, X: Container, y: Container, message: str | None) -> tuple[Step, Outcome]:
    """Return the step too, as it may have been fitted in another process."""
    with _print_elapsed_time("ColumnTransformer", message):
        step = task.step
        if _only_passes(step):
            return step.fit(heading_of(on_card(X))) if task.is_fit else step, Outcome(X, y, [])
        return step, run_tasks([task], X, y)


def fit_branch_apart(
    X: Container, columns: list[int], task: Task, head: Container, y: Container, message: str | None
) -> tuple[Step, Outcome]:
    """Fit a step to its columns of all rows, and give its result for the first few."""
    if _only_passes(task.step):
        return run_branch(task, head, y, message)
    chosen = select_columns(X, columns, is_lone=len(head.shape) == 1)
    with _print_elapsed_time("ColumnTransformer", message):
        fit = task._replace(method="fit", params={"fit": task.params.get("fit_transform", {})})
        stages = run_tasks([fit], chosen, y).stages
    result = run_tasks([task._replace(method="transform", params={})], head, y).result
    return task.step, Outcome(result, y, stages)


def _only_passes(step: Step) -> bool:
    return type(step) is FunctionTransformer and step.func is None and not step.validate
