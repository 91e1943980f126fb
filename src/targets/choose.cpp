#include "targets/choose.hpp"

#include <fmt/ranges.h>
#include <filesystem>

#include "chain/source.hpp"
#include "export/integer/quantized_io.hpp"
#include "formats/model_file.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/openvino.hpp"

namespace detquant {
namespace {

bool can_be_fully_integer(const TargetSpec& target) {
  return target.recipe.rules.placement != QdqPlacement::after_activations;
}

bool has_int16(const TargetSpec& target) { return target.recipe.rules.has_int16; }

std::string names_of(bool (*is_one)(const TargetSpec&)) {
  std::vector<std::string_view> names;
  for (const TargetSpec& target : all_targets()) {
    if (is_one(target)) names.push_back(target.name());
  }
  return fmt::to_string(fmt::join(names, " or "));
}

void check_output_format(const QuantizeOptions& options, const TargetSpec& target) {
  const std::filesystem::path& output = options.output;
  if (output.empty() || names_chain(output) || names_tflite(output) == target.writes_tflite) return;
  if (target.writes_tflite)
    fail("{}: --target {} writes TFLite, so the name must end in .tflite", output.string(), target.name());
  fail("{}: a model for {} is ONNX; a TFLite file needs --target {}", output.string(), target.title,
       target_for({}, output).name());
}

}  // namespace

void check_target_options(const QuantizeOptions& options) {
  const TargetSpec& target = target_for(options);
  if (target.check_options) target.check_options(options);
  check_output_format(options, target);
  if (options.activations == ActivationBits::sixteen && !has_int16(target))
    fail("--activations 16 is for --target {}: {} has no kernels for them", names_of(has_int16), target.title);
  if (options.full_integer && !can_be_fully_integer(target))
    fail("--full-integer is for --target {}: {} computes activations in float", names_of(can_be_fully_integer),
         target.title);
}

DType io_type(const QuantizeOptions& options) {
  // Rounding the outputs to 8 bits would undo much of what 16 gain.
  const bool has_bytes = options.full_integer && options.activations != ActivationBits::sixteen;
  if (!options.io) return has_bytes ? target_for(options).integer_io : DType::float32;
  return options.io == Io::floats ? DType::float32 : options.io == Io::int8 ? DType::int8 : DType::uint8;
}

Recipe recipe_for(const QuantizeOptions& options, const ImageInput& input, const Preprocess& preprocess) {
  const TargetSpec& target = target_for(options);
  const bool has_integer_io = io_type(options) != DType::float32;
  const bool is_for_accelerator = options.full_integer || options.per_tensor || has_integer_io;
  Recipe recipe = is_for_accelerator ? target.accelerator_recipe.value_or(target.recipe) : target.recipe;
  QuantRules& rules = recipe.rules;
  rules.per_tensor = options.per_tensor;
  rules.full_integer = options.full_integer;
  rules.quantized_outputs = has_integer_io;
  if (options.activations) rules.activations = options.activations == ActivationBits::sixteen ? quint16 : quint8;
  if (options.hard_swish && rules.costs.sigmoid == 0)
    fail("--hard-swish gains speed only with --target ort, and without --full-integer, --per-tensor or 8-bit --io");
  if (rules.placement != QdqPlacement::around_compute) rules.inputs = known_qparams(input, preprocess, rules.symmetric);
  if (engine_for(options).runtime != target.runtime) {
    recipe.integer_layers = nullptr;
    // Signed weights could saturate on the runtime that validates them, and the TFLite writer signs them by itself.
    if (target.writes_tflite) recipe.final_passes = rules.activations == quint16 ? Passes{sign_activations} : Passes{};
  }
  return recipe;
}

Engine engine_for(const QuantizeOptions& options) { return engine_of(options.run, target_for(options).runtime); }

std::optional<Engine> bf16_engine(const Engine& engine) {
  if (engine.runtime != Runtime::openvino || engine.options.contains(openvino_precision) || !openvino_prefers_bf16())
    return std::nullopt;
  Engine coarse = engine;
  coarse.options[openvino_precision] = "bf16";
  return coarse;
}

std::string validating_runtime(const QuantizeOptions& options) {
  const Engine engine = engine_for(options);
  if (!options.run.runtime && engine.runtime != Runtime::ort && !is_installed(engine.runtime)) {
    fail("the model is checked on {}, which is not installed. Run `pip install {}`, or check it with --runtime ort",
         target_for(options).title, target_for(options).requirement);
  }
  return runtime_name(engine);
}

}  // namespace detquant
