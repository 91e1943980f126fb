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
  std::optional<double> varied_agreement;  ///< On the varied copies, if the float model detects enough in them.
  std::string damage;                      ///< What is wrong, in a sentence; empty if nothing is.
};

/// Compares quantized graphs with the float model on the real runtime, on images that the fit has not seen,
/// and on varied copies of them. Those stand for the photos that the user did not give.
class Check {
 public:
  Check(const Detector& detector, ImageSet images, const Preprocess& preprocess, float conf, Engine engine,
        const Workers& workers);
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;

  Checked run(const Graph& graph) const;
  /// For a finished model, on its own engine. What it no longer shows stays as it was found `before`.
  Checked run(const Detector& made, const Checked& before) const;
  /// The float model detects nothing in the images at the threshold, so that nothing that matters can be compared.
  bool is_blind() const { return detector_.head && classes_seen().empty(); }
  std::size_t varied_images() const { return varied_.size(); }

  /// Those that the float model detects in the images.
  std::set<int> classes_seen() const;

 private:
  std::vector<Detections> detect(const Predictor& predictor, const ImageSet& images) const;
  Checked by_tensors(const ImageInput& its_input, const Graph& graph, const Engine& engine,
                     const std::vector<ExtraColumns>& parts) const;
  Checked by_detections(const Predictor& predictor) const;
  Checked by_tensors(const ImageSet& images, const ImageInput& its_input, const Graph& graph, const Engine& engine,
                     const std::vector<ExtraColumns>& parts) const;

  const Detector& detector_;
  ImageSet images_;
  Preprocess preprocess_;
  float conf_;
  Engine engine_;
  const Workers& workers_;
  std::vector<Image> copies_;
  ImageSet varied_;  ///< It points to those.
  std::vector<Detections> reference_;
  std::vector<Detections> varied_reference_;
  bool has_detections_ = false;
};

}  // namespace detquant
