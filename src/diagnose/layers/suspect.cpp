#include "diagnose/layers/suspect.hpp"

#include <algorithm>

#include "graph/edit.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Without the nodes that only prepare constants.
std::vector<const Node*> nodes_since(const Graph& graph, const Links& links, const std::string& tensor,
                                     const NameSet& given) {
  NameSet varying = given;
  for (const Value& input : graph.inputs) varying.insert(input.name);
  std::vector<const Node*> nodes;
  for (const Node* node : links.ancestors({tensor}, given)) {
    if (std::ranges::none_of(node->reads(), [&](const std::string& name) { return varying.contains(name); })) continue;
    varying.insert(node->outputs.begin(), node->outputs.end());
    nodes.push_back(node);
  }
  return nodes;
}

const Node* last_with(const std::vector<const Node*>& nodes, std::initializer_list<std::string_view> ops) {
  const auto found = std::find_if(nodes.rbegin(), nodes.rend(), [&](const Node* node) { return node->is_any(ops); });
  return found == nodes.rend() ? nullptr : *found;
}

}  // namespace

Suspect::Suspect(const Study& whole, std::size_t index)
    : study(whole),
      run(whole.runs[whole.deviations[index].worst_run]),
      deviation(whole.deviations[index]),
      wanted(run.wanted.at(deviation.source)),
      got(DType::float32, wanted.shape()) {
  std::ranges::transform(wanted.values<float>(), run.errors.at(index).values<float>(), got.writable<float>().begin(),
                         std::plus<>());
  NameSet matched;
  NameSet origins;
  for (const auto& [name, counterpart] : study.counterparts) {
    if (name == deviation.converted) continue;
    matched.insert(name);
    if (!study.converted) origins.insert(counterpart.source);
  }
  if (study.converted)
    converted_nodes = nodes_since(*study.converted, *study.converted_links, deviation.converted, matched);
  for (const Node* node : converted_nodes) {
    for (const std::string& name : node->reads()) {
      if (matched.contains(name)) origins.insert(study.counterparts.at(name).source);
    }
  }
  source_nodes = nodes_since(study.source, study.source_links, deviation.source, origins);
}

const Node* Suspect::source_node(std::initializer_list<std::string_view> ops) const {
  return last_with(source_nodes, ops);
}

const Node* Suspect::converted_node(std::initializer_list<std::string_view> ops) const {
  return last_with(converted_nodes, ops);
}

double Suspect::unexplained_by(const std::vector<float>& guess) const {
  const std::span<const float> right = wanted.values<float>();
  const std::span<const float> made = got.values<float>();
  if (guess.size() != made.size()) return 1;
  double left = 0;
  double all = 0;
  for (std::size_t index = 0; index < made.size(); ++index) {
    // A fault may touch only some columns.
    const double error = std::pow(made[index] - right[index], 2);
    left += std::fmin(std::pow(made[index] - guess[index], 2), error);
    all += error;
  }
  return std::fmin(1, std::sqrt(left / all));
}

double Suspect::unexplained_by(const std::function<float(float)>& function_of_wanted) const {
  std::vector<float> guess = wanted.floats();
  std::ranges::transform(guess, guess.begin(), function_of_wanted);
  return unexplained_by(guess);
}

Tensor Suspect::source_value(const std::string& tensor, const Preprocess& preprocess) const {
  Tensors inputs = study.detector.input.feed(run.images, preprocess);
  inputs.insert(run.source_inputs.begin(), run.source_inputs.end());
  return run_once(slice(study.source, study.source.inputs, {tensor}), inputs).at(tensor);
}

std::optional<Tensor> constant_value(const Graph& graph, const std::string& tensor) {
  if (const Tensor* constant = graph.constant(tensor)) return *constant;
  const Links links(graph);
  if (!links.producer(tensor) || !nodes_since(graph, links, tensor, {}).empty()) return std::nullopt;
  return run_once(slice(graph, {}, {tensor}), {}).at(tensor);
}

// The causes, each defined in causes/. The first that fits is taken.
std::optional<Explanation> explain_saturation(const Suspect& suspect);
std::optional<Explanation> explain_preprocessing(const Suspect& suspect);
std::optional<Explanation> explain_scores(const Suspect& suspect);
std::optional<Explanation> explain_activation(const Suspect& suspect);
std::optional<Explanation> explain_resize(const Suspect& suspect);
std::optional<Explanation> explain_padding(const Suspect& suspect);
std::optional<Explanation> explain_decode(const Suspect& suspect);
std::optional<Explanation> explain_shared_scale(const Suspect& suspect);
std::optional<Explanation> explain_quantized_mask(const Suspect& suspect);
std::optional<Explanation> explain_quantized_positions(const Suspect& suspect);
std::optional<Explanation> explain_outlier_channels(const Suspect& suspect);
std::optional<Explanation> explain_range(const Suspect& suspect);
std::optional<Explanation> explain_weights(const Suspect& suspect);

std::optional<Explanation> explain_as_fault(const Suspect& suspect) {
  for (const auto cause :
       {explain_saturation, explain_overflow, explain_quantized_mask, explain_preprocessing, explain_scores,
        explain_activation, explain_resize, explain_padding, explain_decode, explain_shared_scale}) {
    if (std::optional<Explanation> explanation = cause(suspect)) return explanation;
  }
  return std::nullopt;
}

Explanation explain_by_degree(const Suspect& suspect) {
  for (const auto cause :
       {explain_quantized_positions, explain_outlier_channels, explain_range, explain_weights, explain_fp16_rounding}) {
    if (std::optional<Explanation> explanation = cause(suspect)) return *explanation;
  }
  return {"unknown", "it gives other values from the same inputs, and no cause that we know fits",
          "Compare this node's weights and attributes in both files, and convert again"};
}

}  // namespace detquant
