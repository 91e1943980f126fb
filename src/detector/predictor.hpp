#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/workers.hpp"
#include "detector/detector.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// Runs a detector, or any graph with the same inputs and outputs, from images to detections.
class Predictor {
 public:
  Predictor(const Detector& detector, const Graph& graph);

  /// For up to one batch of images.
  std::vector<Detections> detect(std::span<const Image> images, const Preprocess& preprocess,
                                 const DetectionOptions& options) const;

  std::vector<Detections> detect_all(const ImageSet& images, const Preprocess& preprocess,
                                     const DetectionOptions& options, const Workers& workers,
                                     std::string_view stage) const;

 private:
  ImageInput input_;
  Suppression suppression_;
  Decoded decoded_;
  Session model_;
  Session decode_;
};

/// One image's part of a batch, with a batch dimension of 1.
Tensor batch_item(const Tensor& batch, std::size_t index);

}  // namespace detquant
