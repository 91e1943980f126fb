// TensorRT's explicit quantization: symmetric int8, float weights behind a Q and a DQ, and a float bias. A convolution
// fuses with its activation function, and with a residual whose other side is quantized.
#include <algorithm>
#include <filesystem>

#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "targets/target.hpp"
#include "targets/tensorrt/nms.hpp"
#include "targets/tensorrt/rules.hpp"
#include "targets/tensorrt/trtexec.hpp"

namespace detquant {
namespace {

void check_tensorrt_options(const QuantizeOptions& options) {
  if (options.io == Io::uint8) fail("TensorRT has only int8 with a zero point of 0, which rules out --io uint8");
}

std::string command_for(const ModelFile& model) { return trtexec_command(model.graph, model.sample, model.path); }

std::string describe_build(const std::vector<ModelFile>& models, const ModelFile& source,
                           const std::filesystem::path& cache, QuantizeResult& result) {
  TensorRtBuild& build = result.tensorrt.emplace(TensorRtBuild{.cache = cache});
  for (const ModelFile& model : models) {
    std::ranges::copy(broken_tensorrt_rules(model.graph), std::back_inserter(build.broken_rules));
    build.command += (build.command.empty() ? "" : " && ") + command_for(model);
  }
  if (!cache.empty()) {
    build.cache_model = source.path;
    build.cache_command = trtexec_command(source.graph, source.sample, source.path, cache);
  }
  return build.broken_rules.empty() ? "" : "TensorRT may refuse it: " + build.broken_rules.front();
}

/// Not measured: int8 doubles the arithmetic of FP16, and each pass over a tensor is bound by memory.
constexpr Costs tensorrt_costs{.integer = {.dense = 1. / 100, .depthwise = 1. / 15, .swish = 0.1, .other = 0.2},
                               .floating = {.dense = 1. / 50, .depthwise = 1. / 10, .swish = 0.1, .other = 0.4},
                               .gate = 0.4,
                               .conversion = 0.4};

}  // namespace

TargetSpec tensorrt_target() {
  const Recipe recipe{
      .rules = {.placement = QdqPlacement::after_activations,
                .symmetric = true,
                .fuses_residuals = true,
                .fewest_input_channels = 4,
                // A GPU has no such limit. But ONNX Runtime validates the model, and runs these layers as integers.
                .pairs = {safe_pair_sum},
                .costs = tensorrt_costs},
      .float_passes = {fold_focus},
      .final_passes = {sign_weights, sign_activations, widen_weights, widen_biases},
  };
  return {.id = Target::tensorrt,
          .title = "TensorRT",
          .recipe = recipe,
          .has_channels_last = false,
          .exporting = {.add_batch_nms = add_efficient_nms, .casts_pixels = true},
          .check_options = check_tensorrt_options,
          .compiler = Compiler{seems_meant_for_tensorrt, warn_of_tensorrt_rules, command_for, calibration_cache,
                               describe_build}};
}

}  // namespace detquant
