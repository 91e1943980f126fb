#pragma once

#include "algorithms/finetune/finetune.hpp"
#include "validate/image_roles.hpp"

namespace detquant {

/// Absent if these options never train. `model` is the file that will be written, and may be empty.
std::optional<TrainingSetup> training_for(const QuantizeOptions& options, const DetectorModel& detector,
                                          const ImageRoles& images, const Preprocess& preprocess,
                                          const std::filesystem::path& model);

}  // namespace detquant
