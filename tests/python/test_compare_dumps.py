"""compare on tensors that were saved somewhere else."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from planted import Planted
from surgery import SIDE

FLAGS = ["--std", 255]


@pytest.fixture(scope="module")
def saved(result_of, demo_model, few_scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "my inputs"
    images = few_scenes[:2]
    result = result_of("compare", demo_model, *images, "--save-inputs", folder, *FLAGS)["saved_inputs"]
    pixels = [np.fromfile(word.partition(":")[2], np.float32).reshape(1, 3, SIDE, SIDE) for word in result["trtexec"]]
    session = onnxruntime.InferenceSession(demo_model)
    outputs = [session.run(None, {session.get_inputs()[0].name: one})[0] for one in pixels]
    return SimpleNamespace(
        images=images, polygraphy=result["polygraphy"], pixels=pixels, outputs=outputs, session=session
    )


def polygraphy(model, saved, output, *flags):
    words = ["run", model, "--onnxrt", "--load-inputs", saved.polygraphy, "--save-outputs", output, *flags]
    subprocess.run(
        [sys.executable, "-c", "from polygraphy.tools._main import main; exit(main())", *words],
        check=True,
        capture_output=True,
    )
    return output


def test_the_round_trip_through_polygraphy_finds_the_layer(result_of, demo_model, saved, tmp_path):
    converted = Planted(demo_model)
    tensors = [converted.activation(index) for index in range(7, 15)] + ["output0"]
    tensor = converted.rounded(converted.activation(12), -0.3, 0.5)
    dump = polygraphy(converted.save(tmp_path / "bad.onnx"), saved, tmp_path / "out.json", "--onnx-outputs", *tensors)
    result = result_of("compare", demo_model, dump, *saved.images, *FLAGS, status=1)
    assert [(one["cause"], one["source_tensor"]) for one in result["findings"]] == [("clipped_range", tensor)]
    assert "the layers that the dump lacks" in result["not_seen"][0]


def test_a_dump_can_be_either_side_or_both(result_of, demo_model, saved, tmp_path):
    dump = polygraphy(demo_model, saved, tmp_path / "out.json")
    np.savez(tmp_path / "wrong.npz", output0=np.concatenate(saved.outputs)[:1] * 2)
    assert result_of("compare", dump, demo_model, *saved.images, *FLAGS)["agreement"] == 100
    assert (
        result_of("compare", dump, tmp_path / "wrong.npz", *saved.images, status=1)["findings"][0]["source_tensor"]
        == "output0"
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda path, outputs: np.savez(path, output0=np.concatenate(outputs)),
        lambda path, outputs: np.savez_compressed(path, np.stack(outputs).astype(np.float16)),
        lambda path, outputs: np.savez(path, x=np.asfortranarray(np.concatenate(outputs).astype(">f8"))),
    ],
    ids=["joined", "stacked halves with no name", "Fortran order and big-endian"],
)
def test_numpy_archives_are_read_however_they_are_saved(result_of, demo_model, saved, tmp_path, save):
    save(tmp_path / "out.npz", saved.outputs)
    result = result_of("compare", demo_model, tmp_path / "out.npz", *saved.images, *FLAGS)
    assert (result["images"], result["agreement"] > 95) == (2, True)


def test_trtexecs_bare_infinities_are_an_overflow(result_of, demo_model, saved, tmp_path):
    output = saved.outputs[0].copy()
    output[0, :4, 4096:] = np.inf
    output[0, 2, -1] = np.nan
    values = ", ".join(f"{value:g}" for value in output.ravel())
    dimensions = "x".join(map(str, output.shape))
    (tmp_path / "out.json").write_text(
        f'[\n{{ "name" : "output0", "dimensions" : "{dimensions}", "values" : [ {values} ] }}\n]'
    )
    result = result_of("compare", demo_model, tmp_path / "out.json", *saved.images, *FLAGS, status=1)
    assert (result["images"], result["findings"][0]["cause"]) == (1, "fp16_overflow")


def test_outputs_alone_show_wrong_preprocessing(result_of, demo_model, saved, tmp_path):
    name = saved.session.get_inputs()[0].name
    np.savez(
        tmp_path / "out.npz", np.concatenate([saved.session.run(None, {name: one * 255})[0] for one in saved.pixels])
    )
    result = result_of("compare", demo_model, tmp_path / "out.npz", *saved.images, *FLAGS, status=1)
    assert result["findings"][0]["cause"] == "missing_division"


def test_files_that_will_not_do_are_refused_with_the_cause(detquant, demo_model, saved, tmp_path):
    np.savez(tmp_path / "other.npz", logits=np.zeros((1, 7)))
    np.savez(tmp_path / "objects.npz", x=np.array([{}]))
    np.savez(tmp_path / "many.npz", output0=np.concatenate(saved.outputs * 2))
    whole = (tmp_path / "many.npz").read_bytes()
    (tmp_path / "short.npz").write_bytes(whole[:5000])
    (tmp_path / "flipped.npz").write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    (tmp_path / "torch.json").write_text(
        json.dumps({"lst": [["trt", [{"outputs": {"y": {"values": {"tensor": ""}}}}]]]})
    )
    (tmp_path / "count.json").write_text('[{"name": "y", "dimensions": "2x2", "values": [1]}]')
    for file, message in {
        "other.npz": "nothing in it stands for 'output0'",
        "objects.npz": "not objects",
        "many.npz": "4 runs, but there are only 2 images",
        "short.npz": "cut short",
        "flipped.npz": "damaged",
        "torch.json": "PyTorch tensor",
        "count.json": "is 2x2, but has 1 values",
        saved.polygraphy: "Polygraphy's inputs",
    }.items():
        done = detquant("compare", demo_model, file, *saved.images, *FLAGS, cwd=tmp_path)
        assert (done.returncode, file in done.stderr, message in done.stderr) == (2, True, True), done.stderr
