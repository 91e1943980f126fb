"""quantize on the demo detector, as a user runs it."""

import json
import re
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from surgery import Surgery, run

KNOWN = ["--std", "255"]  # Skips the trial.


@pytest.fixture(scope="module")
def quantize(detquant, demo_model, scenes):
    def run(output, *flags, model=demo_model, images=scenes.images, limit=12, status=0):
        done = detquant("quantize", model, images, "-o", output, "--json", "--limit", limit, *KNOWN, *flags)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def usual(quantize, tmp_path_factory):
    folder = tmp_path_factory.mktemp("usual")
    quantize(folder / "model.onnx", "--save-plan", folder / "plan.yaml")
    return folder


def test_the_model_is_a_drop_in_of_plain_onnx(usual, demo_model):
    source, written = onnx.load(demo_model), onnx.load(usual / "model.onnx")
    onnx.checker.check_model(written, full_check=True)
    assert list(written.graph.input) == list(source.graph.input)
    assert list(written.graph.output) == list(source.graph.output)
    ours = ("detquant", "detquant.stamp")
    assert [entry for entry in written.metadata_props if entry.key not in ours] == list(source.metadata_props)
    assert [(entry.domain, entry.version) for entry in written.opset_import] == [("", 13)]
    assert written.ir_version == 7


def test_threads_do_not_change_the_bytes(quantize, usual, tmp_path):
    for threads in (1, 3):
        quantize(tmp_path / "model.onnx", "--threads", threads)
        assert (tmp_path / "model.onnx").read_bytes() == (usual / "model.onnx").read_bytes()


def test_a_plan_replays_to_the_same_bytes(quantize, usual, tmp_path):
    quantize(tmp_path / "model.onnx", "--plan", usual / "plan.yaml")
    assert (tmp_path / "model.onnx").read_bytes() == (usual / "model.onnx").read_bytes()


def test_an_edited_plan_is_obeyed(quantize, usual, tmp_path):
    plan = yaml.safe_load((usual / "plan.yaml").read_text())
    assert all(layer["reason"] for layer in plan["layers"].values())
    integer = [name for name, layer in plan["layers"].items() if layer["precision"] != "float"]
    plan["layers"][integer[-1]] = "float"
    tensor = next(iter(plan["ranges"]))
    plan["ranges"][tensor] = [2 * end for end in plan["ranges"][tensor]]
    (tmp_path / "edited.yaml").write_text(yaml.safe_dump(plan))
    flags = "--plan", tmp_path / "edited.yaml", "--save-plan", tmp_path / "saved.yaml"
    assert quantize(tmp_path / "model.onnx", *flags)["integer_convolutions"] == len(integer) - 1
    assert yaml.safe_load((tmp_path / "saved.yaml").read_text())["ranges"][tensor] == plan["ranges"][tensor]


def test_a_damaged_model_is_written_and_fails(quantize, usual, tmp_path):
    plan = yaml.safe_load((usual / "plan.yaml").read_text())
    culprit = next(name for name in plan["ranges"] if plan["layers"].get(name, {}).get("precision") == "int8")
    plan["ranges"][culprit] = [-0.01, 0.01]
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    result = quantize(tmp_path / "model.onnx", "--effort", "quick", "--plan", tmp_path / "plan.yaml", status=1)
    assert "damaged" in result["verdict"]
    assert result["worst_layers"][0]["layer"] == culprit
    assert (tmp_path / "model.onnx").exists()


def test_blank_images_cannot_pass(quantize, tmp_path):
    for index in range(4):
        Image.new("RGB", (64, 64), (114, 114, 114)).save(tmp_path / f"{index}.png")
    result = quantize(tmp_path / "model.onnx", images=tmp_path, status=1)
    assert "could not be checked" in result["verdict"]
    assert any("detects nothing" in warning for warning in result["warnings"])


def test_max_drop_reports_on_images_that_it_did_not_use(quantize, scenes, tmp_path):
    flags = "--val", scenes.images, "--labels", scenes.labels, "--max-drop", 5
    result = quantize(tmp_path / "model.onnx", *flags, limit=scenes.count)
    loss = result["loss"]
    assert loss["images"] == loss["search_images"] == scenes.count // 2
    assert result["calibration_images"] + result["check_images"] == scenes.count // 2
    assert loss["points"]["low"] <= loss["points"]["value"] <= loss["points"]["high"]
    assert not loss["conclusive"]


def test_a_missed_budget_fails_with_the_best_model(quantize, usual, scenes, tmp_path):
    plan = yaml.safe_load((usual / "plan.yaml").read_text())
    plan["ranges"] = {name: [6 * end for end in ends] for name, ends in plan["ranges"].items()}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan))
    flags = "--plan", tmp_path / "plan.yaml", "--val", scenes.images, "--labels", scenes.labels, "--max-drop", 0
    assert "budget of 0 points was missed" in quantize(tmp_path / "model.onnx", *flags, status=1)["verdict"]
    assert (tmp_path / "model.onnx").exists()


def test_an_unknown_head_is_judged_by_its_tensors(quantize, demo_model, tmp_path):
    model = onnx.load(demo_model)
    last = [node for node in model.graph.node if node.op_type == "Conv"][-1]
    del model.graph.output[:]
    model.graph.output.append(helper.make_tensor_value_info(last.output[0], TensorProto.FLOAT, ["n", "c", "h", "w"]))
    onnx.save(model, tmp_path / "features.onnx")
    result = quantize(tmp_path / "model.onnx", model=tmp_path / "features.onnx")
    assert result["head"] is None
    assert 90 < result["agreement"] < 100
    assert any("output tensors" in warning for warning in result["warnings"])


def test_a_fixed_batch_and_a_dynamic_size_are_kept(quantize, tmp_path):
    weights = np.random.default_rng(0).normal(0, 0.2, (19, 16, 3, 3)).astype(np.float32)
    constants = {"stem": weights[:16, :3], "last": weights, "scales": np.float32([1, 1, 2, 2])}
    nodes = [
        helper.make_node("Conv", ["x", "stem"], ["a"], strides=[2, 2]),
        helper.make_node("Conv", ["a", "square"], ["b"]),
        helper.make_node("Resize", ["b", "", "scales"], ["c"]),
        helper.make_node("Conv", ["c", "last"], ["y"]),
    ]
    constants["square"] = weights[3:]
    ports = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [2, c, n + "h", n + "w"]) for n, c in [("x", 3), ("y", 19)]
    ]
    graph = helper.make_graph(
        nodes, "g", ports[:1], ports[1:], [numpy_helper.from_array(v, k) for k, v in constants.items()]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), tmp_path / "f.onnx")
    assert quantize(tmp_path / "q.onnx", "--size", "64x48", limit=11, model=tmp_path / "f.onnx")["integer_share"] > 0.9
    pixels = {"x": np.random.default_rng(1).random((2, 3, 5, 3), np.float32).repeat(8, 2).repeat(8, 3)}
    right, got = (onnxruntime.InferenceSession(tmp_path / name).run(None, pixels)[0] for name in ("f.onnx", "q.onnx"))
    assert np.abs(got - right).mean() < 0.05 * right.std()


def save_with_external_data(model, path, location):
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    stored = onnx.load(path, load_external_data=False)
    for entry in (entry for tensor in stored.graph.initializer for entry in tensor.external_data):
        entry.value = location if entry.key == "location" else entry.value
    path.write_bytes(stored.SerializeToString())


def test_external_data_gives_the_same_bytes(quantize, usual, demo_model, tmp_path):
    save_with_external_data(onnx.load(demo_model), tmp_path / "float.onnx", "weights.bin")
    quantize(tmp_path / "model.onnx", model=tmp_path / "float.onnx")
    assert (tmp_path / "model.onnx").read_bytes() == (usual / "model.onnx").read_bytes()


def with_custom_operator(model, path):
    model.graph.node[5].domain, model.graph.node[5].op_type = "org.example", "Refine"
    model.opset_import.append(helper.make_opsetid("org.example", 1))
    onnx.save(model, path)


BAD_MODELS = {
    "missing.onnx": (lambda model, path: None, "No such file"),
    "empty.onnx": (lambda model, path: path.touch(), "is empty"),
    "cut.onnx": (lambda model, path: path.write_bytes(model.SerializeToString()[:5000]), "cut short"),
    "page.onnx": (lambda model, path: path.write_text("<html>Not found</html>"), "not an ONNX model"),
    "lfs.onnx": (lambda model, path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"),
    "my best.pt": (lambda model, path: path.write_bytes(b"PK"), "yolo export model='.*my best.pt' format=onnx"),
    "fast.engine": (lambda model, path: path.write_bytes(b"ftrt"), "TensorRT engine"),
    "custom.onnx": (with_custom_operator, "Refine of domain 'org.example'"),
    "lost.onnx": (lambda model, path: save_with_external_data(model, path, "gone.bin"), "gone.bin"),
    "outside.onnx": (lambda model, path: save_with_external_data(model, path, "../weights.bin"), "not under"),
}


@pytest.mark.parametrize("name", BAD_MODELS)
def test_a_bad_model_gets_one_error_and_no_file(detquant, demo_model, scenes, tmp_path, name):
    make, cause = BAD_MODELS[name]
    make(onnx.load(demo_model), tmp_path / name)
    before = set(tmp_path.iterdir())
    done = detquant("quantize", tmp_path / name, scenes.images, "--quiet", cwd=tmp_path)
    assert done.returncode == 2
    assert re.fullmatch(f"detquant: error: .*{name}: .*{cause}.*\n", done.stderr)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "absent/model.onnx"], "absent/model.onnx: cannot write"),
        (["-o", "./float.onnx"], "an input of this run"),
        (["--max-drop", "1"], "--val and --labels"),
        (["--size", "500"], "a multiple of its largest stride"),
        (["--classes", "unicorn"], "no class 'unicorn'"),
        (["--without", "magic"], "not 'magic'"),
    ],
)
def test_bad_usage_changes_nothing(detquant, demo_model, scenes, tmp_path, flags, cause):
    shutil.copy(demo_model, tmp_path / "float.onnx")
    done = detquant("quantize", "float.onnx", scenes.images, *KNOWN, *flags, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [demo_model.read_bytes()]


def test_a_quantized_model_is_refused(detquant, usual, scenes):
    done = detquant("quantize", usual / "model.onnx", scenes.images)
    assert done.returncode == 2
    assert "already quantized" in done.stderr


def test_masks_and_key_points_come_through_each_with_its_own_scale(result_of, demo_model, scenes, few_scenes, tmp_path):
    net, random = Surgery(demo_model), np.random.default_rng(0)
    features = [
        node.input[0] for node in net.graph.node if node.op_type == "Conv" and node.input[1].endswith("logits.weight")
    ]
    gains = np.reshape([1000, 1, 0.001], (3, 1, 1, 1))
    points = [
        net.add("Reshape", net.add("Conv", f, random.normal(size=(3, 32, 1, 1)) * gains), [1, 3, -1]) for f in features
    ]
    rows = net.add("Concat", "output0", net.add("Concat", *points, axis=2), axis=1)
    masks = net.add(
        "Conv",
        net.add("Relu", net.add("Conv", features[0], random.normal(size=(16, 32, 3, 3)))),
        random.normal(size=(8, 16, 1, 1)),
    )
    source = net.save(tmp_path / "float.onnx", [rows, masks])
    result = result_of("quantize", source, scenes.images, *KNOWN, "--limit", 16, "-o", tmp_path / "int8.onnx")
    assert (result["head"]["family"], result["head"]["classes"]) == ("yolov8", 5)
    (rows, masks), (right_rows, right_masks) = (
        run(model, few_scenes[:1]) for model in (tmp_path / "int8.onnx", source)
    )
    for got, right in [(masks, right_masks), *zip(rows[0, -3:], right_rows[0, -3:], strict=True)]:
        assert np.std(got - right) < 0.1 * np.std(right)
