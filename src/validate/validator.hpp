#pragma once

#include <set>
#include <string>
#include <vector>

#include "detector/postprocess/predictor.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

struct Validation {
  double agreement = 0;
  DetectionChanges changes;
  std::optional<double> varied_agreement;  ///< On the varied copies, if the float model detects enough in them.
  std::optional<double> bf16_agreement;    ///< If the runtime rounds floats to bfloat16 on this CPU unless told not to.
  std::optional<double> keypoint_agreement;
  std::optional<double> mask_agreement;
  std::string fault;  ///< What is wrong, in a sentence; empty if nothing is.
};

/// Compares quantized graphs with the float model on the real runtime, on images that calibration has not seen,
/// and on varied copies of them. Those stand for the photos that the user did not give.
class Validator {
 public:
  Validator(const DetectorModel& detector, ImageSet images, const Preprocess& preprocess, float conf, Engine engine,
            const Workers& workers);
  Validator(const Validator&) = delete;
  Validator& operator=(const Validator&) = delete;

  Validation run(const Graph& graph) const;
  /// For a packaged model, on its own engine. For outputs that it no longer has, the result from `before` stands.
  Validation run(const DetectorModel& packaged, const Validation& before) const;
  /// The float model detects nothing in the images at the threshold, so that nothing that matters can be compared.
  bool is_blind() const { return detector_.head && classes_seen().empty(); }

  /// Those that the float model detects in the images.
  std::set<int> classes_seen() const;

 private:
  std::vector<Detections> detect(const Predictor& predictor, const ImageSet& images) const;
  Validation by_tensors(const ImageInput& its_input, const Graph& graph, const Engine& engine,
                        const std::vector<ExtraColumns>& parts) const;
  Validation on_engine(const Graph& graph, const Engine& engine) const;
  Validation by_detections(const Predictor& predictor) const;
  Validation by_tensors(const ImageSet& images, const ImageInput& its_input, const Graph& graph, const Engine& engine,
                        const std::vector<ExtraColumns>& parts) const;

  const DetectorModel& detector_;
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
