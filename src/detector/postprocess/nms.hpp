#pragma once

#include <functional>

#include "core/tensor.hpp"
#include "data/box.hpp"
#include "detquant/options.hpp"

namespace detquant {

enum class Suppression { per_class, none };

/// One image's detections from boxes[1,N,4] (corners) and scores[1,N,C]. Every class of a box is a candidate, and the
/// best 3000 of them go through `restore` and then compete. Scores of 0 and values that are not finite do not.
/// Those that have an oriented box compete by that.
Detections select_detections(const Tensor& boxes, const Tensor& scores, const DetectionOptions& options,
                             Suppression suppression, const std::function<Box(const Box&)>& restore,
                             const std::function<std::optional<OrientedBox>(std::size_t row)>& oriented_box = {});

}  // namespace detquant
