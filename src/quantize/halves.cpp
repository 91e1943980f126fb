#include "quantize/halves.hpp"

#include "detector/anatomy.hpp"
#include "formats/model_file.hpp"
#include "graph/operators.hpp"
#include "quantize/half_choice.hpp"
#include "runtime/session.hpp"
#include "transform/halves.hpp"

namespace detquant {
namespace {

std::size_t count_casts(const Graph& graph) {
  return std::ranges::count_if(graph.nodes, [](const Node& node) { return node.is("Cast"); });
}

HalfSummary summarise_halves(const Detector& detector, const std::map<const Node*, std::string>& kept) {
  const Graph& graph = detector.graph;
  const Links links(graph);
  HalfSummary summary;
  for (const Node& node : graph.nodes) {
    if (!is_learned(graph, links, node)) continue;
    summary.layers += 1;
    summary.half_layers += !kept.contains(&node) && can_use_halves(graph, detector.shapes, node) ? 1 : 0;
  }
  for (const auto& [node, reason] : kept) {
    auto group = std::ranges::find(summary.kept, reason, &KeptNodes::reason);
    if (group == summary.kept.end()) group = summary.kept.insert(group, {reason});
    group->nodes.push_back(node->output());
  }
  return summary;
}

}  // namespace

void check_half_options(const QuantizeOptions& options) {
  if (options.target == Target::litert || names_tflite(options.output))
    fail("--precision fp16 writes ONNX. For LiteRT, `convert` the float model: its GPU delegate computes in FP16");
  const std::pair<const char*, bool> int8_flags[] = {{"--per-tensor", options.per_tensor},
                                                     {"--full-integer", options.full_integer},
                                                     {"--keep-decode", options.keep_decode},
                                                     {"--io", options.io.value_or(Io::floats) != Io::floats},
                                                     {"--plan", !options.plan.empty()},
                                                     {"--save-plan", !options.save_plan.empty()},
                                                     {"--max-drop", options.max_drop.has_value()},
                                                     {"--without", !options.without.empty()}};
  for (const auto& [flag, is_given] : int8_flags) {
    if (is_given) fail("{} is for INT8, and has no meaning with --precision fp16", flag);
  }
}

Candidate to_half_precision(const Detector& detector, const Samples& samples, const Names& keep_float,
                            const Workers& workers, HalfSummary& summary) {
  const auto kept = choose_float_nodes(detector.graph, detector.shapes, samples, keep_float, workers);
  NameSet names;
  for (const auto& [node, reason] : kept) names.insert(node->name);
  for (const Node& node : detector.graph.nodes) {
    if (is_joint(node)) names.insert(node.name);
  }
  Candidate candidate{.graph = as_halves(detector.graph, detector.shapes, names)};
  // The check runs a float32 likeness, so it would not notice if the graph itself did not run.
  Session(candidate.graph).run(detector.input.blank());
  summary = summarise_halves(detector, kept);
  summary.casts = count_casts(candidate.graph) - count_casts(detector.graph);
  return candidate;
}

}  // namespace detquant
