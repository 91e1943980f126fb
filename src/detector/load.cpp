#include "detector/load.hpp"

#include "chain/merge.hpp"
#include "chain/source.hpp"

namespace detquant {

Engine engine_for(const ModelSource& model, const RunOptions& run, Warnings& warnings) {
  Engine engine = engine_of(run, Runtime::ort);
  const std::optional<Chain> chain = is_chain(model) ? std::optional(read_chain(model.path)) : std::nullopt;
  const bool may_use_litert = run.provider.empty() && run.runtime.value_or(Runtime::litert) == Runtime::litert;
  if (may_use_litert && !chain) engine.file = tflite_bytes(model);
  const auto is_tflite = [](const Part& part) { return part.bytes != nullptr; };
  const bool for_litert = engine.file || (may_use_litert && chain && std::ranges::all_of(chain->parts, is_tflite));
  if (for_litert && !run.runtime && !is_installed(Runtime::litert)) {
    warnings.push_back(
        fmt::format("{}: LiteRT is not installed, so it was converted and run on ONNX Runtime. Run `pip install {}` to "
                    "run it as it is",
                    label_of(model), litert_requirement));
    return {};
  }
  if (for_litert) engine.runtime = Runtime::litert;
  runtime_name(engine);  // A missing runtime is reported before any long work.
  return chain ? running_parts(engine, *chain) : engine;
}

DetectorModel load_detector(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                            const RunOptions& run, Warnings& warnings) {
  DetectorModel detector = make_detector(read_source(model, {.size = size}, warnings), size, description, warnings);
  detector.run_on(engine_for(model, run, warnings));
  return detector;
}

}  // namespace detquant
