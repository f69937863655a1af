"""A fitted step, pipeline or column transformer as one expression for each result column."""

from collections.abc import Sequence
from contextlib import suppress

import sklearn.compose
import sklearn.pipeline
from sklearn.preprocessing import FunctionTransformer

from cuprep.serving import curves, parsed  # noqa: F401  (they add to `lower`)
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import Node, NoExpressionError
from cuprep.serving.lowering import Row, lower_all
from cuprep.serving.records import Fitted

_KNOWN = "cuprep.", "sklearn.pipeline", "sklearn.compose."  # the modules of a `transform`


def lowered(step: Fitted, columns: Sequence[Node], name: str = "") -> list[Node]:
    """Return a step's result for these columns. `name` is its path among the steps around it."""
    if _passes(step):
        return list(columns)
    shown = f"step {name!r} ({type(step).__name__})" if name else type(step).__name__
    is_known = isinstance(step, sklearn.pipeline.Pipeline) and not hasattr(step, "transform")
    is_known = is_known or _module_of_transform(step).startswith(_KNOWN)
    if is_known and isinstance(step, sklearn.pipeline.Pipeline):
        return _in_turn(step, columns, name)
    if is_known and getattr(step, "n_features_in_", None) != len(columns):
        raise NoExpressionError(f"{shown} is not fitted to the {len(columns)} columns that it gets")
    if is_known and isinstance(step, sklearn.compose.ColumnTransformer):
        return _side_by_side(step, columns, name)
    if not (is_known and hasattr(step, "_plan")):
        raise NoExpressionError(f"{shown} is not one of cuprep's transformers")
    marker, strategy = (getattr(step, x, None) for x in ("missing_values", "strategy"))
    row = Row(columns, shown, marker, cuts_at_values=strategy == "quantile")
    try:
        return lower_all(step._plan().instructions, None, row)
    except NoExpressionError as error:
        raise NoExpressionError(f"{shown} runs only on tables: {error}") from None


def _module_of_transform(step: Fitted) -> str:
    """A subclass that has its own `transform` is another library's step."""
    return getattr(getattr(step, "transform", None), "__module__", "")


def _passes(step: Fitted) -> bool:
    if type(step) is FunctionTransformer:
        return step.func is None and not step.validate
    is_sampler = hasattr(step, "fit_resample") and not hasattr(step, "transform")
    return step is None or step == "passthrough" or is_sampler


def _inside(outer: str, name: str) -> str:
    return f"{outer}__{name}" if outer else name


def _in_turn(pipeline: Fitted, columns: Sequence[Node], outer: str) -> list[Node]:
    before = None
    for name, step in pipeline.steps:
        if not _passes(step):
            columns = lowered(step, columns, _inside(outer, name))
            require_same_names(before, step, _inside(outer, name))
            before = step
    return list(columns)


def require_same_names(before: Fitted, step: Fitted, name: str) -> None:
    """Steps that were fitted apart may find their columns by name, where positions would differ."""
    if before is None or (names := getattr(step, "feature_names_in_", None)) is None:
        return
    with suppress(AttributeError):  # of a step that gives no names
        if list(before.get_feature_names_out()) == list(names):
            return
    raise NoExpressionError(f"step {name!r} may have been fitted to other columns than it gets")


def _side_by_side(joined: Fitted, columns: Sequence[Node], outer: str) -> list[Node]:
    results: list[Node] = []
    weights = joined.transformer_weights or {}
    for name, step, _ in joined.transformers_:
        if step != "drop" and len(positions := joined._transformer_to_input_indices[name]):
            own = lowered(step, [columns[j] for j in positions], _inside(outer, name))
            results += [ex.number(x) * weights[name] for x in own] if name in weights else own
    return results
