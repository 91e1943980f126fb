#include "quantize/loss_meter.hpp"

#include "metrics/bootstrap.hpp"

namespace detquant {

LossMeter::LossMeter(const Detector& detector, const LabelledImages& data, const Preprocess& preprocess,
                     const Workers& workers)
    : detector_(detector),
      data_(data),
      preprocess_(preprocess),
      workers_(workers),
      reference_(detect(detector.source)) {}

std::vector<Detections> LossMeter::detect(const Graph& graph) const {
  return Predictor(detector_, graph).detect_all(data_.images, preprocess_, {}, workers_, "Scoring");
}

Interval LossMeter::loss(const Graph& graph) const {
  return map_difference(data_.truths, detect(graph), reference_, workers_);
}

}  // namespace detquant
