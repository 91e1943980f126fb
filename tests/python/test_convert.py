"""`convert` between ONNX and TFLite, and the runtimes that run either."""

import json
import os
import zipfile

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter

KNOWN = "--std", 255


@pytest.fixture(scope="module")
def tflite(result_of, demo_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("converted") / "shapes.tflite"
    assert result_of("convert", demo_model, "-o", path, "--names", "a,b,c,d,e")["check"]["difference"] < 1e-4
    return path


def test_googles_interpreter_takes_nhwc_and_gives_the_sources_outputs(tflite, demo_model):
    source = onnx.load(demo_model).graph
    runner = Interpreter(str(tflite)).get_signature_runner()
    (image,) = runner.get_input_details().values()
    assert image["shape"][-1] == 3
    outputs = runner(**{source.input[0].name: np.zeros(image["shape"], np.float32)})
    declared = {output.name: [d.dim_value for d in output.type.tensor_type.shape.dim] for output in source.output}
    assert {name: list(value.shape) for name, value in outputs.items()} == declared


def test_every_runtime_finds_the_same_in_either_format(detections, tflite, demo_model, few_scenes):
    right = np.concatenate(detections(demo_model, few_scenes, *KNOWN))
    assert len(right) > 0
    for model, *flags in [
        (tflite,),
        (tflite, "--runtime", "ort"),
        (demo_model, "--runtime", "litert"),
        (demo_model, "--runtime", "openvino"),
    ]:
        np.testing.assert_allclose(np.concatenate(detections(model, few_scenes, *KNOWN, *flags)), right, atol=0.02)


def test_names_survive_both_ways(result_of, tflite, tmp_path):
    result_of("convert", tflite, "-o", tmp_path / "back.onnx")
    assert result_of("inspect", tmp_path / "back.onnx")["head"]["names"] == list("abcde")


@pytest.mark.parametrize("offsets_from", ["file", "archive"])
def test_metadata_comes_from_a_packed_file(offsets_from, result_of, tflite, tmp_path):
    packed, model = tmp_path / "packed.tflite", tflite.read_bytes()
    packed.write_bytes(model if offsets_from == "file" else b"")
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps({"stride": 32, "author": "Zoë"}))
    if offsets_from == "archive":
        packed.write_bytes(model + packed.read_bytes())
    result_of("convert", packed, "-o", tmp_path / "packed.onnx")
    assert {entry.key: entry.value for entry in onnx.load(tmp_path / "packed.onnx").metadata_props}["author"] == "Zoë"


def test_a_missing_runtime_is_an_error_only_if_it_was_asked_for(detquant, tflite, tmp_path):
    without = {"env": os.environ | {"DETQUANT_LITERT": str(tmp_path / "absent.so")}}
    asked = detquant("bench", tflite, "--runtime", "litert", **without)
    assert asked.returncode == 2
    assert "pip install ai-edge-litert" in asked.stderr
    result = json.loads(detquant("bench", tflite, "--rounds", 1, "--json", **without).stdout)
    assert result["runtime"].startswith("ONNX Runtime")
    assert "LiteRT is not installed" in result["warnings"][0]


def test_litert_is_the_default_for_tflite_and_logs_nothing(detquant, tflite):
    done = detquant("bench", tflite, "--rounds", 1, "--quiet", "--json")
    assert json.loads(done.stdout)["runtime"].startswith("LiteRT")
    assert done.stderr == ""


def test_a_conversion_that_changes_the_outputs_fails_its_check(result_of, tmp_path):
    # Integers have 32 bits inside the file, so this product overflows.
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 13]>
        big (float[1,4] x) => (int64[1,4] y) <float k = {1e6}> { m = Mul(x, k) n = Cast<to=7>(m) y = Mul(n, n) }""")
    onnx.save(model, tmp_path / "big.onnx")
    assert not result_of("convert", tmp_path / "big.onnx", "-o", tmp_path / "big.tflite", status=1)["passed"]


def test_bad_files_get_one_error_and_nothing_is_written(detquant, tflite, tmp_path):
    cut = tmp_path / "cut.tflite"
    cut.write_bytes(tflite.read_bytes()[:2000])
    for model, output, said in [(cut, "a.onnx", "damaged or cut short"), (tflite, "a.pb", ".onnx or .tflite")]:
        done = detquant("convert", model, "-o", tmp_path / output)
        assert (done.returncode, (tmp_path / output).exists()) == (2, False)
        assert said in done.stderr


def test_an_old_uint8_ssd_stays_quantized_and_finds_the_same(result_of, detections, shared, tmp_path):
    model = shared / "models/tflite/ssd_mobilenet_v1_uint8_postprocess.tflite"
    converted = tmp_path / "ssd.onnx"
    assert result_of("convert", model, "-o", converted)["inputs"][0]["scale"] == 1 / 128
    assert "detquant.scales" in {entry.key for entry in onnx.load(converted).metadata_props}
    image = sorted((shared / "coco/val/images").iterdir())[:1]
    flags = "--mean", 128, "--std", 128, "--fit", "stretch"
    (right,), (given,) = (detections(each, image, *flags) for each in (model, converted))
    np.testing.assert_allclose(given[0, :4], right[0, :4], atol=5)
    np.testing.assert_allclose(given[0, 4:], right[0, 4:], atol=0.03)
