#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// Fails if a sound model's detections show that the labels are not for these images, or that their classes are
/// numbered in another way. Any mAP from them would be wrong.
void check_labels_belong(const std::filesystem::path& labels, const LabelledImages& data,
                         const std::vector<Detections>& found, const DetectorModel& detector);

}  // namespace detquant
