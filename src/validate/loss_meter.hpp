#pragma once

#include "detector/postprocess/predictor.hpp"
#include "detquant/interval.hpp"

namespace detquant {

/// Measures the mAP that quantized graphs lose against the float model, on labelled images.
class LossMeter {
 public:
  LossMeter(const DetectorModel& detector, const LabelledImages& data, const Preprocess& preprocess, Engine engine,
            const Workers& workers);

  /// The float model's detections.
  const std::vector<Detections>& reference() const { return reference_; }
  Interval loss(const Graph& graph) const { return loss({detector_, graph, engine_}); }
  Interval loss(const Predictor& quantized) const;

 private:
  std::vector<Detections> detect(const Predictor& predictor) const;

  const DetectorModel& detector_;
  const LabelledImages& data_;
  Preprocess preprocess_;
  Engine engine_;
  const Workers& workers_;
  std::vector<Detections> reference_;
};

}  // namespace detquant
