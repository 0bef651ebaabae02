"""The transformer as an ONNX graph, built straight from its weights."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEAD = 384, 64
INPUTS = ("first", "second")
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

    def folded(self, norm: str, *layers: str) -> tuple[np.ndarray, np.ndarray]:
        """Linear layers side by side, with their norm's scale and shift. That quantises better."""
        (scale, shift), pairs = self.pair(norm), list(map(self.pair, layers))
        biases = [bias + weight @ shift for weight, bias in pairs]
        return np.vstack([weight * scale for weight, _ in pairs]), np.concatenate(biases)

    def add(self, residual: str, x: str, layer: str, scaling: str) -> str:
        (weight, bias), scale = self.pair(layer), self.weights[f"{scaling}.lambda1"]
        return self.op("Add", residual, self.linear(x, weight * scale[:, None], bias * scale))

    def embedded(self, patches: str, positions: str) -> str:
        projection, bias = self.pair("embeddings.patch_embeddings.projection")
        x = self.op("Add", self.op("MatMul", patches, projection.reshape(len(bias), -1).T), bias)
        places = self.weights["embeddings.position_embeddings"]
        first = self.weights["embeddings.cls_token"] + places[:, :1]
        return self.op("Concat", first, self.op("Add", x, positions), axis=1)

    def before_attention(self, x: str, name: str) -> str:
        roles = (f"{name}.attention.attention.{role}" for role in ("query", "key", "value"))
        return self.linear(self.standardise(x), *self.folded(f"{name}.norm1", *roles))

    def attention(self, signals: str) -> str:
        roles = [f"{signals} {role}" for role in "qkv"]
        self.nodes.append(helper.make_node("Split", [signals], roles, axis=2))
        return self.op("MultiHeadAttention", *roles, num_heads=WIDTH // HEAD, domain=_FUSED)

    def after_attention(self, x: str, attended: str, name: str) -> str:
        x = self.add(x, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        hidden = self.linear(self.standardise(x), *self.folded(f"{name}.norm2", f"{name}.mlp.fc1"))
        hidden = self.op("Gelu", hidden, domain=_FUSED)
        return self.add(x, hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2")

    def cut(self, outputs: Sequence[str]) -> bytes:
        """The nodes so far as a model. The graph then starts afresh."""
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (INPUTS, outputs)
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "dinov2", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=9,
        )
        self.nodes, self.constants = [], []
        return model.SerializeToString()


def build(
    weights: Mapping[str, np.ndarray], layers: Sequence[int], int8: bool, attends: bool
) -> Iterator[bytes]:
    """Models to run in turn, which give the (1, 1 + T, width) tokens of each layer, in order.

    The first takes (1, T, 588) patches and (1, T, width) positions. Unless the graph `attends`, it
    is cut at each attention: a part's last two outputs are then the tokens and their queries, keys
    and values, and the next part takes the tokens and the attention's result.
    """
    graph, found = _Graph(weights, int8), list[str]()
    x = graph.embedded(*INPUTS)
    for layer in range(max(layers)):
        name = f"encoder.layer.{layer}"
        signals = graph.before_attention(x, name)
        if attends:
            attended = graph.attention(signals)
        else:
            yield graph.cut([*found, x, signals])
            found, (x, attended) = [], INPUTS
        x = graph.after_attention(x, attended, name)
        if layer + 1 in layers:
            found.append(graph.op("LayerNormalization", x, *graph.pair("layernorm"), epsilon=1e-6))
    yield graph.cut(found)
