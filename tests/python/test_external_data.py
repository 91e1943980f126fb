"""A model's external data is read only from under its folder."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

VALUES = np.float32([1.5, 2.5])


def model_with(location, holder="initializer"):
    """Its output is a tensor that lies in that file."""
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=str(location))
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.int64([0, 1])), [2])
    x, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xyz")

    def branching(**held):
        branch = helper.make_graph([helper.make_node("Identity", ["w"], ["z"])], "branch", [], [z], **held)
        condition = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(np.array(True)))
        return [condition, helper.make_node("If", ["c"], ["w0"], then_branch=branch, else_branch=branch)]

    nodes = {
        "initializer": [helper.make_node("Identity", ["w"], ["w0"])],
        "constant": [helper.make_node("Constant", [], ["w0"], value=tensor)],
        "sparse constant": [helper.make_node("Constant", [], ["w0"], sparse_value=sparse)],
        "branch": branching(initializer=[tensor]),
        "sparse in a branch": branching(sparse_initializer=[sparse]),
    }[holder]
    nodes.append(helper.make_node("Add", ["x", "w0"], ["y"]))
    graph = helper.make_graph(nodes, "main", [x], [y], [tensor] if holder == "initializer" else [])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8).SerializeToString()


@pytest.fixture
def folder(tmp_path):
    """The model's. The same data lies in a folder under it, and outside it."""
    (tmp_path / "model" / "data").mkdir(parents=True)
    for path in ("outside.bin", "model/data/inside.bin"):
        VALUES.tofile(tmp_path / path)
    (tmp_path / "model" / "link-out.bin").symlink_to("../outside.bin")
    (tmp_path / "model" / "link-in.bin").symlink_to("data/inside.bin")
    (tmp_path / "model" / "up").symlink_to("..")
    return tmp_path / "model"


def assert_refused(detquant, folder, model):
    (folder / "a.onnx").write_bytes(model)
    done = detquant("convert", "a.onnx", "-o", "b.onnx", cwd=folder)
    assert done.returncode == 2
    assert "a.onnx: its external data" in done.stderr
    assert "is not under the model's folder" in done.stderr


def converted_values(detquant, model, folder):
    done = detquant("convert", model, "-o", "b.onnx", cwd=folder)
    assert done.returncode == 0, done.stderr
    return list(numpy_helper.to_array(onnx.load(folder / "b.onnx", load_external_data=False).graph.initializer[0]))


@pytest.mark.parametrize("location", ["data/../../outside.bin", "{}/outside.bin", "link-out.bin", "up/outside.bin", ""])
def test_no_name_or_link_leads_out(detquant, folder, location):
    assert_refused(detquant, folder, model_with(location.format(folder.parent)))


@pytest.mark.parametrize("holder", ["constant", "sparse constant", "branch", "sparse in a branch"])
def test_no_tensor_escapes_the_rule(detquant, folder, holder):
    assert_refused(detquant, folder, model_with("link-out.bin", holder))


@pytest.mark.parametrize("location", ["data/inside.bin", "link-in.bin"])
def test_what_is_under_the_folder_is_read(detquant, folder, location):
    (folder / "a.onnx").write_bytes(model_with(location))
    assert converted_values(detquant, "a.onnx", folder) == list(VALUES)


def test_a_hub_may_link_both_files_into_one_folder(detquant, folder):
    (folder.parent / "blob").write_bytes(model_with("link-out.bin"))
    (folder / "a.onnx").symlink_to("../blob")
    assert converted_values(detquant, folder / "a.onnx", folder) == list(VALUES)
