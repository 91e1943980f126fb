#include "validate/training.hpp"

#include "algorithms/algorithms.hpp"
#include "algorithms/finetune/history.hpp"
#include "calibrate/samples.hpp"
#include "core/stamp.hpp"
#include "quantizer/quantizer.hpp"

namespace detquant {
namespace {

constexpr double usual_minutes = 10;
/// For --max-drop alone. It is about a minute for a small detector, and gives the same model every time.
constexpr std::size_t steps_for_budget = 120;
/// The first few samples stand for the images.
constexpr std::size_t samples_in_checksum = 8;

std::uint32_t checksum_of(const Samples& samples, std::size_t images) {
  auto sum = static_cast<std::uint32_t>(images);
  for (std::size_t sample = 0; sample < std::min(samples.count, samples_in_checksum); ++sample) {
    for (const auto& [name, tensor] : samples.load(sample))
      sum = checksum({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()}, sum);
  }
  return sum;
}

}  // namespace

std::optional<TrainingSetup> training_for(const QuantizeOptions& options, const DetectorModel& detector,
                                          const ImageRoles& images, const Preprocess& preprocess,
                                          const std::filesystem::path& model) {
  const Methods methods = methods_for(options.effort, options.without);
  if (!may_train(options) || !methods.at("training") || has_learned_scales(detector)) return std::nullopt;
  TrainingSetup setup{
      .samples = training_samples(images.training, detector.input, preprocess, methods.at("augmentation")),
      .held_out = held_out_samples(images.validation, detector.input, preprocess),
      .steps = options.steps,
      .seconds = 60 * options.minutes.value_or(usual_minutes),
      .is_unconditional = options.effort == Effort::thorough};
  if (!setup.is_unconditional && !options.minutes) setup.steps = options.steps.value_or(steps_for_budget);
  if (!options.run.provider.empty()) setup.engine = engine_of(options.run, Runtime::ort);
  setup.images_checksum = checksum_of(setup.samples, images.training.size());
  if (!model.empty()) check_history_file(setup.progress_file = progress_file_for(model));
  return setup;
}

}  // namespace detquant
