"""A file past a limit of docs/limits.md gets one error that names it, within a cap on memory and processor time."""

import base64
import io
import json
import re
import resource
import struct
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tflite_files import relu_model

GIB = 1 << 30
NET = "[net]\nwidth=8192\nheight=8192\n"
YOLO = "[convolutional]\nfilters=6\n[yolo]\nanchors=1,1\nclasses=1\n"


def within_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def sparse_file(path, size=4 * GIB + 1):
    """It takes no room on the disk."""
    with path.open("wb") as file:
        file.truncate(size)


def text(content):
    return lambda path: path.write_text(content)


def cfg(content):
    return lambda path: (path.write_text(content), path.with_suffix(".weights").touch())


def tflite(**counts):
    return lambda path: path.write_bytes(relu_model(**counts))


def save(path, nodes, shape=(1,), constants=(), functions=()):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph(nodes, "main", [x], [y], constants)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("own", 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=opsets, functions=functions).SerializeToString())


def relu():
    return helper.make_node("Relu", ["x"], ["y"])


def with_functions(path, count, calls):
    """Each calls the next so many times, and the last calls the first if there is only one."""

    def call(number):
        return helper.make_node(f"f{number}", ["x"], ["y"], domain="own")

    bodies = [[call(number + 1)] * calls for number in range(count - 1)] + [[call(0) if count == 1 else relu()]]
    functions = [helper.make_function("own", f"f{n}", ["x"], ["y"], body, []) for n, body in enumerate(bodies)]
    save(path, [call(0)], functions=functions)


def with_subgraphs(path):
    save(path, [relu()])
    model = onnx.load(path)
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If", output=["z"]).attribute.add(name="then_branch").g
    graph.name = "deepest"
    path.write_bytes(model.SerializeToString())


def with_shared_data(path):
    sparse_file(path.with_name("data"), GIB // 2)
    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[GIB // 2], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="data")
    save(path, [relu()], constants=[tensor] * 9)


def png(path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT") + chunk(b"IEND"))


def npz(path):
    """Its directory says that each of three arrays unpacks to 1.5 GiB, which that many bytes could."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.npy", np.random.default_rng(0).bytes(2_000_000))
            archive.getinfo(f"{name}.npy").file_size = 3 * GIB // 2


def polygraphy(path):
    file = io.BytesIO()
    np.savez_compressed(file, np.zeros(10_000_000, np.uint8))
    run = {"outputs": {"y": {"array": base64.b64encode(file.getvalue()).decode()}}}
    path.write_text(json.dumps({"lst": [["runner", [run] * 200]]}))


def npy(path):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": True, "shape": (1,) * 33})
    path.write_bytes(file.getvalue() + bytes(4))


ALIASES = "a0: &a0 [cat]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
KEYS = ",".join(f'"{number}": 0' for number in range(100_001))
AS_MODEL, AS_OUTPUTS = "inspect FILE", "compare MODEL FILE IMAGE"
AS_LABELS, AS_PLAN = "eval MODEL --images IMAGE --labels FILE", "quantize MODEL IMAGE --std 255 --plan FILE"
PAST_LIMITS = {
    "large.onnx": (sparse_file, AS_MODEL, "4 GiB"),
    "large.json": (sparse_file, AS_LABELS, "4 GiB"),
    "large.jpg": (sparse_file, "detect MODEL FILE", "4 GiB"),
    "large.yaml": (lambda path: sparse_file(path, GIB), AS_PLAN, "2 MiB"),
    "large.cfg": (lambda path: sparse_file(path, GIB), AS_MODEL, "2 MiB"),
    "shared-data.onnx": (with_shared_data, AS_MODEL, "4 GiB"),
    "packed.npz": (npz, AS_OUTPUTS, "4 GiB"),
    "input.onnx": (lambda path: save(path, [relu()], ("batch", 3, 1 << 31, 1 << 31)), AS_MODEL, "4 GiB"),
    "map.cfg": (cfg(NET + "[convolutional]\nfilters=1024\n"), AS_MODEL, "4 GiB"),
    "axes.npy": (npy, AS_OUTPUTS, "32"),
    "boxes.cfg": (cfg(NET + YOLO), AS_MODEL, "5000000 boxes"),
    "nodes.onnx": (lambda path: save(path, [relu()] * 100_001), AS_MODEL, "100000 nodes"),
    "nodes.cfg": (cfg(NET + "[max]\n[route]\ngroups=3\nlayers=0" + ",0" * 900_000), AS_MODEL, "100000 nodes"),
    "nodes.tflite": (tflite(steps=100_001), AS_MODEL, "100000 nodes"),
    "repeats.tflite": (tflite(constants=5000), AS_MODEL, "8 times its size plus 256 MiB"),
    "metadata.tflite": (tflite(entries=1001), AS_MODEL, "1000 entries"),
    "packed.json": (polygraphy, AS_OUTPUTS, "8 times its size plus 256 MiB"),
    "functions.onnx": (lambda path: with_functions(path, 20, 10), AS_MODEL, "100000 nodes"),
    "tensors.json": (text(f'{{"lst": {{{KEYS}}}}}'), AS_OUTPUTS, "100000 tensors a run"),
    "recursion.onnx": (lambda path: with_functions(path, 1, 1), AS_MODEL, "32 levels"),
    "subgraphs.onnx": (with_subgraphs, AS_MODEL, "32 levels"),
    "labels.json": (text("[" * 50_000_000), AS_LABELS, "32 levels"),
    "results.json": (text("[" * 50_000_000), AS_OUTPUTS, "32 levels"),
    "dump.json": (text('{"lst":' + "[" * 1_000_000), AS_OUTPUTS, "32 levels"),
    "deep.yaml": (text("[" * 2_000_000), AS_PLAN, "32 levels"),
    "cycle.yaml": (text("names: &a [*a]"), AS_LABELS, "32 levels"),
    "aliases.yaml": (text(ALIASES), AS_LABELS, "2 MiB"),
    "pixels.png": (png, "detect MODEL FILE", "250 megapixels"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(detquant, demo_model, few_scenes, tmp_path, name):
    make, words, limit = PAST_LIMITS[name]
    make(tmp_path / name)
    places = {"FILE": tmp_path / name, "MODEL": demo_model, "IMAGE": few_scenes[0]}
    arguments = [places.get(word, word) for word in words.split()]
    done = detquant(*arguments, "--quiet", "--threads", 1, preexec_fn=within_caps)
    (tmp_path / name).unlink()
    assert done.returncode == 2
    assert re.fullmatch(f"detquant: error: .*{name}[:,] .*over the limit of {limit}\n", done.stderr)


def test_a_tflite_builtin_ignores_custom_options(result_of, tmp_path):
    (tmp_path / "a.tflite").write_bytes(relu_model(custom_options={"activation": 1e30}))
    assert result_of("convert", tmp_path / "a.tflite", "-o", tmp_path / "a.onnx")["passed"]


def test_a_device_is_no_file(detquant):
    done = detquant("inspect", "/dev/zero", preexec_fn=within_caps)
    assert done.stderr == "detquant: error: /dev/zero: expected a file, but it is a device\n"
