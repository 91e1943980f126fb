#include "diagnose/layers/finding.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr std::size_t histogram_bins = 96;  ///< Bars of about 8 pixels in the report's chart.

std::optional<ValueHistogram> histogram_of(const Tensor& tensor, const std::optional<ValueRange>& range) {
  std::vector<float> values = tensor.floats();
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(values);
  ValueHistogram histogram{{low, high}, std::vector<std::size_t>(histogram_bins), range};
  for (const double value : values)
    ++histogram.counts[static_cast<std::size_t>(
        std::fmin(histogram_bins - 1, (value - low) / (histogram.span.high - low) * histogram_bins))];
  return histogram;
}

std::string percent_of(double share) {
  return share >= 10 ? "beyond measure" : fmt::format("{:.{}f}%", 100 * share, share < 0.1 ? 1 : 0);
}

std::string evidence_for(const Study& study, const Culprit& culprit, std::optional<double> before,
                         std::optional<double> after) {
  const Deviation& first = study.deviations[culprit.deviations.front()];
  std::string text =
      fmt::format("Given the right inputs, its error is {}. That alone changes the best candidates by {}",
                  percent_of(first.error), percent_of(culprit.effect));
  if (before && after)
    text += fmt::format(". With the source's tensor put back, the model's change goes from {} to {}",
                        percent_of(*before), percent_of(*after));
  return text;
}

/// The names of the nodes in the user's file that do these nodes' work. The study may have rewritten them.
Names names_in_file(const Study& study, const Links& file, const std::vector<const Node*>& nodes) {
  const Names studied = study.source.tensor_names();
  NameSet others(studied.begin(), studied.end());
  Names results;
  for (const Node* node : nodes) std::ranges::copy(node->outputs, std::back_inserter(results));
  for (const std::string& result : results) others.erase(result);
  Names names;
  NameSet reached = others;
  for (const Node* node : file.ancestors(results, others)) {
    // Those that only make constants are no part of a layer.
    if (std::ranges::none_of(node->reads(), [&](const std::string& name) { return reached.contains(name); })) continue;
    reached.insert(node->outputs.begin(), node->outputs.end());
    names.push_back(node->name);
  }
  return names;
}

}  // namespace

std::string layer_of(const Study& study, const std::string& tensor) {
  const Node* node = study.source_links.producer(tensor);
  if (!node || !node->is_any({"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Softplus", "Tanh",
                              "Mish", "BatchNormalization", "Add", "Mul", "Div"}))
    return tensor;
  Names inputs = node->reads();
  std::erase_if(inputs, [&](const std::string& name) { return study.source.constant(name) != nullptr; });
  // A sum of two tensors joins two layers, and going on would walk the whole network.
  if (node->is("Add") && inputs.size() > 1) return tensor;
  NameSet openings;
  for (const std::string& input : inputs) openings.insert(layer_of(study, input));
  return openings.size() == 1 ? *openings.begin() : tensor;
}

std::vector<const Node*> nodes_to_float(const Study& study, const Culprit& culprit) {
  const Links& links = study.source_links;
  NameSet layers;
  std::set<const Node*> nodes(culprit.explanation.more_nodes.begin(), culprit.explanation.more_nodes.end());
  for (const std::size_t index : culprit.deviations) {
    const Deviation& deviation = study.deviations[index];
    layers.insert(layer_of(study, deviation.source));
    const Node* maker = study.converted ? study.converted_links->producer(deviation.converted) : nullptr;
    // A quantizer rounds a tensor as long as any of its readers is quantized.
    if (maker && restates(*maker))
      nodes.insert(links.readers(deviation.source).begin(), links.readers(deviation.source).end());
  }
  for (const Node& node : study.source.nodes) {
    if (layers.contains(layer_of(study, node.output()))) nodes.insert(&node);
  }
  return {nodes.begin(), nodes.end()};
}

Finding finding_of(const Study& study, const Culprit& culprit, std::optional<double> before,
                   std::optional<double> after) {
  const Deviation& first = study.deviations[culprit.deviations.front()];
  const Explanation& explanation = culprit.explanation;
  const auto maker_in = [](const Links& links, const std::string& tensor) {
    const Node* node = links.producer(tensor);
    return node ? node->name : "";
  };
  const Links file(study.detector.source);
  Finding finding{.cause = explanation.cause,
                  .source_tensor = first.source,
                  .converted_tensor = first.converted,
                  .source_node = maker_in(file, first.source),
                  .converted_node = study.converted ? maker_in(*study.converted_links, first.converted) : "",
                  .message = explanation.message,
                  .evidence = evidence_for(study, culprit, before, after),
                  .fix = explanation.fix,
                  .effect = culprit.effect,
                  .histogram = histogram_of(study.runs[first.worst_run].wanted.at(first.source), explanation.range)};
  NameSet layers;
  for (const std::size_t index : culprit.deviations) layers.insert(layer_of(study, study.deviations[index].source));
  if (layers.size() > 1)
    finding.message +=
        fmt::format(". So it is in {} more {}", layers.size() - 1, layers.size() == 2 ? "place" : "places");
  if (before && after && *before > 0) finding.recovered = std::max(0.0, 1 - *after / *before);
  if (explanation.is_rounding) finding.float_nodes = names_in_file(study, file, nodes_to_float(study, culprit));
  return finding;
}

}  // namespace detquant
