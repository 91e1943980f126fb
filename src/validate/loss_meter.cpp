#include "validate/loss_meter.hpp"

#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"

namespace detquant {

LossMeter::LossMeter(const DetectorModel& detector, const LabelledImages& data, const Preprocess& preprocess,
                     Engine engine, const Workers& workers)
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
  const std::vector<Detections> found = detect(quantized);
  Interval worst = map_difference(data_.ground_truths, found, reference_, workers_);
  for (const Overlap kind : further_overlaps(found)) {
    if (!task_score(data_.ground_truths, reference_, kind)) continue;
    const Interval loss = map_difference(data_.ground_truths, found, reference_, workers_, kind);
    if (loss.value > worst.value) worst = loss;
  }
  return worst;
}

}  // namespace detquant
