"""Arrays as the data for a model's inputs. Each way to give the same values must make the same model."""

import numpy as np
import pytest

import detquant as package
from siamese import write_siamese

SCALE, ZERO = 1 / 32, -5
CODES = np.random.default_rng(1).integers(-100, 100, (12, 8, 4, 4), np.int8)
Z = (np.float32(CODES) - ZERO) * SCALE
X = np.float32(np.random.default_rng(2).integers(-64, 64, (12, 8, 8, 8)) / 32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_siamese(tmp_path_factory.mktemp("arrays")).parent
    np.save(folder / "z.npy", Z)
    np.save(folder / "x.npy", X)
    np.save(folder / "codes.npy", CODES)
    np.save(folder / "doubles.npy", np.float64(Z))
    np.save(folder / "batches.npy", Z[:, None])
    np.save(folder / "cind.npy", Z.transpose(0, 2, 3, 1) * 2 + np.arange(8, dtype=np.float32))
    np.save(folder / "short.npy", Z[:5])
    np.save(folder / "nan.npy", Z * np.nan)
    np.savez_compressed(folder / "both.npz", x=X, z=Z)
    (folder / "each").mkdir()
    for number, sample in enumerate(Z):
        np.save(folder / "each" / f"{number}.npy", sample)
    return folder


@pytest.fixture(scope="module")
def quantize(detquant, folder):
    return lambda flags: detquant("quantize", "head.onnx", "--input", "x=x.npy", *flags.split(), cwd=folder)


@pytest.fixture(scope="module")
def plain(quantize, folder):
    done = quantize("--input z=z.npy")
    assert done.returncode == 0, done.stderr
    return (folder / "head.int8.onnx").read_bytes()


@pytest.mark.parametrize(
    "flags",
    [
        "--input z=each",
        "--input z=both.npz",
        "--input z=doubles.npy",
        "--input z=batches.npy",
        "--input z=cind.npy --mean z=0,1,2,3,4,5,6,7 --std z=2",
        f"--input z=codes.npy --scale z={SCALE} --zero-point z={ZERO}",
    ],
)
def test_the_same_values_make_the_same_model(quantize, plain, folder, flags):
    done = quantize(f"{flags} -o other.onnx")
    assert done.returncode == 0, done.stderr
    assert (folder / "other.onnx").read_bytes() == plain


def test_so_do_arrays_in_memory(plain, folder, tmp_path):
    inputs = {"z": package.Input(CODES, scale=SCALE, zero_point=ZERO), "x": list(X)}
    assert package.quantize(folder / "head.onnx", inputs=inputs, output=tmp_path / "head.onnx").model == plain


def test_codes_take_their_scale_from_the_model_that_made_them(result_of, quantize, folder, scenes):
    (folder / "template.yaml").write_text("parts: {template: {model: backbone.onnx, size: 16}}")
    flags = "--std", 255, "--io", "int8", "-o", folder / "maker.onnx"
    (port,) = result_of("quantize", folder / "template.yaml", scenes.images, *flags)["outputs"]
    quantize(f"--input z=codes.npy --scale z={port['scale']} --zero-point z={port['zero_point']} -o typed.onnx")
    quantize("--input z=codes.npy --made-by z=maker.onnx -o taken.onnx")
    assert (folder / "taken.onnx").read_bytes() == (folder / "typed.onnx").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "there is no data for its input 'z' (float32 [1, 8, 4, 4])"),
        ("--input z=x.npy", "expected the shape [N, 8, 4, 4] or [N, 4, 4, 8], but it has [12, 8, 8, 8]"),
        ("--input z=short.npy", "5 for 'z' and 12 for 'x'"),
        ("--input z=nan.npy", "nan.npy: it holds NaN or infinity"),
        ("--input z=codes.npy", "with --made-by z=MODEL or with --scale z=V and --zero-point z=N"),
        ("--input z=z.npy --scale z=2", "a scale or a zero point is for integers"),
        ("--input z=z.npy --mean z=1,2", "one for each of its 8 channels"),
        ("--input z=z.npy --mean 1", "say which is meant"),
        ("--input z=z.npy --input y=z.npy", "it has no input 'y'"),
    ],
)
def test_wrong_data_gets_what_was_expected_and_what_came(quantize, flags, message):
    refused = quantize(flags)
    assert refused.returncode == 2
    assert message in refused.stderr
