"""How the C++ libraries arrive without a conda client, and how they are bundled."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import rattler
import yaml

import detquant as dq

PACKAGE = Path(dq.__file__).parent


def write_package(folder, name, build_number, depends=()):
    index = {"name": name, "version": "1.0", "build": f"h0_{build_number}", "build_number": build_number}
    index |= {"depends": list(depends), "subdir": folder.name}
    header = f"include/{name}.h"
    files = {"info/index.json": json.dumps(index), "info/files": header, header: f"build {build_number}"}
    path = folder / f"{name}-1.0-{index['build']}.tar.bz2"
    with tarfile.open(path, "w:bz2") as archive:
        for member, text in files.items():
            entry = tarfile.TarInfo(member)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path.name, index | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.fixture
def install(checkout, tmp_path):
    """Installs from a local channel into tmp_path/prefix. Both builds of `codec` there depend on `stdlib`."""
    folder = tmp_path / "channel" / "noarch"
    folder.mkdir(parents=True)
    packages = [write_package(folder, "codec", number, ["stdlib"]) for number in (1, 2)]
    packages.append(write_package(folder, "stdlib", 0))
    (folder / "repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": dict(packages)}))

    def run(*specs):
        environment = tmp_path / "environment.yml"
        environment.write_text(yaml.safe_dump({"channels": [folder.parent.as_uri()], "dependencies": list(specs)}))
        arguments = [sys.executable, checkout / "cmake" / "install_environment.py", environment, tmp_path / "prefix"]
        variables = os.environ | {"RATTLER_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(arguments, env=variables, capture_output=True, text=True)

    return run


def test_the_pinned_build_is_installed_without_its_dependencies(install, tmp_path):
    run = install("codec=1.0=*_1")
    assert run.returncode == 0, run.stderr
    assert {path.name: path.read_text() for path in tmp_path.glob("prefix/include/*")} == {"codec.h": "build 1"}


def test_a_missing_package_fails_by_name(install):
    run = install("absent=1.0")
    assert run.returncode != 0
    assert "absent" in run.stderr


def test_every_library_has_a_version(checkout):
    lines = yaml.safe_load((checkout / "environment.yml").read_text())["dependencies"]
    assert [line for line in lines if rattler.MatchSpec(line).version is None] == []


def test_the_package_bundles_its_libraries_but_no_runtime():
    bundled = {path.name.split(".")[0] for path in (PACKAGE / "lib").iterdir()}
    assert {"libdetquant", "libonnx", "libprotobuf"} <= bundled
    assert not bundled & {"libstdc++", "libgcc_s", "libonnxruntime", "libgtest"}
    assert (PACKAGE / "licenses" / "libonnx" / "LICENSE").is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads an ELF file")
def test_the_module_leaves_the_interpreters_libraries_in_sight():
    [module] = PACKAGE.glob("_core.*.so")
    tags = subprocess.run(["readelf", "--dynamic", module], check=True, capture_output=True, text=True).stdout
    assert "(RPATH)" in tags
    assert "(RUNPATH)" not in tags


def test_a_cmake_project_finds_the_library_and_runs_without_python(checkout, demo_model, scenes, tmp_path):
    source = checkout / "examples" / "cpp"
    subprocess.run(["cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PACKAGE}"], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    subprocess.run([tmp_path / "quantize_example", demo_model, scenes.images], cwd=tmp_path, env={}, check=True)
    assert (tmp_path / "shapes.int8.onnx").is_file()
