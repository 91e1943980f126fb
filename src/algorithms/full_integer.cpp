#include <algorithm>

#include "algorithms/context.hpp"
#include "calibrate/min_max.hpp"
#include "detector/anatomy.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

/// These tensors are few and their ranges loose, so a few samples are enough.
constexpr std::size_t range_samples = 12;
/// Other images reach a little further than those seen.
constexpr double range_margin = 1.1;

bool has_integer_form(const Graph& graph, const Node& node) {
  return keeps_scale(node) || (node.is("Div") && graph.constant_input(node, 1)) ||
         node.is_any({"Add",     "Sub",           "Mul",        "MatMul",    "Gemm",
                      "Conv",    "ConvTranspose", "Concat",     "Sigmoid",   "HardSigmoid",
                      "Softmax", "Tanh",          "Exp",        "Relu",      "LeakyRelu",
                      "PRelu",   "Clip",          "ReduceMean", "ReduceSum", "GlobalAveragePool"});
}

std::vector<const Node*> nodes_to_quantize(const QModel& model) {
  const Graph& graph = model.source->graph;
  std::vector<const Node*> nodes = model.source->other_nodes;
  const Anatomy anatomy = find_anatomy(graph);
  for (std::size_t index = 0; model.rules.quantized_tail && index < graph.nodes.size(); ++index) {
    if (!anatomy.in_body[index]) nodes.push_back(&graph.nodes[index]);
  }
  return nodes;
}

NameSet tensors_to_observe(const QModel& model) {
  NameSet tensors;
  for (const Node* node : nodes_to_quantize(model)) {
    if (!picks_values(*node) || node->is("Concat")) tensors.insert(node->output());
    if (node->is("Conv")) tensors.insert(node->inputs[1]);
  }
  for (const Value& input : model.source->graph.inputs) {
    if (!model.rules.inputs.contains(input.name)) tensors.insert(input.name);
  }
  std::erase_if(tensors,
                [&](const std::string& name) { return model.source->shapes.at(name).dtype != DType::float32; });
  return tensors;
}

class NodeQuantizer {
 public:
  NodeQuantizer(QModel& model, Spans spans)
      : model_(model),
        graph_(model.source->graph),
        type_(model.rules.outer_type()),
        links_(graph_),
        spans_(std::move(spans)),
        quantized_(model.dequantized_tensors()) {}

  void add_input(const Value& input) {
    if (input.dtype != DType::float32) return;
    const auto known = model_.rules.inputs.find(input.name);
    quantized_[input.name] = model_.inputs[input.name] =
        known != model_.rules.inputs.end() ? model_.rules.in_type(known->second, type_) : observed_params(input.name);
  }

  void add(const Node& node) {
    const auto is_quantized = [&](const std::string& tensor) { return quantized_.contains(tensor); };
    if (!casts_pixels(node) && (node.is("Shape") || std::ranges::none_of(node.inputs, is_quantized))) return;
    QNode& made = model_.other_nodes.emplace_back(QNode{&node, output_params(node)});
    // A convolution's kernel takes no zero point for its filters.
    if (node.is("Conv") && is_quantized(node.inputs[1])) {
      const Range range = observed_range(node.inputs[1]);
      made.filters = covering({0, std::max(range.high, -range.low)}, true, type_);
    }
    for (const std::string& output : node.outputs) quantized_[output] = made.output;
  }

 private:
  bool casts_pixels(const Node& node) const {
    return node.is("Cast") && std::ranges::any_of(graph_.inputs, [&](const Value& input) {
             return input.name == node.inputs[0] && input.dtype == DType::uint8;
           });
  }

  QParams output_params(const Node& node) const {
    if (casts_pixels(node)) return model_.rules.in_type({}, type_);
    if (!has_integer_form(graph_, node))
      fail("{}: --full-integer cannot be met: node '{}' is a {}, which has no integer form", graph_.label, node.name,
           node.op);
    if (keeps_scale(node)) return quantized_.at(node.inputs[0]);
    if (node.is("HardSigmoid")) return model_.rules.gate_qparams(type_);
    if (node.is_any({"Sigmoid", "Softmax"})) return model_.rules.probability_qparams(type_);
    if (node.is("Tanh")) return {1.F / static_cast<float>(type_.middle()), type_.middle()};
    return observed_params(node.output());
  }

  /// Those that a fused op wants of it, if only nodes that keep a scale lie between. Else from its range.
  QParams observed_params(const std::string& tensor) const {
    std::string last = tensor;
    for (const Node* next = links_.sole_reader(last); next && keeps_scale(*next); next = links_.sole_reader(last))
      last = next->output();
    const std::optional<QParams> wanted = model_.wanted_qparams(last);
    return wanted ? *wanted : covering(observed_range(tensor), model_.rules.is_symmetric(type_), type_);
  }

  Range observed_range(const std::string& tensor) const {
    const Range range = range_around(spans_.at(tensor));
    return {range_margin * range.low, range_margin * range.high};
  }

  QModel& model_;
  const Graph& graph_;
  QType type_;
  Links links_;
  Spans spans_;
  std::map<std::string, QParams> quantized_;
};

}  // namespace

QModel quantize_other_nodes(QModel model, const Context& context) {
  if (!model.rules.full_integer) return model;
  const Samples few{std::min(range_samples, context.samples.count), context.samples.load};
  NodeQuantizer quantizer(model, observe_min_max(model.source->graph, tensors_to_observe(model), few, context.workers));
  for (const Value& input : model.source->graph.inputs) quantizer.add_input(input);
  for (const Node* node : nodes_to_quantize(model)) quantizer.add(*node);
  return model;
}

}  // namespace detquant
