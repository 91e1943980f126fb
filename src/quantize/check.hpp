#pragma once

#include <set>
#include <string>
#include <vector>

#include "detector/predictor.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

struct Checked {
  double agreement = 0;
  DetectionChanges changes;
  std::string damage;  ///< What is wrong, in a sentence; empty if nothing is.
};

/// Compares quantized graphs with the float model on the real runtime, on images that the fit has not seen.
class Check {
 public:
  Check(const Detector& detector, ImageSet images, const Preprocess& preprocess, float conf, Engine engine,
        const Workers& workers);

  Checked run(const Graph& graph) const;
  /// For a finished model, on its own engine. What it no longer shows stays as it was found `before`.
  Checked run(const Detector& made, const Checked& before) const;
  /// The float model detects nothing in the images, so that only the output tensors can be compared.
  bool is_blind() const { return detector_.head && !has_detections_; }

  /// Those that the float model detects in the images.
  std::set<int> classes_seen() const;

 private:
  std::vector<Detections> detect(const Predictor& predictor) const;
  Checked by_detections(const Predictor& predictor) const;
  Checked by_tensors(const ImageInput& its_input, const Graph& graph, const Engine& engine,
                     const std::vector<ExtraColumns>& parts) const;

  const Detector& detector_;
  ImageSet images_;
  Preprocess preprocess_;
  float conf_;
  Engine engine_;
  const Workers& workers_;
  std::vector<Detections> reference_;
  bool has_detections_ = false;
};

}  // namespace detquant
