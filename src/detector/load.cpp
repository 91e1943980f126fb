#include "detector/load.hpp"

#include "formats/model_file.hpp"

namespace detquant {

Engine engine_for(const ModelSource& model, const RunOptions& run, Warnings& warnings) {
  Engine engine{run.runtime.value_or(Runtime::ort), run.provider};
  if (!run.provider.empty() && engine.runtime != Runtime::ort)
    fail("--provider is an option of ONNX Runtime, and cannot go with another --runtime");
  if (run.provider.empty() && run.runtime.value_or(Runtime::litert) == Runtime::litert)
    engine.file = tflite_bytes(model);
  if (engine.file && !run.runtime && !is_installed(Runtime::litert)) {
    warnings.push_back(
        fmt::format("{}: LiteRT is not installed, so it was converted and run on ONNX Runtime. Run `pip install {}` to "
                    "run it as it is",
                    label_of(model), litert_requirement));
    return {};
  }
  if (engine.file) engine.runtime = Runtime::litert;
  runtime_name(engine);  // A missing runtime is reported before any long work.
  return engine;
}

Detector load_detector(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                       const RunOptions& run, Warnings& warnings) {
  Detector detector = make_detector(read_model(model, {.size = size}), size, description, warnings);
  detector.engine = engine_for(model, run, warnings);
  return detector;
}

}  // namespace detquant
