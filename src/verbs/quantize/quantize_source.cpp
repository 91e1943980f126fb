#include <limits>

#include "algorithms/algorithms.hpp"
#include "calibrate/samples.hpp"
#include "diagnose/boxes/label_mistakes.hpp"
#include "fp16/convert.hpp"
#include "validate/training.hpp"
#include "verbs/quantize/stages.hpp"

namespace detquant {
namespace {

Quantized in_fp16(const Task& task, const Source& source, const Samples& samples, const Validator& validator) {
  Fp16Model model = convert_to_fp16(source.detector, samples, task.options.keep_float, task.workers);
  Validation validation = validator.run(model.graph);
  return {{{std::move(model.graph)}, std::move(validation)}, std::move(model.summary)};
}

std::optional<Budget> budget_for(const Task& task, const Source& source) {
  const QuantizeOptions& options = task.options;
  if (options.val.empty() || !may_train(options)) return std::nullopt;
  Budget budget{options.max_drop.value_or(std::numeric_limits<double>::infinity()),
                LossMeter(source.detector, source.images.search, source.preprocess(), task.engine, task.workers)};
  check_labels_belong(labels_for(options.val, options.labels), source.images.search, budget.meter.reference(),
                      source.detector);
  return budget;
}

}  // namespace

Quantized quantize_source(const Task& task, const Source& source, DecodeForm decode, const Validator& validator) {
  const QuantizeOptions& options = task.options;
  const DetectorModel& detector = source.detector;
  const bool may_augment = methods_for(options.effort, options.without).at("augmentation");
  const Samples samples =
      calibration_samples(source.images.calibration, detector.input, source.preprocess(), may_augment);
  if (options.precision == Precision::fp16) return in_fp16(task, source, samples, validator);

  Recipe recipe = recipe_for(options, detector.input, source.preprocess());
  recipe.rules.quantized_tail = decode == DecodeForm::integer && !options.keep_decode;
  const std::optional<TrainingSetup> training =
      training_for(options, detector, source.images, source.preprocess(), source.files.model);
  Quantizer quantizer(detector, samples, recipe, options, task.workers);
  if (!has_learned_scales(detector))
    warn_of_coverage(detector, quantizer.classes_seen(), validator.classes_seen(), task.warnings);
  return {.attempt = first_acceptable(quantizer, validator, budget_for(task, source), training),
          .is_confirmed = recipe.integer_layers != nullptr,
          .progress_file = training ? training->progress_file : std::filesystem::path()};
}

}  // namespace detquant
