#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "diagnose/inspect/ranges.hpp"
#include "diagnose/layers/suspect.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// Clipping of a tensor and of its channels have the same remedy.
constexpr const char* wider_fix =
    "Widen the range: calibrate on more images, like those that the model will see, and by min-max rather than entropy "
    "or a percentile";
/// About sqrt(1/2): if less of the error remains, clipping causes more of the squared error than rounding does.
constexpr double clipping_share = 0.7;

/// The range that a quantized tensor can represent, and its scale.
struct Held {
  ValueRange range;
  double step = 0;
  bool is_by_channel = false;
};

/// Estimated from the values, since a dump has no quantization parameters.
std::optional<Held> held_by_values(const Tensor& got) {
  constexpr std::size_t most_levels = 256;  // All that 8 bits have.
  std::set<float> levels;
  const auto [low, high] = std::ranges::minmax(got.values<float>());
  for (const float value : got.values<float>()) {
    if (levels.insert(std::round((value - low) / (high - low) * 4096)).second && levels.size() > 2 * most_levels)
      return std::nullopt;
  }
  if (got.size() < 16 * std::ssize(levels)) return std::nullopt;
  return Held{{low, high}, (high - low) / 255};
}

std::optional<Held> held_by(const Suspect& suspect) {
  if (!suspect.study.converted) return held_by_values(suspect.got);
  const Graph& graph = *suspect.study.converted;
  const Node* rounding = suspect.converted_node({"QuantizeLinear", "DynamicQuantizeLinear"});
  if (!rounding) return std::nullopt;
  const std::optional<QParams> qparams = qparams_of(graph, *rounding);
  const Tensor* zero = graph.constant_input(*rounding, 2);
  if (!qparams || !suspect.study.counterparts.at(suspect.deviation.converted).mapping.channels.empty()) {
    const auto [low, high] = std::ranges::minmax(suspect.got.values<float>());
    return Held{{low, high}, (high - low) / 255, true};
  }
  const DType type = zero ? zero->dtype() : DType::uint8;
  const double levels = std::exp2(8 * size_of(type));
  const double lowest = type == DType::int8 || type == DType::int16 ? -levels / 2 : 0;
  return Held{
      {(lowest - qparams->zero_point) * qparams->scale, (lowest + levels - 1 - qparams->zero_point) * qparams->scale},
      qparams->scale};
}

/// How many quantization levels the median channel of a feature map spans.
std::optional<double> median_levels(const Tensor& wanted, double step) {
  const Shape& shape = wanted.shape();
  if (shape.size() != 4 || shape[1] < 4 || shape[2] * shape[3] < 16) return std::nullopt;
  std::vector<double> levels;
  for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
    const auto [low, high] =
        std::ranges::minmax(wanted.values<float>().subspan(channel * shape[2] * shape[3], shape[2] * shape[3]));
    levels.push_back((high - low) / step);
  }
  std::ranges::sort(levels);
  return std::ceil(levels[levels.size() / 2]);
}

/// The source's values, each channel cut off where the converted one ends. Rescaled channels each have their own range.
std::vector<float> clipped_by_channel(const Suspect& suspect) {
  const Shape& shape = suspect.wanted.shape();
  std::vector<float> guess = suspect.wanted.floats();
  const std::size_t area = shape.size() == 4 ? shape[2] * shape[3] : guess.size();
  for (std::size_t start = 0; start < guess.size(); start += area) {
    const auto [low, high] = std::ranges::minmax(suspect.got.values<float>().subspan(start, area));
    for (float& value : std::span(guess).subspan(start, area)) value = std::clamp(value, low, high);
  }
  return guess;
}

/// It has three numbers for each, along one axis or along two.
bool holds_only_keypoints(const Shape& shape, std::int64_t count) {
  const auto has = [&](std::int64_t size) { return std::ranges::count(shape, size) > 0; };
  return count > 0 && (has(3 * count) || (has(count) && has(3)));
}

}  // namespace

std::optional<Explanation> explain_shared_scale(const Suspect& suspect) {
  const std::optional<Held> held =
      suspect.study.score_tensors.contains(suspect.deviation.source) ? held_by(suspect) : std::nullopt;
  if (!held || held->step < coarsest_score_step) return std::nullopt;
  const float high = std::ranges::max(suspect.wanted.values<float>());
  const DetectorModel& model = suspect.study.detector;
  const bool are_keypoints = model.head && holds_only_keypoints(suspect.wanted.shape(), model.head->summary.keypoints);
  return Explanation{
      "shared_scale",
      fmt::format("{} share one 8-bit scale: the values reach {:.3g}, so they move in steps of {:.3g} and {}",
                  are_keypoints ? "key points and their scores" : "boxes and scores", high, held->step,
                  what_scores_become(held->step)),
      are_keypoints ? "Leave the key points' decode in float, as `detquant quantize` does"
                    : "Keep boxes and scores apart, or leave the decode in float, as `detquant quantize` does",
      true, held->range};
}

std::optional<Explanation> explain_range(const Suspect& suspect) {
  const std::optional<Held> held = held_by(suspect);
  const auto [low, high] = std::ranges::minmax(suspect.wanted.values<float>());
  const auto [least, most] = std::ranges::minmax(suspect.got.values<float>());
  const ValueRange range = held ? held->range : ValueRange{least, most};
  const auto clipped = [&](float value) {
    return static_cast<float>(std::clamp<double>(value, range.low, range.high));
  };
  const bool clips = held || suspect.converted_node({"Clip"}) || !suspect.study.converted;
  if (clips && suspect.unexplained_by(clipped) < (held ? clipping_share : explained_share)) {
    return Explanation{"clipped_range",
                       fmt::format("its range of {:.3g} to {:.3g} cuts off values that span {:.3g} to {:.3g}",
                                   range.low, range.high, low, high),
                       wider_fix, true, range};
  }
  if (!held) return std::nullopt;
  if (held->is_by_channel && suspect.unexplained_by(clipped_by_channel(suspect)) < clipping_share)
    return Explanation{"clipped_range", "its channels have ranges of their own, which cut off their largest values",
                       wider_fix, true, range};
  std::string message = fmt::format("8 bits are too coarse for it: one step is {:.3g}", held->step);
  if (const auto levels = median_levels(suspect.wanted, held->step))
    message += fmt::format(", so half of its channels get at most {:g} levels", *levels);
  return Explanation{
      "coarse_range", message,
      "Leave these nodes in float, or run `detquant quantize` on the source, which gives each channel its own range",
      true, range};
}

}  // namespace detquant
