#include "validate/loss_meter.hpp"

#include "metrics/bootstrap.hpp"

namespace detquant {

LossMeter::LossMeter(const Detector& detector, const LabelledImages& data, const Preprocess& preprocess, Engine engine,
                     const Workers& workers)
    : detector_(detector),
      data_(data),
      preprocess_(preprocess),
      engine_(std::move(engine)),
      workers_(workers),
      reference_(detect({detector, detector.source})) {}

std::vector<Detections> LossMeter::detect(const Predictor& predictor) const {
  return predictor.detect_all(data_.images, preprocess_, {}, workers_, "Scoring");
}

Interval LossMeter::loss(const Predictor& quantized) const {
  return map_difference(data_.ground_truths, detect(quantized), reference_, workers_);
}

}  // namespace detquant
