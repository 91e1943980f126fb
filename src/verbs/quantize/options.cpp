#include <cmath>
#include <filesystem>

#include "chain/source.hpp"
#include "verbs/checks.hpp"
#include "verbs/quantize/stages.hpp"

namespace detquant {
namespace {

void check_fp16_options(const QuantizeOptions& options) {
  const std::pair<const char*, bool> int8_flags[] = {{"--per-tensor", options.per_tensor},
                                                     {"--full-integer", options.full_integer},
                                                     {"--keep-decode", options.keep_decode},
                                                     {"--activations", options.activations.has_value()},
                                                     {"--io", options.io.value_or(Io::floats) != Io::floats},
                                                     {"--plan", !options.plan.empty()},
                                                     {"--save-plan", !options.save_plan.empty()},
                                                     {"--max-drop", options.max_drop.has_value()},
                                                     {"--hard-swish", options.hard_swish},
                                                     {"--effort thorough", options.effort == Effort::thorough},
                                                     {"--without", !options.without.empty()}};
  for (const auto& [flag, is_given] : int8_flags) {
    if (is_given) fail("{} is for INT8, and has no meaning with --precision fp16", flag);
  }
}

void check_accelerator_options(const QuantizeOptions& options) {
  if (options.keep_decode && !options.full_integer)
    fail("--keep-decode goes with --full-integer; without that the decode stays anyway, in float");
  if (options.full_integer && !options.keep_float.empty())
    fail("--full-integer leaves no layer in float, so it rules out --keep-float");
  if (options.nms && (options.full_integer || io_type(options) != DType::float32))
    fail("--nms works in float, so it rules out --full-integer and 8-bit --io");
}

void check_training_options(const QuantizeOptions& options) {
  if (options.minutes && options.steps) fail("--minutes and --steps each say how long to train; pass one of them");
  if (options.minutes && !(*options.minutes > 0 && std::isfinite(*options.minutes)))
    fail("--minutes must be more than 0");
  if (options.steps == std::size_t{0}) fail("--steps must be 1 or more");
  if ((options.minutes || options.steps) && !may_train(options))
    fail("{} is for training, which needs --effort thorough", options.minutes ? "--minutes" : "--steps");
}

}  // namespace

void check_quantize_options(const QuantizeOptions& options) {
  if (options.precision == Precision::fp16) check_fp16_options(options);
  if (names_chain(options.output) && (!is_chain(options.model) || !options.from.empty() || !options.to.empty()))
    fail("{}: only a whole chain is written as a chain; `detquant slice --at` makes one", options.output.string());
  check_target_options(options);
  check_accelerator_options(options);
  check_training_options(options);
  if (options.hard_swish && options.effort == Effort::quick)
    fail("--hard-swish searches, which --effort quick does not");
  if (options.limit == 0) fail("--limit must be 1 or more");
  if (!(options.conf > 0 && options.conf < 1)) fail("--conf must be between 0 and 1");
  check_detection_options({options.conf, options.iou, options.max_det});
  if (options.val.empty() != labels_for(options.val, options.labels).empty()) fail("--val and --labels go together");
  if (options.max_drop && options.val.empty()) fail("--max-drop needs labelled images: pass --val and --labels");
  if (options.max_drop && !(*options.max_drop >= 0)) fail("--max-drop must be 0 or more");
  if (options.max_drop && options.effort == Effort::quick) fail("--max-drop searches, which --effort quick does not");
}

std::filesystem::path output_path(const QuantizeOptions& options, std::filesystem::path stem, bool as_chain) {
  if (!options.output.empty() || options.model.bytes) return options.output;
  stem += options.precision == Precision::fp16 ? ".fp16" : ".int8";
  return stem += as_chain ? ".yaml" : target_for(options).writes_tflite ? ".tflite" : ".onnx";
}

}  // namespace detquant
