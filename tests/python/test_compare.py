"""compare on two models."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from PIL import Image

import detquant as package
from planted import Planted
from surgery import SIDE, Surgery, run

FAULTS = [
    "clipped_range",
    "coarse_weights",
    "double_sigmoid",
    "missing_activation",
    "missing_division",
    "padding_side",
    "resize_coordinates",
    "resize_mode",
    "shared_scale",
    "softmax_classes",
    "swapped_channels",
    "unknown",
    "wrong_stride",
]


@pytest.fixture
def compared(result_of, demo_model, few_scenes, tmp_path):
    def compare(converted, *flags, status=1, source=demo_model):
        path = converted.save(tmp_path / "converted.onnx") if isinstance(converted, Planted) else converted
        return result_of("compare", source, path, *few_scenes[:2], "--std", 255, *flags, status=status)

    return compare


@pytest.mark.parametrize("cause", FAULTS)
def test_the_one_finding_names_the_tensor_and_the_cause_whatever_the_names(compared, demo_model, cause):
    converted = Planted(demo_model)
    tensor = getattr(converted, cause)()
    rename = converted.scrambled()
    (finding,) = compared(converted)["findings"]
    assert (finding["cause"], finding["source_tensor"], finding["converted_tensor"]) == (cause, tensor, rename(tensor))
    assert finding["recovered"] > 0.7


def test_two_faults_are_both_found_and_own_errors_are_told_from_inherited_ones(compared, demo_model):
    converted = Planted(demo_model)
    planted = {converted.padding_side(): "padding_side", converted.wrong_stride(): "wrong_stride"}
    result = compared(converted)
    assert {finding["source_tensor"]: finding["cause"] for finding in result["findings"]} == planted
    assert result["recovered"] > 0.99
    assert {layer["source_tensor"] for layer in result["layers"] if layer["own"] > 0} == set(planted)
    assert sum(layer["total"] > 0.01 for layer in result["layers"]) > len(result["layers"]) / 2


def test_scores_that_keep_their_order_are_still_a_fault(compared, demo_model, scenes):
    converted = Planted(demo_model)
    converted.double_sigmoid()
    result = compared(converted, "--labels", scenes.labels)
    assert abs(result["labelled"]["difference"]["value"]) < 1
    assert "scores have changed" in result["verdict"]
    assert result["changes"]["extra"] > 100


def test_another_slope_is_given_with_the_sources(compared, demo_model, tmp_path):
    sides = Planted(demo_model), Planted(demo_model)
    for side, alpha in zip(sides, (0.5, 0.1), strict=True):
        tensor = side.after(side.activation(3), ("LeakyRelu", [], {"alpha": alpha}))
    (finding,) = compared(sides[1], source=sides[0].save(tmp_path / "source.onnx"))["findings"]
    assert (finding["cause"], finding["source_tensor"]) == ("wrong_alpha", tensor)
    assert "0.1 where the source has 0.5" in finding["message"]


def test_a_layout_and_rescaled_channels_hide_no_fault_and_are_none(compared, demo_model):
    converted = Planted(demo_model)
    gains = np.linspace(0.2, 5, 16, dtype=np.float32).reshape(1, -1, 1, 1)
    there, back = (("Transpose", [], {"perm": order}) for order in ([0, 2, 3, 1], [0, 3, 1, 2]))
    first, second = converted.activation(0), converted.activation(1)
    converted.after(first, ("Mul", [gains], {}))
    converted.change_weights(1, lambda weights: weights / gains)
    converted.after(second, there, back)
    tensor = converted.resize_mode()
    assert [(one["cause"], one["source_tensor"]) for one in compared(converted)["findings"]] == [
        ("resize_mode", tensor)
    ]


@pytest.mark.parametrize("ops", [["HardSigmoid"], ["Add", "Max", "Min", "Div"]])
def test_a_rewritten_hard_swish_is_named_by_the_nodes_of_the_file(compared, demo_model, tmp_path, ops):
    def with_gate(first, *rest):
        numbers = {"Clip": [0.0, 6.0], "Max": [0.0], "Min": [6.0], "Div": [6.0]}
        model = Planted(demo_model)
        gate = model.nodes("Sigmoid")[2]
        gate.op_type = first
        if rest:
            gate.input.append(model.constant(3.0))
            model.after(gate.output[0], *((op, numbers[op], {}) for op in rest))
        else:
            gate.attribute.append(onnx.helper.make_attribute("alpha", 1 / 6))
        return model

    source, converted = with_gate("Add", "Clip", "Div"), with_gate(*ops)
    for index, node in enumerate(source.graph.node):
        node.name = f"{node.op_type} {index}"
    converted.rounded(converted.nodes("Conv")[2].output[0], -1000, 1000)
    finding = compared(converted, source=source.save(tmp_path / "source.onnx"))["findings"][0]
    named = set(finding["float_nodes"])
    assert named <= {node.name for node in source.graph.node}
    assert {name.split()[0] for name in named} >= {"Conv", "Add", "Clip", "Div", "Mul"}


def test_fp16_is_cleared_unless_it_overflows(result_of, demo_model, few_scenes, tmp_path):
    flags = ["--as", "fp16", *few_scenes[:2], "--std", 255]
    result = result_of("compare", demo_model, *flags)
    assert "rounding noise" in result["verdict"]
    assert 0 < max(layer["own"] for layer in result["layers"]) < 0.01

    large = Planted(demo_model)
    large.after(large.activation(4), ("Mul", [32768.0], {}), ("Div", [32768.0], {}))
    tensor = large.nodes("Div")[0].input[0]
    first = result_of("compare", large.save(tmp_path / "large.onnx"), *flags, status=1)["findings"][0]
    assert (first["cause"], first["source_tensor"], first["converted_tensor"]) == ("fp16_overflow", tensor, tensor)


def test_large_weights_are_blamed_only_on_a_cpu_where_they_saturate(detquant, demo_model, few_scenes, tmp_path):
    source = Planted(demo_model)
    # Weights that are all near the largest, on inputs that are all near the top of their range.
    source.after(
        source.activation(1), ("Add", [200.0], {}), ("Conv", [np.full((32, 32, 1, 1), 1 / 32, np.float32)], {})
    )
    conv = source.nodes("Conv")[2]
    pixels = np.float32(Image.open(few_scenes[0]).resize((SIDE, SIDE))).transpose(2, 0, 1)[None] / 255
    conv.name = "large"
    source.save(tmp_path / "source.onnx", [conv.output[0]])

    class Reader(quantization.CalibrationDataReader):
        rest = iter([{source.graph.input[0].name: pixels}])

        def get_next(self):
            return next(self.rest, None)

    options = {"activation_type": quantization.QuantType.QUInt8, "nodes_to_quantize": ["large"]}
    quantization.quantize_static(tmp_path / "source.onnx", tmp_path / "int8.onnx", Reader(), **options)
    done = detquant("compare", tmp_path / "source.onnx", tmp_path / "int8.onnx", few_scenes[0], "--std", 255, "--json")
    result = json.loads(done.stdout)
    exact, made = (run(tmp_path / name, few_scenes[:1])[0] for name in ("source.onnx", "int8.onnx"))
    if made.mean() < 0.9 * exact.mean():
        assert result["findings"][0]["cause"] == "int16_saturation"
    else:
        assert any("without VNNI" in warning for warning in result["warnings"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_page_on_which_names_stay_text(compared, demo_model, tmp_path):
    name = "<script>alert('&')</script>"
    converted = Planted(demo_model)
    tensor = converted.clipped_range()
    for node in converted.graph.node:
        node.input[:], node.output[:] = (
            [name if n == tensor else n for n in names] for names in (node.input, node.output)
        )
    del converted.graph.value_info[:]
    compared(converted, "--report", tmp_path / "report.html", "--names", '"><i>,<i>b,<i>c,<i>d,<i>e')
    page = Page(tmp_path / "report.html")
    assert not {"script", "i", "link"} & set(page.tags)
    assert name in page.text
    assert re.search(r"<i>\w 0\.\d\d", page.text)
    assert [link[:5] for link in page.links] == ["data:", "#pict"] * 2
    assert page.tags.count("svg") == 2 + 2 * 2


def test_our_own_int8_model_is_cleared_in_quantizes_report(result_of, demo_model, scenes, tmp_path):
    flags = ["--limit", 8, "--std", 255, "--report", tmp_path / "report.html"]
    result_of("quantize", demo_model, scenes.images, "-o", tmp_path / "int8.onnx", *flags)
    text = Page(tmp_path / "report.html").text
    assert "rounding noise" in text
    assert "layers run as integers" in text
    assert re.search(r"(\d+) of \1 layers", text)


def test_python_takes_bytes(demo_model, few_scenes):
    converted = Planted(demo_model)
    converted.resize_mode()
    result = package.compare(demo_model.read_bytes(), converted.model.SerializeToString(), few_scenes[0], std=255)
    assert (result.passed, result.findings[0].cause) == (False, "resize_mode")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["IMAGE"], "needs a converted model"),
        (["MODEL", "IMAGE", "--as", "fp16"], "give only one"),
        (["IMAGE", "--as", "int8"], "not in {fp16}"),
        (["MODEL", "IMAGE", "--report", "MODEL"], "an input of this run"),
        (["missing.onnx", "IMAGE"], "missing.onnx"),
    ],
)
def test_bad_usage_is_refused(detquant, demo_model, few_scenes, arguments, message):
    words = {"MODEL": demo_model, "IMAGE": few_scenes[0]}
    done = detquant("compare", demo_model, *(words.get(word, word) for word in arguments))
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_threshold_inside_an_export_is_no_fault(result_of, demo_model, scenes, tmp_path):
    result_of("export", demo_model, "--std", 255, "--conf", 0.45, "--iou", 0.4, "-o", tmp_path / "nms.onnx")
    for pair in ((demo_model, tmp_path / "nms.onnx"), (tmp_path / "nms.onnx", demo_model)):
        result = result_of("compare", *pair, scenes.images, "--labels", scenes.labels, "--limit", 8, "--std", 255)
        assert result["labelled"]["difference"]["value"] == pytest.approx(0, abs=0.5)


def test_class_offsets_that_fp16_cannot_hold_are_named(result_of, demo_model, few_scenes, tmp_path):
    surgery = Surgery(demo_model)
    boxes, scores = surgery.boxes_and_scores()
    best, labels = surgery.add("ReduceMax", scores, axes=[2]), surgery.floats(surgery.add("ArgMax", scores, axis=2))
    apart = surgery.add("Add", boxes, surgery.add("Mul", labels, 7680.0))
    kept = surgery.add("NonMaxSuppression", apart, surgery.add("Transpose", best, perm=[0, 2, 1]), [50], [0.65], [0.01])
    rows = surgery.add("Concat", boxes, best, labels, axis=2)
    surgery.graph.output[0].name = surgery.add("Gather", rows, surgery.add("Gather", kept, 2, axis=1), axis=1)
    surgery.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(surgery.model, tmp_path / "offsets.onnx")
    result = result_of("compare", tmp_path / "offsets.onnx", "--as", "fp16", *few_scenes, "--std", 255, status=1)
    assert result["findings"][0]["cause"] == "fp16_rounding"


def test_ranges_from_dark_photos_clip_and_make_few_findings(result_of, shared):
    pair = shared / "models" / "float" / "fastestdet.onnx", shared / "models" / "quantized" / "fastestdet_dark.onnx"
    result = result_of("compare", *pair, shared / "coco" / "calibration" / "images", "--limit", 8, status=1)
    assert result["findings"][0]["cause"] == "clipped_range"
    assert len(result["findings"]) <= 8


def test_layers_are_matched_past_a_hard_swish_whose_channels_were_reordered(result_of, shared, tmp_path):
    source, images = shared / "models" / "float" / "picodet_s_320.onnx", shared / "coco" / "calibration" / "images"
    result_of("quantize", source, images, "--target", "litert", "--full-integer", "-o", tmp_path / "int8.tflite")
    result = result_of("compare", source, tmp_path / "int8.tflite", images, "--limit", 8)
    matched, layers = map(int, re.findall(r"\d+", result["seen"][-1]))
    assert matched > 0.9 * layers
