"""Hands an ONNX file to TensorRT for RTX, whose only public interface without its SDK is Python's.

The folder that it is given has job.json, and unless that is null, model.onnx. It gets answer.json and model.engine.
"""

import json
import sys
from pathlib import Path

import tensorrt_rtx_libs  # noqa: F401  (loads the libraries that the bindings need)

# isort: split
import tensorrt_rtx_bindings as trt


def build(folder: Path, shapes: dict[str, list[int]]) -> str:
    """Returns why no engine was built, if none was. `shapes` has one for each input that leaves its own open."""
    errors: list[str] = []

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: int, message: str) -> None:
            # With no GPU it also reports that there is no driver, which does not matter.
            if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR) and "Cuda Runtime" not in message:
                errors.append(message)

    logger = Logger()
    builder = trt.Builder(logger)
    network, config = builder.create_network(0), builder.create_builder_config()
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(folder / "model.onnx")):
        error = parser.get_error(0)
        return f"it cannot read node '{error.node_name()}' ({error.node_operator()}): {error.desc()}"
    if shapes:
        profile = builder.create_optimization_profile()
        for name, shape in shapes.items():
            profile.set_shape(name, shape, shape, shape)
        config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        return "it reads the model, but finds no way to run it" + "".join(f": {error}" for error in errors[:1])
    (folder / "model.engine").write_bytes(engine)
    return ""


def main() -> None:
    folder = Path(sys.argv[1])
    shapes = json.loads((folder / "job.json").read_bytes())
    answer = folder / "answer.json"
    # A crash leaves this first answer.
    answer.write_text(json.dumps({"version": trt.__version__, "refusal": "it crashed"}))
    refusal = "" if shapes is None else build(folder, shapes)
    answer.write_text(json.dumps({"version": trt.__version__, "refusal": refusal}))


if __name__ == "__main__":
    main()
