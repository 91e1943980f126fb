#include "targets/choose.hpp"

#include <fmt/ranges.h>
#include <filesystem>

#include "chain/source.hpp"
#include "export/integer/quantized_io.hpp"
#include "formats/model_file.hpp"

namespace detquant {
namespace {

bool can_be_fully_integer(const TargetSpec& target) {
  return target.recipe.rules.placement != QdqPlacement::after_activations;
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
  if (!options.full_integer || can_be_fully_integer(target)) return;
  std::vector<std::string_view> others;
  for (const TargetSpec& other : all_targets()) {
    if (can_be_fully_integer(other)) others.push_back(other.name());
  }
  fail("--full-integer is for --target {}: {} computes activations in float", fmt::join(others, " or "), target.title);
}

DType io_type(const QuantizeOptions& options) {
  if (!options.io) return options.full_integer ? target_for(options).integer_io : DType::float32;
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
  if (rules.placement != QdqPlacement::around_compute) rules.inputs = known_qparams(input, preprocess, rules.symmetric);
  if (engine_for(options).runtime != target.runtime) {
    recipe.integer_layers = nullptr;
    // Signed weights could saturate on the runtime that validates them, and the TFLite writer signs them by itself.
    if (target.writes_tflite) recipe.final_passes.clear();
  }
  return recipe;
}

Engine engine_for(const QuantizeOptions& options) {
  const bool on_provider = !options.run.provider.empty();
  return {options.run.runtime.value_or(on_provider ? Runtime::ort : target_for(options).runtime), options.run.provider};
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
