"""A fitted transformer as an ONNX model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted

import cuprep
from cuprep.data.filling import is_number
from cuprep.serving import expressions as ex
from cuprep.serving.expressions import Node, NoExpressionError
from cuprep.serving.records import Fitted, Heading
from cuprep.serving.steps import lowered

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8


def to_onnx(
    fitted: Fitted, *, dtype: DTypeLike = np.float64, missing_text: str = ""
) -> "onnx.ModelProto":
    """Return an ONNX model that gives what `transform` does, as one dense tensor, `features`.

    Each column that the result needs is an input of shape (n, 1) under its name, or for an array
    `x0`, `x1` and so on. It takes strings if its labels are text, int64 if a step needs its large
    integers exactly, and otherwise `dtype`. A missing cell is `missing_text`, -2**63 or NaN.

    Parameters
    ----------
    fitted : transformer, Pipeline or ColumnTransformer
        Of cuprep's steps. skl2onnx converts a pipeline that ends in a model.
    dtype : {numpy.float64, numpy.float32}, default=numpy.float64
        That of the numbers in and out. Choose the fitted table's, so that a value on the edge of a
        bin stays there. Sums are float64 either way.
    missing_text : str, default=""
        What stands for missing text. It must not be a fitted label.

    Raises
    ------
    ValueError
        That names a step which parses text, or which ONNX cannot hold.

    Examples
    --------
    >>> from cuprep import StandardScaler, to_onnx
    >>> model = to_onnx(StandardScaler().fit([[0, 2], [4, 6]]))
    >>> [x.name for x in model.graph.input], [x.name for x in model.graph.output]
    (['x0', 'x1'], ['features'])
    """
    try:
        from onnx import helper
    except ModuleNotFoundError as error:
        message = 'to_onnx needs onnx: run `pip install ".[onnx]"` in a clone of cuprep'
        raise ImportError(message) from error
    from cuprep.serving.graph import ML, ML_OPSET, Input, OnnxGraph

    check_is_fitted(fitted)
    if (floats := np.dtype(dtype)) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {floats}")
    if not isinstance(missing_text, str):
        raise TypeError(f"missing_text must be a str, not {missing_text!r}")
    if (heading := Heading.of(fitted)) is None:
        raise ValueError(f"{type(fitted).__name__} does not start with a step that takes a table")
    keys = heading.keys
    results = numbers_of(lowered(fitted, list(map(ex.cell, range(len(keys)), keys))))
    types = _input_types(results, floats)
    if floats == np.float32:
        columns = [ex.cell(j, x, types.get(j, floats) == floats) for j, x in enumerate(keys)]
        results = numbers_of(lowered(fitted, columns))
    names = heading.names()
    inputs = {j: Input(names[j], types[j]) for j in sorted(types)}
    if len({x.name for x in inputs.values()} - {""}) < len(inputs):
        raise ValueError("ONNX needs a distinct name for each column, and none that is empty")
    output = _unused("features", names)
    graph = OnnxGraph(_unused("cuprep", names), missing_text)
    graph.write(results, inputs, output, floats)

    def declared(name: str, dtype: np.dtype, width: int = 1) -> "onnx.ValueInfoProto":
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        return helper.make_tensor_value_info(name, kind, ["n", width])

    ends = [declared(*x) for x in inputs.values()], [declared(output, floats, len(results))]
    model = helper.make_model(
        helper.make_graph(graph.nodes, type(fitted).__name__, *ends, graph.constants.values()),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(ML, ML_OPSET)],
        ir_version=_IR_VERSION,
        producer_name="cuprep",
        producer_version=cuprep.__version__,
    )
    helper.set_model_props(model, {"missing_text": missing_text})
    return model


def numbers_of(results: Sequence[Node]) -> list[Node]:
    """Return a result's columns as the numbers that one tensor holds."""
    if not results:
        raise NoExpressionError("the result has no columns")
    try:
        return list(map(ex.number, results))
    except NoExpressionError as error:
        raise NoExpressionError(f"the result is one tensor of numbers, and {error}") from None


def _input_types(results: list[Node], floats: np.dtype) -> dict[int, np.dtype]:
    """Return the type of each column that is needed, from what is done with its cells."""
    types = {}
    for node in ex.in_order(results):
        match node.op, node.args:
            case "cell", (j, _):
                types[j] = floats
            case "match", (Node(op="cell", args=(j, _)), labels, *_) if len(labels):
                if isinstance(labels[0], str):
                    types[j] = np.dtype(object)
                elif any(is_number(x) and _needs_integers(x, floats) for x in labels.tolist()):
                    types[j] = np.dtype(np.int64)
            case "number", (Node(op="cell", args=(j, _)), origin) if 0 < abs(origin) < 2**63:
                types[j] = np.dtype(np.int64)
    return types


def _needs_integers(label: float, floats: np.dtype) -> bool:
    return isinstance(label, int) and abs(label) >= 2 ** (np.finfo(floats).nmant + 1)


def _unused(name: str, taken: Sequence[str]) -> str:
    """Return a name with which none of these starts."""
    while any(each.startswith(name) for each in taken):
        name += "_"
    return name
