#include "quantize/choose_target.hpp"

#include "chain/source.hpp"
#include "core/fail.hpp"
#include "deploy/coded_edges.hpp"

namespace detquant {
namespace {

TargetRules table_for(const QuantizeOptions& options) {
  const Target target = target_of(options);
  if (target == Target::openvino) return openvino_target();
  if (target == Target::tensorrt) return tensorrt_target();
  if (target == Target::litert) return litert_target();
  const bool for_accelerator = options.full_integer || options.per_tensor || io_type(options) != DType::float32;
  return for_accelerator ? accelerator_target() : onnxruntime_target();
}

}  // namespace

Target target_of(const QuantizeOptions& options) {
  return options.target.value_or(names_tflite(options.output) ? Target::litert : Target::ort);
}

void check_target_options(const QuantizeOptions& options) {
  const TargetRules rules = table_for(options);
  const bool for_litert = target_of(options) == Target::litert;
  if (names_chain(options.output) && (!is_chain(options.model) || !options.from.empty() || !options.to.empty()))
    fail("{}: only a whole chain is written as a chain; `detquant slice --at` makes one", options.output.string());
  if (!options.output.empty() && for_litert && !names_tflite(options.output) && !names_chain(options.output))
    fail("{}: --target litert writes TFLite, so the name must end in .tflite", options.output.string());
  if (!for_litert && names_tflite(options.output))
    fail("{}: a model for {} is ONNX; a TFLite file needs --target litert", options.output.string(), rules.name);
  if (options.keep_decode && !options.full_integer)
    fail("--keep-decode goes with --full-integer; without that the decode stays anyway, in float");
  if (options.full_integer && rules.style == Style::fused)
    fail("--full-integer is for --target ort or litert: {} computes activations in float", rules.name);
  if (options.full_integer && !options.keep_float.empty())
    fail("--full-integer leaves no layer in float, so it rules out --keep-float");
  if (options.nms && (options.full_integer || io_type(options) != DType::float32))
    fail("--nms works in float, so it rules out --full-integer and 8-bit --io");
}

DType io_type(const QuantizeOptions& options) {
  const Io codes = target_of(options) == Target::litert ? Io::int8 : Io::uint8;
  const Io io = options.io.value_or(options.full_integer ? codes : Io::floats);
  return io == Io::floats ? DType::float32 : io == Io::int8 ? DType::int8 : DType::uint8;
}

TargetRules rules_for(const QuantizeOptions& options, const ImageInput& input, const Preprocess& preprocess) {
  TargetRules rules = table_for(options);
  rules.per_tensor = options.per_tensor;
  rules.full_integer = options.full_integer;
  rules.coded_outputs = io_type(options) != DType::float32;
  if (rules.style != Style::raw_codes) rules.inputs = known_codings(input, preprocess, rules.symmetric);
  if (engine_for(options).runtime != rules.runtime) {
    rules.integer_layers = nullptr;
    // As int8, LiteRT's weights would saturate on the runtime that checks them. The TFLite writer signs them itself.
    if (rules.runtime == Runtime::litert) rules.final_rewrites.clear();
  }
  return rules;
}

Engine engine_for(const QuantizeOptions& options) {
  const bool on_provider = !options.run.provider.empty();
  return {options.run.runtime.value_or(on_provider ? Runtime::ort : table_for(options).runtime), options.run.provider};
}

std::string checking_runtime(const QuantizeOptions& options) {
  const Engine engine = engine_for(options);
  if (!options.run.runtime && engine.runtime != Runtime::ort && !is_installed(engine.runtime)) {
    const bool for_litert = engine.runtime == Runtime::litert;
    fail("the model is checked on {}, which is not installed. Run `pip install {}`, or check it with --runtime ort",
         table_for(options).name, for_litert ? litert_requirement : "openvino");
  }
  return runtime_name(engine);
}

}  // namespace detquant
