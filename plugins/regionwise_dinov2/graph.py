"""The transformer as an ONNX graph, built straight from its weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS = 384, 6
_FUSED = "com.microsoft"
_INT8_RANGE = 63  # 7 bits: processors without VNNI saturate on 8


class _Graph:
    def __init__(self, weights: Mapping[str, np.ndarray], int8: bool) -> None:
        self.weights, self.int8 = weights, int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def standardise(self, x: str) -> str:
        return self.op("LayerNormalization", x, np.ones(WIDTH, np.float32), epsilon=1e-6)

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if not self.int8:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        steps = np.abs(weight).max(axis=1) / _INT8_RANGE + 1e-12
        integers = np.rint(weight.T / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, integers, steps, "", bias, domain=_FUSED)

    def read(self, x: str, norm: str, layer: str) -> str:
        """A linear layer with its norm's scale and shift folded in, which quantises better."""
        (scale, shift), (weight, bias) = self.pair(norm), self.pair(layer)
        return self.linear(x, weight * scale, bias + weight @ shift)

    def add(self, residual: str, x: str, layer: str, scaling: str) -> str:
        (weight, bias), scale = self.pair(layer), self.weights[f"{scaling}.lambda1"]
        return self.op("Add", residual, self.linear(x, weight * scale[:, None], bias * scale))

    def block(self, x: str, name: str) -> str:
        normed, roles = self.standardise(x), ("query", "key", "value")
        heads = [
            self.read(normed, f"{name}.norm1", f"{name}.attention.attention.{role}")
            for role in roles
        ]
        attended = self.op("MultiHeadAttention", *heads, num_heads=HEADS, domain=_FUSED)
        x = self.add(x, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        hidden = self.read(self.standardise(x), f"{name}.norm2", f"{name}.mlp.fc1")
        return self.add(
            x, self.op("Gelu", hidden, domain=_FUSED), f"{name}.mlp.fc2", f"{name}.layer_scale2"
        )


def build(weights: Mapping[str, np.ndarray], layers: Sequence[int], int8: bool) -> bytes:
    """From `patches` (1, T, 588) and `positions` (1, T, 384) to (1, 1 + T, 384 x layers)."""
    graph = _Graph(weights, int8)
    projection, bias = graph.pair("embeddings.patch_embeddings.projection")
    x = graph.op("Add", graph.op("MatMul", "patches", projection.reshape(WIDTH, -1).T), bias)
    first = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    states = [graph.op("Concat", first, graph.op("Add", x, "positions"), axis=1)]
    for layer in range(max(layers)):
        states.append(graph.block(states[-1], f"encoder.layer.{layer}"))
    normed = [
        graph.op("LayerNormalization", states[layer], *graph.pair("layernorm"), epsilon=1e-6)
        for layer in layers
    ]

    def tensor(name: str, width: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, width])

    inputs = [tensor("patches", projection[0].size), tensor("positions", WIDTH)]
    output = tensor(graph.op("Concat", *normed, axis=2), WIDTH * len(layers))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
    return model.SerializeToString()
