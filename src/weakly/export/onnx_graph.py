"""Building an ONNX graph, a node at a time."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from weakly.base.version import __version__

OUTPUTS = "probabilities", "predicted"
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 3}  # old enough for most runtimes
_ML_OPERATORS = "LabelEncoder", "TreeEnsembleRegressor"


def input_name(column: str, columns: Collection[str]) -> str:
    """The column's own name, unless that is empty or an output's."""
    name = column
    while name in ("", *OUTPUTS) or (name != column and name in columns):
        name += "_"
    return name


class Graph:
    """`graph("Add", x, 1.0)` adds a node, and gives the name of its result.

    An argument is a tensor's name, or else a constant: a double or an int64, unless it is an array.
    """

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.columns = columns  # with how each is used
        self.beside: dict[str, bytes] = {}  # files that the model needs next to it, by name
        self._inputs: dict[str, Any] = {}
        self._constants: list[Any] = []
        self._nodes: list[Any] = []
        self._prefix = "t"  # of our own names, which no column's may start with
        while any(name.startswith(self._prefix) for name in columns):
            self._prefix += "_"

    def input(self, column: str, dtype: Any, *shape: int | str) -> str:
        """An input of rows × `shape`."""
        name = input_name(column, self.columns)
        self._inputs[name] = _declared(name, dtype, *shape)
        return name

    def __call__(self, operator: str, *arguments: Any, **attributes: Any) -> str:
        return self.several(1, operator, *arguments, **attributes)[0]

    def several(self, n: int, operator: str, *arguments: Any, **attributes: Any) -> list[str]:
        """The names of the `n` results of a node."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in arguments]
        name, domain = self._new_name(), "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        names = [f"{name}.{at}" for at in range(n)]
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names

    def cast(self, tensor: str, dtype: Any) -> str:
        return self("Cast", tensor, to=_element_type(dtype))

    def output(self, name: str, tensor: str, dtype: Any, *shape: int) -> Any:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        return _declared(name, dtype, *shape)

    def serialised(self, outputs: list[Any], metadata: dict[str, str]) -> bytes:
        """With all inputs, but only the nodes that the outputs need."""
        needed = {each.name for each in outputs}
        for node in reversed(self._nodes):
            needed.update(() if needed.isdisjoint(node.output) else node.input)
        graph = helper.make_graph(
            [node for node in self._nodes if not needed.isdisjoint(node.output)],
            "weakly",
            list(self._inputs.values()),
            outputs,
            [each for each in self._constants if each.name in needed],
        )
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            producer_name="weakly",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        onnx.checker.check_model(model)
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self._new_name()))
        return self._constants[-1].name

    def _new_name(self) -> str:
        return f"{self._prefix}{len(self._nodes) + len(self._constants)}"


def _declared(name: str, dtype: Any, *shape: int | str) -> Any:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *shape])


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
