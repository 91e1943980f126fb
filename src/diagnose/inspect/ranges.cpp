#include "diagnose/inspect/ranges.hpp"

#include <cmath>
#include <ranges>

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

constexpr float fewest_levels = 8;             ///< A channel with fewer keeps under 3 of its 8 bits.
constexpr std::size_t most_batches = 8;        ///< A warning needs only rough ranges.
constexpr std::size_t most_tensors_named = 3;  ///< Each is a warning of its own; the rest are counted.

struct Span {
  float low = 0;
  float high = 0;

  void take(const Span& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};

using Spans = std::map<std::string, std::vector<Span>>;

/// For each channel of a feature map, and once for any other tensor.
Spans measure(const DetectorModel& detector, const Names& tensors, const ImageSet& images, const Preprocess& preprocess,
              const Workers& workers) {
  const Session session(slice(detector.graph, detector.graph.inputs, tensors));
  std::vector<Spans> batches(std::min(most_batches, detector.input.batches(images)));
  workers.for_each("Measuring", batches.size(), [&](std::size_t batch) {
    for (const auto& [name, tensor] :
         session.run(detector.input.feed(detector.input.load_batch(images, batch), preprocess))) {
      const Shape& shape = tensor.shape();
      std::vector<Span>& spans = batches[batch][name] = std::vector<Span>(shape.size() == 4 ? shape[1] : 1);
      const std::span<const float> values = tensor.values<float>();
      const std::size_t area = shape.size() == 4 ? shape[2] * shape[3] : values.size();
      for (std::size_t plane = 0; plane * area < values.size(); ++plane) {
        const auto [low, high] = std::ranges::minmax(values.subspan(plane * area, area));
        spans[plane % spans.size()].take({low, high});
      }
    }
  });
  for (auto& [name, spans] : batches.front()) {
    for (const Spans& batch : batches) {
      for (std::size_t channel = 0; channel < spans.size(); ++channel) spans[channel].take(batch.at(name)[channel]);
    }
  }
  return batches.front();
}

Span whole(const std::vector<Span>& spans) {
  Span all;
  for (const Span& span : spans) all.take(span);
  return all;
}

void warn_of_uneven_channels(const Spans& measured, const NameSet& features, Warnings& warnings) {
  std::multimap<float, std::string> by_levels;
  for (const std::string& name : features) {
    const Span all = whole(measured.at(name));
    std::vector<float> levels;
    for (const Span& span : measured.at(name)) {
      if (span.high > span.low) levels.push_back(255 * (span.high - span.low) / (all.high - all.low));
    }
    std::ranges::sort(levels);
    if (!levels.empty() && levels[levels.size() / 2] < fewest_levels)
      by_levels.emplace(levels[levels.size() / 2], name);
  }
  std::size_t named = 0;
  for (const auto& [levels, name] : by_levels) {
    if (named++ == most_tensors_named) break;
    const Span all = whole(measured.at(name));
    warnings.push_back(
        fmt::format("the tensor '{}' spans {:.3g} to {:.3g}, but under one 8-bit scale half of its channels would get "
                    "at most {} levels",
                    name, all.low, all.high, std::ceil(levels)));
  }
  if (by_levels.size() > most_tensors_named)
    warnings.back() += fmt::format(". So it is with {} more tensors", by_levels.size() - most_tensors_named);
}

}  // namespace

std::string what_scores_become(float step) {
  if (step > 2) return "every score rounds to 0";
  const int values = static_cast<int>(std::round(1 / step)) + 1;
  return fmt::format("scores can take only {} values", values);
}

void warn_of_shared_scale(const Graph& source, Warnings& warnings) {
  Graph graph = source;
  expand_integer_operators(graph);
  const Links links(graph);
  const NameSet scores = holding_scores(graph);
  const Node* coarsest = nullptr;
  float step = coarsest_score_step;
  for (const Node& node : graph.nodes) {
    const auto qparams =
        node.is("QuantizeLinear") && scores.contains(node.inputs[0]) ? qparams_of(graph, node) : std::nullopt;
    if (qparams && qparams->scale >= step) std::tie(coarsest, step) = std::pair(&node, qparams->scale);
  }
  if (!coarsest) return;
  // Quantizers give an output's name to the DequantizeLinear, and make one up for the tensor before it.
  const Node* reading = links.sole_reader(coarsest->output());
  const std::string& name = reading && links.is_output(reading->output()) ? reading->output() : coarsest->inputs[0];
  warnings.push_back(fmt::format(
      "{}: the tensor '{}' holds boxes and scores under one shared 8-bit scale of {:.3g}, so {}. Keep the decode in "
      "float: `detquant quantize` does, on this model or, better, on its float source",
      graph.label, name, step, what_scores_become(step)));
}

void warn_of_ranges(const DetectorModel& detector, const ImageSet& images, const Preprocess& preprocess,
                    const Workers& workers, Warnings& warnings) {
  const Graph& graph = detector.graph;
  const Links links(graph);
  const NameSet scores = holding_scores(graph);
  NameSet features;
  Names joined;
  for (const Node& node : graph.nodes) {
    // Where the rounding could not be taken out, the graph holds integers and not real values.
    if (node.is("Conv") && !is_plain_conv(graph, node)) return;
    if (node.is("Conv") && links.producer(node.inputs[0])) features.insert(node.inputs[0]);
    const bool joins = node.is_any({"Concat", "ScatterND"}) && scores.contains(node.output());
    if (joins && detector.shapes.at(node.output()).dtype == DType::float32) joined.push_back(node.output());
  }
  if (!detector.learned.activations.empty()) joined.clear();
  NameSet tensors = features;
  tensors.insert(joined.begin(), joined.end());
  if (tensors.empty()) return;
  const Spans measured = measure(detector, {tensors.begin(), tensors.end()}, images, preprocess, workers);
  for (const std::string& name : std::views::reverse(joined)) {
    const Span all = whole(measured.at(name));
    const float step = (all.high - all.low) / 255;
    if (step < coarsest_score_step) continue;
    warnings.push_back(
        fmt::format("the tensor '{}' joins scores with numbers from {:.3g} to {:.3g}, and under one shared 8-bit scale "
                    "{}. Keep the decode's nodes in float, as `detquant quantize` does",
                    name, all.low, all.high, what_scores_become(step)));
    break;
  }
  warn_of_uneven_channels(measured, features, warnings);
}

}  // namespace detquant
