#include "fp16/convert.hpp"

#include "detector/anatomy.hpp"
#include "fp16/float_nodes.hpp"
#include "graph/operators.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

std::size_t count_casts(const Graph& graph) {
  return std::ranges::count_if(graph.nodes, [](const Node& node) { return node.is("Cast"); });
}

HalfSummary summarise_fp16(const Detector& detector, const std::map<const Node*, std::string>& fp32_nodes) {
  const Graph& graph = detector.graph;
  const Links links(graph);
  HalfSummary summary;
  for (const Node& node : graph.nodes) {
    if (!is_learned(graph, links, node)) continue;
    summary.layers += 1;
    summary.half_layers += !fp32_nodes.contains(&node) && can_use_fp16(graph, detector.shapes, node) ? 1 : 0;
  }
  for (const auto& [node, reason] : fp32_nodes) {
    auto group = std::ranges::find(summary.kept, reason, &KeptNodes::reason);
    if (group == summary.kept.end()) group = summary.kept.insert(group, {reason});
    group->nodes.push_back(node->output());
  }
  return summary;
}

}  // namespace

Fp16Model convert_to_fp16(const Detector& detector, const Samples& samples, const Names& keep_float,
                          const Workers& workers) {
  const auto fp32_nodes = choose_float_nodes(detector.graph, detector.shapes, samples, keep_float, workers);
  NameSet names;
  for (const auto& [node, reason] : fp32_nodes) names.insert(node->name);
  for (const Node& node : detector.graph.nodes) {
    if (is_joint(node)) names.insert(node.name);
  }
  Fp16Model model{narrowed_to_fp16(detector.graph, detector.shapes, names), summarise_fp16(detector, fp32_nodes)};
  // Validation simulates FP16 in float32, so it would not notice if the graph itself did not run.
  Session(model.graph).run(detector.input.blank());
  model.summary.casts = count_casts(model.graph) - count_casts(detector.graph);
  return model;
}

}  // namespace detquant
