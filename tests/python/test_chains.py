"""Chain files, in every verb that takes one."""

import numpy as np
import onnx
import pytest
import yaml
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from siamese import CHAIN, error_of, run_chain, run_model, write_siamese


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return write_siamese(tmp_path_factory.mktemp("siamese"))


@pytest.fixture(scope="module")
def data(scenes):
    return "--input", f"template={scenes.images}", "--input", f"search={scenes.images}", "--std", 255


@pytest.fixture(scope="module")
def pair(scenes):
    picture = Image.open(min(scenes.images.iterdir()))
    sizes = {"template": (16, 16), "search": (32, 32)}
    return {name: np.float32(picture.resize(size)).transpose(2, 0, 1)[None] / 255 for name, size in sizes.items()}


@pytest.fixture(scope="module")
def expected(chain, pair):
    backbone = onnx.load(chain.with_name("backbone.onnx"))
    for port in (backbone.graph.input[0], backbone.graph.output[0]):
        port.type.tensor_type.ClearField("shape")
    z, x = (run_model(backbone.SerializeToString(), {"image": image})["features"] for image in pair.values())
    return run_model(chain.with_name("head.onnx"), {"z": z, "x": x})


def test_inspect_shows_the_outer_inputs_and_takes_a_tracker_for_no_detector(result_of, chain):
    seen = result_of("inspect", chain)
    inputs = [(port["name"], port["shape"]) for port in seen["inputs"]]
    assert inputs == [("template", [1, 3, 16, 16]), ("search", [1, 3, 32, 32])]
    assert [part["name"] for part in seen["parts"]] == ["template", "search", "head"]
    assert seen["head"] is None


def test_convert_merges_a_chain_exactly(result_of, chain, pair, expected, tmp_path):
    result_of("convert", chain, "-o", tmp_path / "one.onnx")
    np.testing.assert_equal(run_model(tmp_path / "one.onnx", pair), expected)


@pytest.mark.parametrize("flags", ["", "--target openvino", "--target tensorrt", "--precision fp16"])
def test_the_quantized_parts_run_in_turn(result_of, chain, data, pair, expected, flags, tmp_path):
    made = result_of("quantize", chain, *data, *flags.split(), "-o", tmp_path / "out.yaml")
    assert made["halves"] or made["integer_convolutions"] >= 4
    found = run_chain(tmp_path / "out.yaml", pair)
    assert all(0 < error_of(found[name], expected[name]) < 0.1 for name in expected)


def test_a_chain_quantizes_into_one_graph(result_of, chain, data, pair, expected, tmp_path):
    result_of("quantize", chain, *data, "-o", tmp_path / "one.onnx")
    assert 0 < error_of(run_model(tmp_path / "one.onnx", pair)["score"], expected["score"]) < 0.1


@pytest.mark.parametrize("io", ["int8", "uint8"])
def test_both_sides_of_an_integer_joint_have_one_scale(result_of, chain, data, io, tmp_path):
    result_of("quantize", chain, *data, "--io", io, "-o", tmp_path / "out.yaml")
    parts = {name: result_of("inspect", tmp_path / f"out.{name}.onnx") for name in ("template", "search", "head")}
    for name, taken in zip(("template", "search"), parts["head"]["inputs"], strict=True):
        (given,) = parts[name]["outputs"]
        assert (given["dtype"], given["scale"], given["zero_point"]) == (io, taken["scale"], taken["zero_point"])
        assert given["scale"] > 0


def test_fully_integer_tflite_parts_pass_codes_straight_on(result_of, chain, data, pair, expected, tmp_path):
    result_of("quantize", chain, *data, "--target", "litert", "--full-integer", "-o", tmp_path / "out.yaml")

    def run(part, *values):
        engine = Interpreter(str(tmp_path / f"out.{part}.tflite"))
        engine.allocate_tensors()
        assert all(tensor["dtype"] != np.float32 for tensor in engine.get_tensor_details())
        for port, value in zip(engine.get_input_details(), values, strict=True):
            if value.dtype == np.float32:
                scale, zero = port["quantization"]
                value = np.int8((value.transpose(0, 2, 3, 1) / scale + zero).round().clip(-128, 127))
            engine.set_tensor(port["index"], value)
        engine.invoke()
        port = engine.get_output_details()[0]
        return engine.get_tensor(port["index"]), port["quantization"]

    codes, (scale, zero) = run("head", *(run(part, image)[0] for part, image in pair.items()))
    scores = (np.float32(codes) - zero) * scale
    assert error_of(scores if scores.shape[1] == 2 else scores.transpose(0, 3, 1, 2), expected["score"]) < 0.15


@pytest.mark.parametrize("flags", ["--io int8", "--full-integer", "--full-integer --target litert"])
def test_an_output_that_overflows_gets_a_finite_scale_and_fails_the_check(result_of, chain, data, flags, tmp_path):
    unscaled = *data[:-1], 0.01
    result_of("quantize", chain, *unscaled, *flags.split(), "-o", tmp_path / "out.yaml", status=1)
    (head,) = tmp_path.glob("out.head.*")
    assert all(0 < port["scale"] < np.inf for port in result_of("inspect", head)["outputs"])


def test_compare_and_bench_take_chains(result_of, chain, data, tmp_path):
    result_of("quantize", chain, *data, "--io", "int8", "-o", tmp_path / "out.yaml")
    assert result_of("compare", chain, tmp_path / "out.yaml", *data)["findings"] == []
    assert all(model["ms"] > 0 for model in result_of("bench", chain, tmp_path / "out.yaml", "--rounds", 1)["models"])


def test_compare_names_the_part_that_is_wrong(result_of, chain, data, tmp_path):
    broken = write_siamese(tmp_path)
    head = onnx.load(tmp_path / "head.onnx")
    weights = next(constant for constant in head.graph.initializer if constant.name == "wx")
    weights.raw_data = np.flip(onnx.numpy_helper.to_array(weights), 0).tobytes()
    onnx.save(head, tmp_path / "head.onnx")
    assert result_of("compare", chain, broken, *data, status=1)["findings"][0]["source_tensor"] == "head.area"


def test_a_detector_in_three_parts_keeps_its_accuracy(result_of, demo_model, scenes, tmp_path):
    cuts = result_of("inspect", demo_model, "--cuts")["cuts"]
    result_of("slice", demo_model, "--at", *cuts[1]["tensors"], *cuts[-3]["tensors"], "-o", tmp_path / "three.yaml")
    flags = "--std", 255, "--limit", 16, "--io", "uint8", "-o", tmp_path / "int8.yaml"
    assert len(result_of("quantize", tmp_path / "three.yaml", scenes.images, *flags)["parts"]) == 3
    models = demo_model, tmp_path / "three.yaml", tmp_path / "int8.yaml"
    scored = result_of("eval", *models, "--images", scenes.images, "--labels", scenes.labels, "--std", 255)
    whole, parts, quantized = (model["map"] for model in scored["models"])
    assert parts == pytest.approx(whole, abs=0.01)
    assert quantized > whole - 3

    # A part that was quantized on its own takes its codes on another scale.
    second = tmp_path / list(yaml.safe_load(models[2].read_text())["parts"].values())[1]["model"]
    part = onnx.load(second)
    for reader in [node for node in part.graph.node if node.input[0] == part.graph.input[0].name]:
        scale = next(tensor for tensor in part.graph.initializer if tensor.name == reader.input[1])
        wider = onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(scale) * 2, f"{reader.output[0]}_wider")
        part.graph.initializer.append(wider)
        reader.input[1] = wider.name
    onnx.save(part, second)
    scored = result_of("eval", models[2], "--images", scenes.images, "--labels", scenes.labels, "--std", 255)
    assert "your code must do the same" in scored["warnings"][0]
    assert scored["models"][0]["map"] == pytest.approx(quantized, abs=3)


def test_the_chain_that_is_written_has_the_format_of_version_1(result_of, chain, data, tmp_path):
    result_of("quantize", chain, *data, "--effort", "quick", "-o", tmp_path / "out.yaml")
    assert yaml.safe_load((tmp_path / "out.yaml").read_text()) == {
        "version": 1,
        "parts": {
            "template": {"model": "out.template.onnx"},
            "search": {"model": "out.search.onnx"},
            "head": {"model": "out.head.onnx", "inputs": {"z": "template.features", "x": "search.features"}},
        },
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("z: template", "z: templet", "the parts are template, search, head"),
        ("z: template", "y: template", "has no input 'y'; it has z, x"),
        ("search.features", "search.feature", "whose outputs are features"),
        ("size: 16", "size: 32", "head.z takes float32 [1, 8, 4, 4], but template.features gives float32 [1, 8, 8, 8]"),
        ("z: template", "z: head.score", "in a circle"),
        ("head.onnx", "absent.onnx", "absent.onnx"),
        ("parts:", "version: 2\nparts:", "a later detquant wrote it"),
    ],
)
def test_a_wrong_chain_gets_its_cause(detquant, old, new, message, tmp_path):
    write_siamese(tmp_path).write_text(CHAIN.replace(old, new))
    refused = detquant("inspect", tmp_path / "tracker.yaml")
    assert refused.returncode == 2
    assert message in refused.stderr


def test_no_part_is_written_over_a_source(detquant, data, tmp_path):
    chain = write_siamese(tmp_path)
    (tmp_path / "head.onnx").rename(tmp_path / "out.head.onnx")
    chain.write_text(CHAIN.replace("head.onnx", "out.head.onnx"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert detquant("quantize", chain, *data, "-o", tmp_path / "out.yaml").returncode == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
