#include "validate/validator.hpp"

#include <cmath>

#include "calibrate/samples.hpp"
#include "detector/extra_outputs.hpp"
#include "graph/output_values.hpp"
#include "metrics/agreement.hpp"
#include "passes/storage/fp16.hpp"
#include "passes/write_model.hpp"
#include "runtime/openvino.hpp"
#include "targets/choose.hpp"

namespace detquant {
namespace {

constexpr double least_agreement = 75;  ///< Below this, differences are more than rounding noise.
/// Agreement only ranks, so scores that all shift leave it alone. They show as detections that cross the threshold.
constexpr double most_changed_share = 0.4;
/// A few always cross it by chance.
constexpr std::size_t chance_changes = 4;
/// Varied copies have few sure detections, so agreement is lower on them, and by chance much lower where they are few.
constexpr double least_varied_agreement = 60;
constexpr std::size_t fewest_varied_detections = 8;

Validation judge_detections(const std::vector<Detections>& reference, const std::vector<Detections>& found, float conf,
                            double least) {
  Validation validation{agreement(reference, found).value_or(0), count_changes(reference, found, conf)};
  const auto [all, missed, extra] = validation.changes;
  if (validation.agreement < least) {
    validation.fault =
        fmt::format("the model is damaged: its agreement with the float model is {:.1f}, and it needs {}",
                    validation.agreement, least);
  } else if (missed + extra > most_changed_share * all + chance_changes) {
    validation.fault = fmt::format(
        "the model is damaged: its scores have shifted, so that at {} it misses {} of {} detections and adds {}", conf,
        missed, all, extra);
  }
  for (const Overlap kind : further_overlaps(found)) {
    const bool is_masks = kind == Overlap::masks;
    const std::optional<double> own = agreement(reference, found, kind);
    (is_masks ? validation.mask_agreement : validation.keypoint_agreement) = own;
    if (validation.fault.empty() && own && *own < least)
      validation.fault =
          fmt::format("the model is damaged: its {} agree with the float model's at {:.1f}, and they need {}",
                      is_masks ? "masks" : "key points", *own, least);
  }
  return validation;
}

Validation with_varied(Validation validation, const Validation& varied) {
  validation.varied_agreement = varied.agreement;
  if (validation.fault.empty() && !varied.fault.empty())
    validation.fault = "on copies of the images with other framing, contrast and colours, " + varied.fault;
  return validation;
}

std::vector<ExtraColumns> all_outputs(const DetectorModel& detector) {
  std::vector<ExtraColumns> outputs;
  for (const std::string& name : detector.source.output_names()) outputs.push_back({name});
  return outputs;
}

std::vector<float> values_in(const Tensor& tensor, const ExtraColumns& part) {
  std::vector<float> all = tensor.floats();
  if (part.first == 0) return all;
  const Shape& shape = tensor.shape();
  const std::int64_t inner = element_count({shape.begin() + part.axis + 1, shape.end()});
  std::vector<float> values;
  for (std::int64_t index = 0; index < std::ssize(all); ++index) {
    if (index / inner % shape[part.axis] >= part.first) values.push_back(all[index]);
  }
  return values;
}

}  // namespace

Validator::Validator(const DetectorModel& detector, ImageSet images, const Preprocess& preprocess, float conf,
                     Engine engine, const Workers& workers)
    : detector_(detector),
      images_(std::move(images)),
      preprocess_(preprocess),
      conf_(conf),
      engine_(std::move(engine)),
      workers_(workers),
      copies_(varied_copies(images_, detector.input, workers)) {
  for (const Image& copy : copies_) varied_.emplace_back(&copy);
  if (!detector.head) return;
  const Predictor source(detector, detector.source);
  reference_ = detect(source, images_);
  varied_reference_ = detect(source, varied_);
  has_detections_ = agreement(reference_, reference_).has_value();
}

std::vector<Detections> Validator::detect(const Predictor& predictor, const ImageSet& images) const {
  return predictor.detect_all(images, preprocess_, {.conf = std::min(conf_, 0.01F)}, workers_, "Checking");
}

std::set<int> Validator::classes_seen() const {
  std::set<int> classes;
  for (const Detections& image : reference_) {
    for (const Detection& detection : image) {
      if (detection.score >= conf_) classes.insert(detection.label);
    }
  }
  return classes;
}

Validation Validator::run(const Graph& graph) const {
  Validation validation = on_engine(graph, engine_);
  const std::optional<Engine> coarse = bf16_engine(engine_);
  if (!coarse) return validation;
  const Validation in_bf16 = on_engine(graph, *coarse);
  validation.bf16_agreement = in_bf16.agreement;
  if (validation.fault.empty() && !in_bf16.fault.empty()) {
    validation.fault = fmt::format("in bfloat16, which the runtime uses on this CPU unless {} is f32, {}",
                                   openvino_precision, in_bf16.fault);
  }
  return validation;
}

Validation Validator::on_engine(const Graph& graph, const Engine& engine) const {
  if (!has_detections_) return by_tensors(detector_.input, graph, engine, all_outputs(detector_));
  Validation validation = by_detections({detector_, graph, engine});
  const std::vector<ExtraColumns> others = beyond_detections(detector_);
  if (validation.fault.empty() && !others.empty())
    validation.fault = by_tensors(detector_.input, graph, engine, others).fault;
  return validation;
}

Validation Validator::run(const DetectorModel& packaged, const Validation& before) const {
  const bool has_same_outputs = packaged.source.output_names() == detector_.source.output_names();
  if (!has_detections_)
    return has_same_outputs ? by_tensors(packaged.input, packaged.source, packaged.engine, all_outputs(detector_))
                            : before;
  Validation validation = by_detections(Predictor(packaged));
  if (validation.fault.empty()) validation.fault = before.fault;
  validation.bf16_agreement = before.bf16_agreement;
  if (!validation.keypoint_agreement) validation.keypoint_agreement = before.keypoint_agreement;
  if (!validation.mask_agreement) validation.mask_agreement = before.mask_agreement;
  return validation;
}

Validation Validator::by_detections(const Predictor& predictor) const {
  Validation validation = judge_detections(reference_, detect(predictor, images_), conf_, least_agreement);
  if (count_changes(varied_reference_, varied_reference_, conf_).reference < fewest_varied_detections)
    return validation;
  return with_varied(validation,
                     judge_detections(varied_reference_, detect(predictor, varied_), conf_, least_varied_agreement));
}

Validation Validator::by_tensors(const ImageInput& its_input, const Graph& graph, const Engine& engine,
                                 const std::vector<ExtraColumns>& parts) const {
  const Validation validation = by_tensors(images_, its_input, graph, engine, parts);
  if (varied_.empty() || detector_.head) return validation;
  return with_varied(validation, by_tensors(varied_, its_input, graph, engine, parts));
}

/// 100 less the error of the worst output, in percent of how much that output varies.
Validation Validator::by_tensors(const ImageSet& images, const ImageInput& its_input, const Graph& graph,
                                 const Engine& engine, const std::vector<ExtraColumns>& parts) const {
  struct Sums {
    double error = 0;
    double spread = 0;
  };
  const Session source(for_accuracy(detector_.source));
  const Session quantized(for_accuracy(suited_to(engine, graph, detector_.input.blank()), engine), {.engine = engine});
  const OutputValues source_values(detector_.source);
  const OutputValues quantized_values(graph);
  const ImageInput& input = detector_.input;
  std::vector<std::map<std::string, Sums>> batches(input.batches(images));
  workers_.for_each("Checking", batches.size(), [&](std::size_t batch) {
    const std::vector<NumberedImage> loaded = input.load_batch(images, batch);
    const Tensors results = quantized_values.of(quantized.run(its_input.feed(loaded, preprocess_)));
    const Tensors references = source_values.of(source.run(input.feed(loaded, preprocess_)));
    for (const ExtraColumns& part : parts) {
      const std::string& name = part.tensor;
      if (!references.contains(name)) continue;
      const std::vector<float> right = values_in(references.at(name), part);
      std::vector<float> got = values_in(results.at(name), part);
      got.resize(right.size());
      double mean = 0;
      for (const float value : right) mean += value / static_cast<double>(right.size());
      Sums& sums = batches[batch][name];
      for (std::size_t index = 0; index < right.size(); ++index) {
        sums.error += std::pow(got[index] - right[index], 2);
        sums.spread += std::pow(right[index] - (right.size() > 1 ? mean : 0), 2);
      }
    }
  });
  Validation validation{100};
  for (const auto& [name, first] : batches.front()) {
    Sums total;
    for (const auto& batch : batches)
      total = {total.error + batch.at(name).error, total.spread + batch.at(name).spread};
    const double closeness = total.error == 0 ? 100 : std::fmax(0, 100 * (1 - std::sqrt(total.error / total.spread)));
    if (closeness >= validation.agreement) continue;
    validation.agreement = closeness;
    if (closeness < least_agreement)
      validation.fault = fmt::format("the model is damaged: its output '{}' is off by {:.0f}%", name, 100 - closeness);
  }
  return validation;
}

}  // namespace detquant
