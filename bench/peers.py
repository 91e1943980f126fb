"""Quantizes a model with another tool, as a user who knows that tool well would."""

from __future__ import annotations

import argparse
import importlib
import json
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx

from programs import Tensors, inputs_for, load_script

LAYERS = ["Conv", "Gemm", "MatMul"]


def weighted_layers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Without the convolution of one filter that YOLOv8 averages its bins with, which is part of its decode."""
    filters = {tensor.name: tensor.dims[0] for tensor in model.graph.initializer if len(tensor.dims) > 1}
    for node in model.graph.node:
        if node.op_type == "Constant" and len(node.attribute[0].t.dims) > 1:
            filters[node.output[0]] = node.attribute[0].t.dims[0]
    least = {"Conv": 2, "Gemm": 33, "MatMul": 33}  # A product with fewer rows also averages bins.
    return [n for n in model.graph.node if n.op_type in least and filters.get(n.input[1], 0) >= least[n.op_type]]


def decode_nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """All that comes after the last layers."""
    makers = {output: node for node in model.graph.node for output in node.output}
    waiting, body = weighted_layers(model), set()
    while waiting:
        if (node := waiting.pop()).name not in body:
            body.add(node.name)
            waiting += [makers[name] for name in node.input if name in makers]
    return [node for node in model.graph.node if node.name not in body and node.op_type != "Constant"]


def is_transformer(model: onnx.ModelProto) -> bool:
    return any(node.op_type != "Conv" for node in weighted_layers(model))


def by_onnxruntime(model: onnx.ModelProto, samples: Iterable[Tensors], output: Path, **settings: object) -> None:
    reader = SimpleNamespace(get_next=partial(next, iter(samples), None))
    onnx.save(model, output)
    importlib.import_module("onnxruntime.quantization").quantize_static(output, output, reader, **settings)


def expert_settings(model: onnx.ModelProto, also_float: list[str]) -> dict[str, object]:
    return {
        "per_channel": True,
        "reduce_range": True,
        "activation_type": importlib.import_module("onnxruntime.quantization").QuantType.QUInt8,
        "nodes_to_exclude": [node.name for node in decode_nodes(model)] + also_float,
        "op_types_to_quantize": [*LAYERS, "Relu", "Add", "MaxPool", "Concat"] if is_transformer(model) else None,
    }


def by_nncf(model: onnx.ModelProto, photos: list[Path], prepare: object, output: Path) -> None:
    nncf, openvino = importlib.import_module("nncf"), importlib.import_module("openvino")
    converted = openvino.Core().read_model(model.SerializeToString())
    decoded = {name for node in decode_nodes(model) for name in node.output}
    ignored = {
        port.get_node().friendly_name for op in converted.get_ops() for port in op.outputs() if port.names & decoded
    }
    quantized = nncf.quantize(
        converted,
        nncf.Dataset(photos, prepare),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(photos),
        model_type=nncf.ModelType.TRANSFORMER if is_transformer(model) else None,
        ignored_scope=nncf.IgnoredScope(names=sorted(ignored), validate=False),
    )
    openvino.save_model(quantized, output, compress_to_fp16=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["expert", "layers-only", "nncf"])
    for name in ("model", "script", "photos", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--also-float", nargs="*", default=[], help="more nodes for the expert to leave out")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    model = onnx.load(args.model)
    # A scale for each channel needs opset 13, and a node needs a name to be left out.
    if next(entry.version for entry in model.opset_import if not entry.domain) < 13:
        model = importlib.import_module("onnx.version_converter").convert_version(model, 13)
        model.ir_version = max(7, model.ir_version)
    for index, node in enumerate(model.graph.node):
        node.name = node.name or f"unnamed_{index}"
    script = load_script(args.script)
    photos, prepare = sorted(args.photos.iterdir()), partial(inputs_for, script)
    peer = args.peer
    if peer == "nncf":
        by_nncf(model, photos, prepare, args.output)
    if peer == "expert":
        by_onnxruntime(model, map(prepare, photos), args.output, **expert_settings(model, args.also_float))
        try:
            script["onnxruntime"].InferenceSession(args.output).run(None, prepare(photos[0]))
        except Exception:  # The runtime has a class for each kind of failure, and no common one.
            peer = "layers-only"
    if peer == "layers-only":
        by_onnxruntime(model, map(prepare, photos), args.output, op_types_to_quantize=LAYERS)
    print(json.dumps({"peer": peer}))


if __name__ == "__main__":
    main()
