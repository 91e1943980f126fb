#include "fp16/convert.hpp"

#include "detector/anatomy.hpp"
#include "fp16/float_nodes.hpp"
#include "graph/operators.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/session.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

std::size_t count_casts(const Graph& graph) {
  return std::ranges::count_if(graph.nodes, [](const Node& node) { return node.is("Cast"); });
}

/// A quantized graph runs slowly with all its tensors measured, and their peaks get headroom anyway.
constexpr std::size_t most_quantized_samples = 24;

HalfSummary summarise_fp16(const Graph& graph, const Shapes& shapes,
                           const std::map<const Node*, std::string>& fp32_nodes) {
  const Links links(graph);
  HalfSummary summary;
  for (const Node& node : graph.nodes) {
    const bool is_kept = fp32_nodes.contains(&node);
    if (!is_learned(graph, links, node) || (is_kept && fp32_nodes.at(&node).empty())) continue;
    summary.layers += 1;
    summary.half_layers += !is_kept && can_use_fp16(graph, shapes, node) ? 1 : 0;
  }
  for (const auto& [node, reason] : fp32_nodes) {
    if (reason.empty()) continue;
    auto group = std::ranges::find(summary.kept, reason, &KeptNodes::reason);
    if (group == summary.kept.end()) group = summary.kept.insert(group, {reason});
    group->nodes.push_back(node->output());
  }
  return summary;
}

Fp16Model narrowed(const Graph& graph, const Shapes& shapes, const Samples& samples, const Names& keep_float,
                   const Workers& workers) {
  const auto fp32_nodes = choose_float_nodes(graph, shapes, samples, keep_float, workers);
  NameSet names;
  for (const auto& [node, reason] : fp32_nodes) names.insert(node->name);
  for (const Node& node : graph.nodes) {
    if (is_joint(node)) names.insert(node.name);
  }
  Fp16Model model{narrowed_to_fp16(graph, shapes, names), summarise_fp16(graph, shapes, fp32_nodes)};
  // Validation simulates FP16 in float32, so it would not notice if the graph itself did not run.
  Session(model.graph).run(samples.load(0));
  model.summary.casts = count_casts(model.graph) - count_casts(graph);
  return model;
}

}  // namespace

Fp16Model convert_to_fp16(const DetectorModel& detector, const Samples& samples, const Names& keep_float,
                          const Workers& workers) {
  return narrowed(detector.graph, detector.shapes, samples, keep_float, workers);
}

Fp16Model narrow_float_layers(const Graph& quantized, const Samples& samples, const Names& keep_float,
                              const Workers& workers) {
  const Samples few{std::min(samples.count, most_quantized_samples), samples.load};
  return narrowed(quantized, trace_shapes(quantized, samples.load(0)), few, keep_float, workers);
}

}  // namespace detquant
