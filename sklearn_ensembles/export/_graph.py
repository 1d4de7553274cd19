"""Builds an ONNX graph from NumPy arrays. This is the only module that touches onnx."""

from typing import Any

import numpy as np

from .._core.types import Array
from .._runtime.environment import import_extra

# The first versions that go with the TreeEnsemble operator, so that older runtimes load the file.
OPSETS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10
# Protocol buffers cannot be larger.
MOST_BYTES = 2**31 - 1

# The name of a tensor in the graph.
Tensor = str


class Graph:
    def __init__(self, name: str) -> None:
        self._onnx = import_extra("onnx", "onnx", "to_onnx")
        # Filled in place, since every copy of a large forest would take its size again.
        self._model = self._onnx.ModelProto(
            ir_version=IR_VERSION, producer_name="sklearn_ensembles"
        )
        self._graph = self._model.graph
        self._graph.name = name
        self._taken: set[str] = set()
        self._n_bytes = 0

    def claim(self, name: str) -> Tensor:
        """This name, with underscores added while it is empty or taken."""
        while not name or name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"to_onnx cannot take this {self._graph.name}. {reason}")

    def check_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > MOST_BYTES:
            raise self.refusal(
                "Its file would be larger than the 2 GB that ONNX allows. Fit fewer or smaller "
                "trees, for example with max_leaf_nodes."
            )

    def reserve(self, n_bytes: int) -> None:
        """Count towards the file's size. Tensors count themselves; lists of integers do not."""
        self.check_room(n_bytes)
        self._n_bytes += n_bytes

    def input(self, name: Tensor, dtype: type, width: int) -> None:
        self._graph.input.append(self._describe(name, dtype, [width]))

    def output(self, name: Tensor, tensor: Tensor, dtype: Any, row_shape: list[int]) -> None:
        self._graph.node.append(self._onnx.helper.make_node("Identity", [tensor], [name]))
        self._graph.output.append(self._describe(name, dtype, row_shape))

    def op(self, operator: str, *inputs: Tensor | Array | float, **attributes: Any) -> Tensor:
        """A standard operator's result. Inputs that are not tensors become constants."""
        return self._node("", operator, inputs, attributes)

    def ml_op(self, operator: str, tensor: Tensor, **attributes: Any) -> Tensor:
        """The same, from the ai.onnx.ml domain."""
        return self._node("ai.onnx.ml", operator, (tensor,), attributes)

    def columns(self, matrix: Tensor, positions: Any) -> Tensor:
        return self.op("Gather", matrix, np.asarray(positions, np.int64), axis=1)

    def sorted(self, tensor: Tensor, width: int) -> Tensor:
        """Along its last axis, which has this length."""
        values = self.op("TopK", tensor, np.array([width]), largest=0)
        self._graph.node[-1].output.append(self.claim(f"{values}_order"))
        return values

    def as_integers(self, tensor: Tensor) -> Tensor:
        return self.op("Cast", tensor, to=self._onnx.TensorProto.INT64)

    def finish(self, metadata: dict[str, str]) -> Any:
        self.reserve(sum(len(text.encode()) for text in metadata.values()))
        helper = self._onnx.helper
        self._model.opset_import.extend(helper.make_opsetid(*opset) for opset in OPSETS.items())
        helper.set_model_props(self._model, metadata)
        return self._model

    def _node(
        self, domain: str, operator: str, inputs: tuple[Any, ...], attributes: dict[str, Any]
    ) -> Tensor:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = self.claim(f"{operator}_{len(self._taken)}")
        node = self._graph.node.add(op_type=operator, domain=domain, input=names, output=[result])
        for name, value in attributes.items():
            if isinstance(value, list):  # make_attribute would look at each integer in Python
                node.attribute.add(name=name, type=self._onnx.AttributeProto.INTS, ints=value)
            else:
                value = self._tensor(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(self._onnx.helper.make_attribute(name, value))
        self.reserve(100 + sum(map(len, names)))
        return result

    def _constant(self, value: Array | float) -> Tensor:
        name = self.claim(f"constant_{len(self._taken)}")
        self._graph.initializer.append(self._tensor(np.asarray(value), name))
        return name

    def _tensor(self, array: Array, name: str | None = None) -> Any:
        is_text = array.dtype == object
        self.reserve(sum(len(text.encode()) + 4 for text in array) if is_text else array.nbytes)
        return self._onnx.numpy_helper.from_array(array, name)

    def _describe(self, name: Tensor, dtype: Any, row_shape: list[int]) -> Any:
        helper = self._onnx.helper
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element_type, ["rows", *row_shape])
