"""Models that other tools quantized, after training or during it."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnxruntime import quantization as peer
from PIL import Image

from surgery import SIDE, Surgery

KNOWN = "--std", 255


def quantize_by_peer(source, images, path, **settings):
    class Reader(peer.CalibrationDataReader):
        paths = iter(images)

        def get_next(self):
            if path := next(self.paths, None):
                return {"images": np.float32([Image.open(path).resize((SIDE, SIDE))]).transpose(0, 3, 1, 2) / 255}
            return None

    peer.quantize_static(source, path, Reader(), **settings)
    return path


@pytest.fixture(scope="module")
def converted(result_of, demo_model, few_scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("peer")
    careful = {"nodes_to_exclude": result_of("inspect", demo_model)["tail_nodes"], "per_channel": True}
    careful |= {"activation_type": peer.QuantType.QUInt8, "reduce_range": True}
    operators = {"quant_format": peer.QuantFormat.QOperator}
    peer.quantize_dynamic(demo_model, folder / "dynamic.onnx", weight_type=peer.QuantType.QUInt8)
    return {
        "default": quantize_by_peer(demo_model, few_scenes, folder / "default.onnx"),
        "qdq": quantize_by_peer(demo_model, few_scenes, folder / "qdq.onnx", **careful),
        "qoperator": quantize_by_peer(demo_model, few_scenes, folder / "qoperator.onnx", **careful, **operators),
        "dynamic": folder / "dynamic.onnx",
    }


@pytest.fixture
def agreement(result_of, demo_model, scenes):
    def of(model, reference=demo_model):
        return result_of("eval", reference, model, "--images", scenes.images, "--limit", 8, *KNOWN)["models"][1][
            "agreement"
        ]

    return of


@pytest.mark.parametrize("form", ["qdq", "qoperator", "dynamic"])
def test_every_verb_takes_it(result_of, converted, agreement, scenes, tmp_path, form):
    seen = result_of("inspect", converted[form])
    assert (seen["head"]["family"], seen["warnings"]) == ("yolov8", [])
    assert seen["integer_layers"] == seen["layers"] == 31
    assert result_of("bench", converted[form], "--rounds", 1)["models"][0]["ms"] > 0
    result_of("export", converted[form], "-o", tmp_path / "exported.onnx", "--conf", 0.001)
    assert agreement(tmp_path / "exported.onnx") == pytest.approx(agreement(converted[form]), abs=1)
    flags = "--limit", 8, "--effort", "quick", "-o", tmp_path / "again.onnx"
    assert result_of("quantize", converted[form], scenes.images, *KNOWN, *flags)["kept_scales"] == (form != "dynamic")
    assert agreement(tmp_path / "again.onnx") > 75


def test_a_shared_scale_is_flagged_without_images_and_repaired(result_of, converted, agreement, scenes, tmp_path):
    (warning,) = result_of("inspect", converted["default"])["warnings"]
    assert "'output0' holds boxes and scores under one shared 8-bit scale" in warning
    assert agreement(converted["default"]) < 10
    result_of("quantize", converted["default"], scenes.images, *KNOWN, "--limit", 8, "-o", tmp_path / "repaired.onnx")
    assert result_of("inspect", tmp_path / "repaired.onnx")["warnings"] == []
    assert agreement(tmp_path / "repaired.onnx") > 60


def test_images_show_the_shared_range_in_a_float_model_but_not_in_ours(result_of, demo_model, scenes, tmp_path):
    (warning,) = result_of("inspect", demo_model, scenes.images, *KNOWN)["warnings"]
    assert "'output0' joins scores with numbers" in warning
    result_of(
        "quantize", demo_model, scenes.images, *KNOWN, "--limit", 8, "--effort", "quick", "-o", tmp_path / "ours.onnx"
    )
    ours = result_of("inspect", tmp_path / "ours.onnx", scenes.images)
    assert (ours["warnings"], ours["layers"] - ours["integer_layers"]) == ([], 1)


def test_images_show_a_channel_that_takes_a_tensors_range(result_of, demo_model, few_scenes, tmp_path):
    net = Surgery(demo_model)
    bias = next(
        t for t in net.graph.initializer if t.name == next(n for n in net.graph.node if n.op_type == "Conv").input[2]
    )
    bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) + np.float32([9000] + [0] * 15), bias.name))
    warnings = result_of("inspect", net.save(tmp_path / "uneven.onnx"), *few_scenes, *KNOWN)["warnings"]
    assert any("half of its channels would get at most" in warning for warning in warnings)


def test_codes_at_both_edges_are_fed_and_read(result_of, detections, demo_model, few_scenes, tmp_path):
    net = Surgery(demo_model)
    boxes, scores = net.boxes_and_scores()
    outputs = [
        net.add("QuantizeLinear", boxes, 2.5, np.uint8(10)),
        net.add("QuantizeLinear", scores, 1 / 255, np.int8(-128)),
    ]
    pixels = net.add("DequantizeLinear", "codes", 1 / 255, np.int8(-128))
    net.add("Transpose", pixels, perm=[0, 3, 1, 2])
    net.graph.node[-1].output[0] = "images"
    nodes = [*net.graph.node[-2:], *net.graph.node[:-2]]
    del net.graph.input[:], net.graph.node[:]
    net.graph.node.extend(nodes)
    net.input("codes", TensorProto.INT8, [1, SIDE, SIDE, 3])
    model = net.save(tmp_path / "codes.onnx", outputs)
    seen = result_of("inspect", model)
    assert [(p["dtype"], p["zero_point"], p["layout"]) for p in seen["inputs"] + seen["outputs"]] == [
        ("int8", -128, "NHWC"),
        ("uint8", 10, None),
        ("int8", -128, None),
    ]
    found, expected = (np.concatenate(detections(m, few_scenes, *KNOWN)) for m in (model, demo_model))
    assert len(found) == len(expected)
    assert np.abs(found[:, None] - expected).max(axis=2).min(axis=1).max() < 6


def constants_of(model):
    """By name, with those that Constant and Identity nodes give."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Constant":
            values[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
    return values


def learned_by_layer(path):
    """For each convolution with quantized weights: its input's scale, and its weights' codes less their zero point."""
    model = onnx.load(path)
    values, makers = constants_of(model), {node.output[0]: node for node in model.graph.node}
    layers = {}
    for conv in (node for node in model.graph.node if node.op_type == "Conv" and node.input[1] in makers):
        stored, scale, zero = makers[conv.input[1]].input
        if stored in makers:
            codes = np.round(values[makers[stored].input[0]].T / values[scale]).clip(-128, 127)
        else:
            codes = values[stored].T.astype(int) - values[zero]
        layers[conv.name] = float(values[makers[conv.input[0]].input[1]]), codes
    return layers


def test_a_qat_model_keeps_what_it_learned_and_comes_to_fuse(result_of, qat_model, agreement, scenes, tmp_path):
    assert result_of("inspect", qat_model)["integer_layers"] == 0
    result = result_of("quantize", qat_model, scenes.images, *KNOWN, "--limit", 16, "-o", tmp_path / "fused.onnx")
    assert result["kept_scales"]
    assert result["integer_share"] > 0.95
    assert agreement(tmp_path / "fused.onnx", qat_model) > 90
    before, after = learned_by_layer(qat_model), learned_by_layer(tmp_path / "fused.onnx")
    assert len(after) == result["integer_convolutions"]
    for name, (scale, codes) in after.items():
        assert scale == before[name][0]
        np.testing.assert_array_equal(codes, before[name][1])
