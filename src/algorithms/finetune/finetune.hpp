#pragma once

#include <filesystem>
#include <optional>

#include "algorithms/context.hpp"
#include "detector/detector.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

struct TrainingSetup {
  Samples samples;
  Samples held_out;
  std::optional<std::size_t> steps;  ///< Else it trains for `seconds`.
  double seconds = 0;
  bool is_unconditional = false;  ///< Else only a model that is over its budget is trained.
  Engine engine;
  std::uint32_t images_checksum = 0;
  std::filesystem::path progress_file;  ///< Where a second run finds what an interrupted one had done. May be empty.
};

struct Finetuned {
  TrainingSummary summary;
  /// The few with the least held-out loss, the best first. Each has less than the model that they started from.
  std::vector<std::pair<TrainingPoint, QModel>> models;
};

/// Quantization-aware training against the float model. It keeps each layer's precision and all that the target needs,
/// so the model stays as fast.
Finetuned finetune(const QModel& model, const DetectorModel& detector, const TrainingSetup& setup,
                   const Context& context);

}  // namespace detquant
