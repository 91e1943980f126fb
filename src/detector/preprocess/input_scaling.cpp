#include "detector/preprocess/input_scaling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "detector/preprocess/conventions.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

using Range = std::pair<float, float>;

/// Calibration may have missed the darkest and the brightest pixels.
constexpr float least_held_share = 0.8F;
/// A range that is symmetric about 0 leaves half of its quantized values unused by 0..1.
constexpr float least_used_share = 0.45F;

/// What the nodes before the first layer do to a value, on average over the channels.
struct Prelude {
  float gain = 1;
  float offset = 0;
  bool swaps_channels = false;
};

bool reverses_three(const Graph& graph, const Shapes& shapes, const Node& node) {
  const Tensor* places = graph.constant_input(node, node.is("Gather") ? 1 : 4);
  const Shape& shape = shapes.at(node.inputs[0]).shape;
  if (!places || shape != shapes.at(node.output()).shape) return false;
  if (node.is("Gather")) return places->integers() == Ints{2, 1, 0};
  const Tensor* axes = graph.constant_input(node, 3);
  if (!node.is("Slice") || !axes || places->integers() != Ints{-1}) return false;
  const std::int64_t axis = axes->integers().front();
  return shape[axis < 0 ? axis + shape.size() : axis] == 3;
}

Prelude find_prelude(const Graph& graph, const Shapes& shapes, std::string tensor) {
  const Links links(graph);
  Prelude prelude;
  for (const Node* node = links.sole_reader(tensor); node; node = links.sole_reader(tensor = node->output())) {
    if (reverses_three(graph, shapes, *node)) prelude.swaps_channels = !prelude.swaps_channels;
    if (rearranges(*node) || restates(*node) || node->is_any({"Resize", "Pad"})) continue;
    if (!node->is_any({"Add", "Sub", "Mul", "Div"})) break;
    const bool comes_first = node->inputs[0] == tensor;
    const Tensor* constant = graph.constant_input(*node, comes_first ? 1 : 0);
    if (!constant || (!comes_first && node->is_any({"Sub", "Div"}))) break;
    const std::vector<float> numbers = constant->floats();
    const float mean = std::reduce(numbers.begin(), numbers.end()) / numbers.size();
    const float factor = node->is("Mul") ? mean : node->is("Div") ? 1 / mean : 1;
    prelude.gain *= factor;
    prelude.offset = prelude.offset * factor + (node->is("Add") ? mean : node->is("Sub") ? -mean : 0);
  }
  return prelude;
}

/// Networks take values of about 1, or bytes. So a division by 58 or by 255, or taking off a mean of 100, shows that
/// bytes come in. Multiplying by 255, or centring with a small gain, shows that 0..1 does.
std::optional<Preprocess> scaling_before(const Prelude& prelude) {
  constexpr float large = 16;  // Midway between a gain of 1 and one of 255, on a log scale.
  if (prelude.gain < 1 / large || (prelude.gain < large && prelude.offset < -2 * large)) return conventions::bytes;
  if (prelude.gain > large || (prelude.gain >= 1 && prelude.offset < 0)) return conventions::unit;
  return std::nullopt;
}

/// The real range of an 8-bit input, or of a float one that goes straight into a QuantizeLinear.
std::optional<Range> quantized_range(const DetectorModel& detector) {
  const Graph& graph = detector.source;
  std::optional<QParams> qparams = detector.input.format.qparams;
  DType dtype = detector.input.format.dtype;
  const Links links(graph);
  const Node* reader = links.sole_reader(detector.input.name);
  if (reader && reader->is("Transpose")) reader = links.sole_reader(reader->output());
  if (!qparams && reader && reader->op == "QuantizeLinear") {
    const Tensor* zero = graph.constant_input(*reader, 2);
    std::tie(qparams, dtype) = std::pair(qparams_of(graph, *reader), zero ? zero->dtype() : DType::uint8);
  }
  if (!qparams || size_of(dtype) != 1) return std::nullopt;
  const auto lowest = static_cast<float>((dtype == DType::int8 ? INT8_MIN : 0) - qparams->zero_point);
  return Range{lowest * qparams->scale, (lowest + UINT8_MAX) * qparams->scale};
}

Range range_of(const Preprocess& scaling) {
  Range range{INFINITY, -INFINITY};
  for (std::size_t channel = 0; channel < 3; ++channel) {
    range = {std::min(range.first, -scaling.mean[channel] / scaling.std[channel]),
             std::max(range.second, (UINT8_MAX - scaling.mean[channel]) / scaling.std[channel])};
  }
  return range;
}

/// How much of the scaling's values the range holds, and how much of the range they use.
std::pair<float, float> shares_of(const Preprocess& scaling, const Range& range) {
  const auto [low, high] = range_of(scaling);
  const float common = std::min(high, range.second) - std::max(low, range.first);
  return {common / (high - low), common / (range.second - range.first)};
}

}  // namespace

bool InputScaling::allows(const Preprocess& scaling) const {
  if (!range)
    return conventions::arranged(possible.front(), scaling.bgr, scaling.fit).std == scaling.std &&
           possible.front().mean == scaling.mean;
  const auto [held, used] = shares_of(scaling, *range);
  return held >= least_held_share && used >= least_used_share;
}

InputScaling find_input_scaling(const DetectorModel& detector) {
  if (detector.shapes.empty()) return {};
  const PixelFormat& format = detector.input.format;
  const Prelude prelude = find_prelude(detector.graph, detector.shapes, detector.input.name);
  InputScaling scaling{.swaps_channels = prelude.swaps_channels};
  if (format.takes_bytes()) {
    scaling.possible = {conventions::bytes};
    if (format.dtype == DType::int8) scaling.possible.front().mean.fill(-INT8_MIN);
  } else if (const std::optional<Preprocess> demanded = scaling_before(prelude)) {
    scaling.possible = {*demanded};
  } else if (scaling.range = quantized_range(detector); scaling.range) {
    std::ranges::copy_if(conventions::usual, std::back_inserter(scaling.possible),
                         [&](const Preprocess& usual) { return scaling.allows(usual); });
    std::ranges::stable_sort(scaling.possible, std::greater(), [&](const Preprocess& usual) {
      const auto [held, used] = shares_of(usual, *scaling.range);
      return held * used;
    });
  }
  return scaling;
}

}  // namespace detquant
