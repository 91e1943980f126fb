#include "detector/detector.hpp"

#include "detector/metadata.hpp"
#include "formats/onnx.hpp"
#include "runtime/session.hpp"
#include "runtime/trace.hpp"
#include "transform/normalise.hpp"

namespace detquant {
namespace {

/// The runtime's own message for these buries the operator's name.
void refuse_unknown_operators(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    const bool known = node.domain.empty()
                           ? last_change(node.op, graph.opset).has_value()
                           : node.domain.starts_with("com.microsoft") || node.domain.starts_with("ai.onnx");
    if (known) continue;
    fail("{}: ONNX Runtime cannot run the operator {} of domain '{}' (node '{}'). Export the model without it",
         graph.label, node.op, node.domain.empty() ? "ai.onnx" : node.domain, node.name);
  }
}

}  // namespace

ModelClasses Detector::classes() const {
  const int count = head ? head->summary.classes : 0;
  return {count, stored_class_names(source, count)};
}

const Head& Detector::known_head(std::string_view purpose) const {
  if (!head)
    fail("{}: its outputs are not those of a detector that we recognise, so we cannot {}", source.label, purpose);
  return *head;
}

Detector make_detector(Graph source, std::optional<Size> size, Warnings& warnings) {
  refuse_unknown_operators(source);
  Detector detector{.source = std::move(source)};
  detector.input = find_image_input(detector.source, size, warnings);
  // The runtime checks each node as it loads a graph, so the rewrites can trust their operands.
  const Session checked(detector.source, {.optimise = false});
  detector.graph = normalise(detector.source);
  detector.shapes = trace_shapes(detector.graph, detector.input.blank());
  detector.head = recognise_head(Tail(detector.graph, detector.shapes, detector.input.size));
  return detector;
}

}  // namespace detquant
