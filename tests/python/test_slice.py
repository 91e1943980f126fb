"""`slice`, `inspect --cuts`, and `quantize --from` and `--to`."""

import random
import re

import numpy as np
import onnx
import pytest

import detquant as package
from siamese import run_chain, run_model, session_of

QUICK = "--std", 255, "--effort", "quick", "--limit", 12


def noise_for(model):
    generator = np.random.default_rng(0)
    shapes = {
        port.name: [n if isinstance(n, int) else 1 for n in port.shape] for port in session_of(model).get_inputs()
    }
    return {name: generator.random(shape, np.float32) for name, shape in shapes.items()}


def valid_cuts(model):
    """After each node, the tensors that were computed from the input and are still to be read."""
    graph = onnx.load(model).graph
    last_reader = {name: index for index, node in enumerate(graph.node) for name in node.input}
    inputs = {port.name for port in graph.input} - {constant.name for constant in graph.initializer}
    varying, cuts = set(inputs), []
    for index, node in enumerate(graph.node):
        if node.op_type != "Shape" and varying.intersection(node.input):
            varying.update(node.output)
        crossing = sorted(name for name in varying - inputs if last_reader.get(name, -1) > index)
        if crossing and crossing not in cuts:
            cuts.append(crossing)
    return cuts


def check_random_cuts(model, folder, rounds):
    inputs, cuts, chooser = noise_for(model), valid_cuts(model), random.Random(model.name)
    whole = run_model(model, inputs)
    for _ in range(rounds):
        at = sorted({name for cut in chooser.sample(cuts, chooser.randint(1, 3)) for name in cut})
        assert len(package.slice(model, at=at, output=folder / "parts.yaml").parts) >= 2
        found = run_chain(folder / "parts.yaml", inputs)
        for name, expected in whole.items():
            np.testing.assert_array_equal(found[name], expected, err_msg=f"cut at {at}")


@pytest.mark.parametrize("model", ["demo_model", "qat_model"])
def test_the_parts_of_random_cuts_give_the_whole_models_outputs(request, model, tmp_path):
    check_random_cuts(request.getfixturevalue(model), tmp_path, rounds=12)


def test_so_do_those_of_real_models(shared, tmp_path):
    models = sorted((shared / "models" / "float").glob("*.onnx"))
    assert models
    for model in models:
        (tmp_path / model.stem).mkdir()
        check_random_cuts(model, tmp_path / model.stem, rounds=2)


@pytest.fixture(scope="module")
def cuts(result_of, demo_model):
    return result_of("inspect", demo_model, "--cuts")["cuts"]


def test_each_listed_cut_is_whole_and_its_two_sides_make_the_model(result_of, demo_model, cuts, tmp_path):
    shares = [cut["share_before"] for cut in cuts]
    assert len(shares) > 3
    assert shares == sorted(shares)
    inputs = noise_for(demo_model)
    whole = run_model(demo_model, inputs)
    for cut in cuts:
        front = result_of("slice", demo_model, "--to", *cut["tensors"], "-o", tmp_path / "front.onnx")
        assert sum(np.prod(port["shape"]) for port in front["outputs"]) == cut["elements"]
        result_of("slice", demo_model, "--from", *cut["tensors"], "-o", tmp_path / "back.onnx")
        np.testing.assert_equal(run_model(tmp_path / "back.onnx", run_model(tmp_path / "front.onnx", inputs)), whole)


def test_a_nodes_name_stands_for_its_output_and_the_unused_weights_go(result_of, demo_model, tmp_path):
    conv = next(node for node in onnx.load(demo_model).graph.node if node.op_type == "Conv")
    cut = result_of("slice", demo_model, "--to", conv.name, "-o", tmp_path / "first.onnx")
    assert [port["name"] for port in cut["outputs"]] == list(conv.output)
    assert {constant.name for constant in onnx.load(tmp_path / "first.onnx").graph.initializer} == set(conv.input[1:])


def test_a_misspelt_name_gets_the_nearest(detquant, demo_model, cuts):
    name = cuts[0]["tensors"][0]
    refused = detquant("slice", demo_model, "--to", name[:3] + "#" + name[3:])
    assert refused.returncode == 2
    assert f"The nearest are '{name}'" in refused.stderr


@pytest.mark.parametrize("flag", ["--from", "--at"])
def test_an_incomplete_cut_names_what_is_missing(detquant, demo_model, cuts, flag, tmp_path):
    given = next(cut["tensors"] for cut in cuts if len(cut["tensors"]) == 2)[1:]
    refused = detquant("slice", demo_model, flag, *given, cwd=tmp_path)
    assert refused.returncode == 2
    assert not list(tmp_path.iterdir())
    missing = re.findall("'(.+?)'", refused.stderr.split("also needs")[1])
    assert detquant("slice", demo_model, flag, *given, *missing).returncode == 0


def test_a_model_cut_at_its_heads_still_detects(result_of, detections, demo_model, few_scenes, tmp_path):
    cut = result_of("slice", demo_model, "--to", "heads", "-o", tmp_path / "heads.onnx")
    assert all(len(port["shape"]) == 4 for port in cut["outputs"])
    found, expected = (detections(model, few_scenes, "--std", 255) for model in (tmp_path / "heads.onnx", demo_model))
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=0.01)


def test_both_sides_of_a_quantized_cut_keep_the_scale(result_of, qat_model, tmp_path):
    graph = onnx.load(qat_model).graph
    whole_cuts = [cut[0] for cut in valid_cuts(qat_model) if len(cut) == 1]
    rounded = [node for node in graph.node if node.op_type == "DequantizeLinear" and node.output[0] in whole_cuts][1]
    result_of("slice", qat_model, "--at", rounded.output[0], "-o", tmp_path / "q.yaml")
    front, back = (onnx.load(tmp_path / f"q.part{number}.onnx").graph for number in (1, 2))
    last = next(node for node in front.node if front.output[0].name in node.output)
    first = next(node for node in back.node if back.input[0].name in node.input)
    assert (last.op_type, first.op_type) == ("DequantizeLinear", "QuantizeLinear")
    assert last.input[1:] == first.input[1:] == rounded.input[1:]


def test_quantize_takes_a_part_and_makes_its_features_from_images(result_of, demo_model, cuts, scenes, tmp_path):
    start, end = cuts[1]["tensors"], cuts[-2]["tensors"]
    flags = "--from", *start, "--to", *end, "-o", tmp_path / "middle.onnx"
    made = result_of("quantize", demo_model, scenes.images, *QUICK, *flags)
    assert made["integer_convolutions"] > 0
    session = session_of(tmp_path / "middle.onnx")
    assert [port.name for port in session.get_inputs()] == start
    assert [port.name for port in session.get_outputs()] == end
