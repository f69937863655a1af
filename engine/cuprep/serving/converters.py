"""cuprep's steps in a model that skl2onnx converts.

It hands each step the variables that the step before declared. Those of cuprep's steps carry their
expressions, so a run of steps becomes one graph, and text or exact numbers can pass between them.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from onnx import helper
from skl2onnx.common._container import ModelComponentContainer
from skl2onnx.common._topology import Operator, Scope, Variable
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, guess_proto_type

from cuprep.serving import expressions as ex
from cuprep.serving.export import numbers_of
from cuprep.serving.graph import ML_OPSET, Input, OnnxGraph
from cuprep.serving.methods import Converts
from cuprep.serving.records import Fitted, Heading
from cuprep.serving.steps import lowered, require_same_names


class Run(NamedTuple):
    """cuprep's steps in a row, so far."""

    inputs: dict[int, tuple[Variable, int]]  # a variable and its column, for each fitted column
    results: list[ex.Node]
    last: Fitted


_runs: WeakKeyDictionary[Variable, Run] = WeakKeyDictionary()


def declare_result(scope: Scope, inputs: Sequence[Variable]) -> list[Variable]:
    """The result is float64 if all the inputs are, and otherwise float32."""
    is_double = all(isinstance(variable.type, DoubleTensorType) for variable in inputs)
    kind = DoubleTensorType if is_double else FloatTensorType
    return [scope.declare_local_variable("features", kind())]


def shape_result(operator: Operator) -> None:
    """Lower the step, now that the shapes of its inputs are known."""
    step, given, (result,) = operator.raw_operator, operator.inputs, operator.outputs
    run = (len(given) == 1 and _runs.get(given[0])) or _started(step, given)
    _runs[result] = Run(run.inputs, lowered(step, run.results), step)
    require_same_names(run.last, step, type(step).__name__)
    result.type.shape = [None, len(_runs[result].results)]


def _started(step: Fitted, given: Sequence[Variable]) -> Run:
    """Columns go by name if each has a variable of its own under one, and otherwise in order."""
    if (heading := Heading.of(step)) is None:
        raise ValueError(f"{type(step).__name__} is not fitted yet: call fit first")
    columns = [(variable, k) for variable in given for k in range(variable.type.shape[-1] or 1)]
    named = {variable.raw_name: (variable, k) for variable, k in columns}
    if len(named) == len(columns) and named.keys() & set(heading.names()):
        inputs = {j: named[name] for j, name in enumerate(heading.names()) if name in named}
    elif len(columns) == len(heading.keys):
        inputs = dict(enumerate(columns))
    else:
        me, n_fitted = type(step).__name__, len(heading.keys)
        raise ValueError(f"{me} is fitted to {n_fitted} columns, and is given {len(columns)}")
    singles = {j for j, (variable, _) in inputs.items() if _type_of(variable) == np.float32}
    return Run(inputs, [ex.cell(j, x, j in singles) for j, x in enumerate(heading.keys)], None)


def _type_of(variable: Variable) -> np.dtype:
    return helper.tensor_dtype_to_np_dtype(guess_proto_type(variable.type))


def convert(scope: Scope, operator: Operator, container: ModelComponentContainer) -> None:
    """Add the run that ends here, unless only cuprep's steps read it, and so continue it."""
    (result,) = operator.outputs
    readers = [x for x in scope.operators.values() if any(each is result for each in x.inputs)]
    if readers and all(
        isinstance(x.raw_operator, Converts) and len(x.inputs) == 1 for x in readers
    ):
        return
    run, graph = _runs[result], OnnxGraph(f"{operator.onnx_name}_cuprep", "")
    results, inputs = numbers_of(run.results), {}
    for j, key in (x.args for x in ex.in_order(results) if x.op == "cell"):
        if j not in run.inputs:
            raise ValueError(f"the initial types lack column {key!r}, which fit saw")
        (variable, k), name = run.inputs[j], run.inputs[j][0].onnx_name
        if variable.type.shape[-1] != 1:
            name = graph.add("Gather", name, np.array([k], np.int64), axis=1)
        inputs[j] = Input(name, _type_of(variable))
    graph.write(results, inputs, result.onnx_name, _type_of(result))
    for constant in graph.constants.values():
        container.add_initializer(constant.name, constant.data_type, constant.dims, constant)
    for node in graph.nodes:
        attributes = {x.name: helper.get_attribute_value(x) for x in node.attribute}
        ends, version = (list(node.input), list(node.output)), ML_OPSET if node.domain else None
        container.add_node(node.op_type, *ends, node.domain, version, node.name, **attributes)
