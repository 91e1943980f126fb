#include "algorithms/finetune/distillation.hpp"

#include <cmath>
#include <numeric>

#include "autograd/decode.hpp"
#include "autograd/output_gradients.hpp"
#include "detector/anatomy.hpp"
#include "detector/extra_outputs.hpp"

namespace detquant {
namespace {

/// The logit is softened by these at both ends, where a score hardly moves mAP and the slope has no bound.
constexpr double low_margin = 0.005;
constexpr double high_margin = 0.05;
/// Past this, an error counts by its size and not by its square, so that no one candidate steers a step.
constexpr double huber_limit = 0.5;
/// Of each further tensor, against the detections.
constexpr double part_share = 0.5;

/// Adds a difference's Huber loss to the total, and returns its slope.
double add_huber(double difference, double weight, double& total) {
  const double bounded = std::clamp(difference, -huber_limit, huber_limit);
  total += weight * bounded * (2 * difference - bounded);
  return 2 * weight * bounded;
}

struct DetectionError {
  double error = 0;
  std::vector<double> row_weights;  ///< For each candidate, over all its classes.
};

DetectionError compare_detections(const Distillation::Outputs& source, const Distillation::Outputs& model, double gain,
                                  Distillation::Outputs* gradients) {
  const auto boxes = source[0].values<float>();
  const auto scores = source[1].values<float>();
  const auto classes = static_cast<std::size_t>(source[1].shape()[2]);
  Tensor either(DType::float32, source[1].shape());
  std::ranges::transform(scores, model[1].values<float>(), either.writable<float>().begin(),
                         [](float one, float other) { return std::max(one, other); });
  const auto logit = [](double score) { return std::log((score + low_margin) / (1 + high_margin - score)); };
  const auto score_at = [](std::span<const float> all, std::size_t place) { return std::clamp(all[place], 0.F, 1.F); };

  DetectionError result{.row_weights = std::vector<double>(boxes.size() / 4)};
  for (const auto& [place, weight, side_gains] : weigh_candidates(source[0], either)) {
    result.row_weights[place / classes] += weight;
    const double score = score_at(model[1].values<float>(), place);
    const double slope = add_huber(logit(score) - logit(score_at(scores, place)), weight, result.error);
    if (gradients)
      (*gradients)[1].writable<float>()[place] =
          static_cast<float>(gain * slope * (1 / (score + low_margin) + 1 / (1 + high_margin - score)));
    for (std::size_t side = 0; side < 4; ++side) {
      const std::size_t at = place / classes * 4 + side;
      const double side_gain = side_gains[side % 2];
      const double side_slope = add_huber(side_gain * (model[0].values<float>()[at] - boxes[at]), weight, result.error);
      if (gradients) (*gradients)[0].writable<float>()[at] += static_cast<float>(gain * side_slope * side_gain);
    }
  }
  return result;
}

/// A further tensor as rows and columns. If its rows are not the candidates, it counts as one column.
struct Table {
  Table(const Shape& shape, const ExtraColumns& part, std::int64_t candidates) {
    const std::int64_t size = element_count(shape);
    std::size_t axis = part.axis;
    if (part.first == 0 && shape.size() == 3) axis = size == candidates * shape[2] ? 2 : 1;
    has_candidates = axis < shape.size() && size == candidates * shape[axis];
    if (!has_candidates && part.first == 0) return;
    first = part.first;
    columns = shape[axis];
    inner = element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end()});
  }

  std::size_t column(std::size_t place) const { return place / inner % columns; }
  std::size_t row(std::size_t place) const { return place / inner / columns * inner + place % inner; }

  bool has_candidates = false;
  std::size_t first = 0;
  std::size_t columns = 1;
  std::size_t inner = 1;
};

}  // namespace

Distillation::Distillation(const DetectorModel& detector, const FusedGraph& source) : detector_(detector) {
  if (detector.head) parts_ = beyond_detections(detector);
  for (const std::string& name : detector.head ? Names{} : find_anatomy(source.graph).head_inputs)
    parts_.push_back({name});
  // After a selection the rows of two models are in different orders.
  const bool selects = detector.head && detector.head->summary.selection != "none";
  std::erase_if(parts_, [&](const ExtraColumns& part) {
    const auto type = source.shapes.find(part.tensor);
    return type == source.shapes.end() || type->second.dtype != DType::float32 ||
           (selects && !type->second.is_feature_map());
  });
}

Names Distillation::add_outputs(Graph& graph) const {
  Names names;
  if (detector_.head) {
    const Decoded decoded = add_decode(graph, *detector_.head);
    names = {decoded.boxes, decoded.scores};
  }
  for (const ExtraColumns& part : parts_) names.push_back(part.tensor);
  graph = slice(graph, graph.inputs, names);
  return names;
}

Distillation::Errors Distillation::compare(const Outputs& source, const Outputs& model, Outputs* gradients) const {
  const auto gain_of = [&](std::size_t error) { return gradients ? gains_[error] : 0; };
  const DetectionError detections =
      detector_.head ? compare_detections(source, model, gain_of(0), gradients) : DetectionError{};
  Errors errors{{detections.error, 1}};
  for (std::size_t index = source.size() - parts_.size(); const ExtraColumns& part : parts_) {
    const Table table(source[index].shape(), part, std::ssize(detections.row_weights));
    const auto right = source[index].values<float>();
    const auto got = model[index].values<float>();
    const std::span<float> slopes = gradients ? (*gradients)[index].writable<float>() : std::span<float>();
    const std::size_t first_error = errors.size();
    const std::size_t count = table.columns - table.first;
    errors.resize(first_error + count, {0, part_share / static_cast<double>(count)});
    for (std::size_t place = 0; place < right.size(); ++place) {
      const double weight = table.has_candidates ? detections.row_weights[table.row(place)] : 1;
      if (weight == 0 || table.column(place) < table.first) continue;
      const std::size_t error = first_error + table.column(place) - table.first;
      const double difference = got[place] - right[place];
      errors[error].sum += weight * difference * difference;
      if (gradients) slopes[place] = static_cast<float>(2 * gain_of(error) * weight * difference);
    }
    ++index;
  }
  return errors;
}

Distillation::Errors Distillation::errors(const Outputs& source, const Outputs& model) const {
  return compare(source, model, nullptr);
}

void Distillation::start_from(const Errors& errors) {
  double shares = 0;
  for (const Error& error : errors) shares += std::isnormal(error.sum) ? error.share : 0;
  gains_.clear();
  for (const Error& error : errors) gains_.push_back(std::isnormal(error.sum) ? error.share / shares / error.sum : 0);
}

double Distillation::loss(const Errors& errors) const {
  if (std::ranges::count(gains_, 0) == std::ssize(gains_)) return 1;
  return std::transform_reduce(errors.begin(), errors.end(), gains_.begin(), 0.0, std::plus(),
                               [](const Error& error, double gain) { return gain == 0 ? 0 : gain * error.sum; });
}

Distillation::Outputs Distillation::gradients(const Outputs& source, const Outputs& model) const {
  Outputs gradients;
  for (const Tensor& output : model) gradients.emplace_back(DType::float32, output.shape());
  compare(source, model, &gradients);
  return gradients;
}

}  // namespace detquant
