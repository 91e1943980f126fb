#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/workers.hpp"
#include "detector/postprocess/postprocessor.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// The graph with these tensors of the normalised one. If it lacks any, it goes through `spell_out` first.
Graph with_tensors(const Graph& graph, const Names& tensors);

/// Runs a detector, or any graph made from it, from images to detections. The graph runs exactly as it was written.
class Predictor {
 public:
  /// The model as it was given, on its own engine.
  explicit Predictor(const DetectorModel& detector) : Predictor(detector, detector.source, detector.engine) {}
  Predictor(const DetectorModel& detector, const Graph& graph, const Engine& engine = {}, int threads = 1);

  /// For up to one batch of images.
  std::vector<Detections> detect(std::span<const NumberedImage> images, const Preprocess& preprocess,
                                 const DetectionOptions& options) const;

  /// The two stages of `detect`.
  std::vector<Candidates> candidates(std::span<const NumberedImage> images, const Preprocess& preprocess) const;
  const Postprocessor& postprocessor() const { return postprocessor_; }

  std::vector<Detections> detect_all(const ImageSet& images, const Preprocess& preprocess,
                                     const DetectionOptions& options, const Workers& workers,
                                     std::string_view stage) const;

 private:
  ImageInput input_;
  Postprocessor postprocessor_;
  Session model_;
};

}  // namespace detquant
