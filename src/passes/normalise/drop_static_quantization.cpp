// x -> QuantizeLinear -> data movement -> DequantizeLinear -> y   becomes   x -> the same movement -> y
// and quantized constants become the floats that they stand for. Nothing changes unless all the Q/DQ pairs can go.
#include <cmath>

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

bool moves_integers(const Node& node) { return rearranges(node) || node.is_any({"MaxPool", "Resize", "Clip", "Cast"}); }

/// Absent unless the node has 8 or 16 bits and one scale.
std::optional<QParams> as_unsigned(const Graph& graph, const Node& node) {
  std::optional<QParams> qparams = qparams_of(graph, node);
  const Tensor* zero = graph.constant_input(node, 2);
  if (!qparams || (zero && size_of(zero->dtype()) > 2)) return std::nullopt;
  if (zero) qparams->zero_point -= qtype_of(zero->dtype()).min();
  return qparams;
}

class Dropper {
 public:
  explicit Dropper(const Graph& source) : result(source), source_(source), links_(source), builder_(result) {}

  bool drop() {
    fold_quantized_constants();
    for (const Node& node : source_.nodes) {
      if (!is_qdq(node) || is_constant(node.inputs[0])) continue;
      if (node.is("QuantizeLinear") ? !drop_quantize(node) : !drop_dequantize(node)) return false;
    }
    builder_.finish();
    return true;
  }

  Graph result;
  LearnedScales learned;
  std::map<std::string, std::string> old_names;  ///< For each new tensor, what the source calls its values.

 private:
  bool is_constant(const std::string& tensor) const {
    const Node* producer = links_.producer(tensor);
    return producer ? restates(*producer) && is_constant(producer->inputs[0]) : source_.constant(tensor) != nullptr;
  }

  /// The node that made the quantized values; null if they come from outside.
  const Node* origin_of(const std::string& quantized) const {
    const Node* node = links_.producer(quantized);
    return node && moves_integers(*node) ? origin_of(node->inputs[0]) : node;
  }

  void fold_quantized_constants() {
    Names names;
    for (const Node& node : source_.nodes) {
      if (node.is("DequantizeLinear") && is_constant(node.inputs[0])) names.push_back(node.output());
    }
    if (names.empty()) return;
    const Tensors values = run_once(slice(source_, {}, names), {});
    for (const auto& [name, rounded] : values) {
      const Node& dequantize = *links_.producer(name);
      const Node* quantize = links_.producer(dequantize.inputs[0]);
      const bool is_weight =
          std::ranges::any_of(links_.readers(name), [](const Node* reader) { return is_linear_layer(*reader); });
      const Tensor* exact = quantize && !is_weight ? source_.constant_input(*quantize, 0) : nullptr;
      const bool is_float = exact && exact->dtype() == DType::float32;
      builder_.add("Identity", {builder_.constant(is_float ? *exact : rounded, name)}, {}, name);
      for (const Node* reader : links_.readers(name)) {
        if (reader->is("Conv") && reader->inputs[1] == name) note_weights(*reader, dequantize, rounded);
      }
    }
  }

  void note_weights(const Node& conv, const Node& dequantize, const Tensor& weights) {
    const Tensor* scales = source_.constant_input(dequantize, 1);
    const std::int64_t filters = weights.shape()[0];
    if (!scales ||
        (scales->size() > 1 && (scales->size() != filters || dequantize.axis(1, weights.shape().size()) != 0)))
      return;
    LearnedWeights quantized{.scales = scales->floats()};
    quantized.scales.resize(filters, quantized.scales.front());
    for (const float weight : weights.floats()) {
      const float scale = quantized.scales[quantized.values.size() * filters / weights.size()];
      quantized.values.push_back(scale == 0 ? 0 : static_cast<int>(std::lround(weight / scale)));
    }
    if (std::ranges::max(quantized.values) - std::ranges::min(quantized.values) <= 255)
      learned.weights[conv.name] = quantized;
  }

  bool drop_quantize(const Node& node) {
    const std::optional<QParams> qparams = as_unsigned(source_, node);
    if (!qparams) return false;
    // A zero point of 0 clips negative values, and so stands in for a Relu, which the quantizer then removed.
    const Node* producer = links_.producer(node.inputs[0]);
    const bool rectifies = qparams->zero_point == 0 && producer &&
                           producer->is_any({"Conv", "ConvTranspose", "Gemm", "Add", "BatchNormalization"});
    const std::string exact = rectifies ? builder_.add("Relu", {node.inputs[0]}) : node.inputs[0];
    values_[node.output()] = exact;
    // Only 8-bit parameters are kept. The samples give the others anew.
    if (const Tensor* zero = source_.constant_input(node, 2); zero && size_of(zero->dtype()) > 1) return true;
    QParams& widest = learned.activations.emplace(exact, *qparams).first->second;
    if (qparams->scale > widest.scale) widest = *qparams;
    return true;
  }

  /// The float tensor that replaces a quantized one.
  std::string value_of(const std::string& quantized) {
    if (values_.contains(quantized)) return values_.at(quantized);
    Node move = *links_.producer(quantized);
    move.inputs[0] = value_of(move.inputs[0]);
    // A Clip of quantized values narrows their range, as PyTorch's does to 7 bits, or is a Relu.
    if (move.is_any({"Clip", "Cast"})) {
      const bool rectifies =
          move.is("Clip") && source_.scalar_input(move, 1) == qparams_of(source_, *origin_of(quantized))->zero_point;
      return values_[quantized] = rectifies ? builder_.add("Relu", {move.inputs[0]}) : move.inputs[0];
    }
    for (std::string& output : move.outputs) output = values_[output] = builder_.fresh(output);
    builder_.add(std::move(move));
    return values_.at(quantized);
  }

  bool drop_dequantize(const Node& node) {
    const Node* origin = origin_of(node.inputs[0]);
    if (!origin) return true;
    if (!origin->is("QuantizeLinear") || as_unsigned(source_, *origin) != as_unsigned(source_, node)) return false;
    const std::string value = value_of(node.inputs[0]);
    builder_.add("Identity", {value}, {}, node.output());
    const bool is_new = value != origin->inputs[0];
    if (is_new && !links_.is_output(node.output())) old_names.emplace(value, node.output());
    return true;
  }

  const Graph& source_;
  Links links_;
  Builder builder_;
  std::map<std::string, std::string> values_;
};

}  // namespace

LearnedScales drop_static_quantization(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, is_qdq)) return {};
  Dropper dropper(graph);
  if (!dropper.drop()) return {};
  graph = std::move(dropper.result);
  // The scales follow their tensors through the Identity nodes that are about to go.
  const Links links(graph);
  LearnedScales learned{.weights = std::move(dropper.learned.weights)};
  for (const auto& [name, qparams] : dropper.learned.activations) {
    std::string tensor = name;
    while (links.producer(tensor) && links.producer(tensor)->is("Identity")) tensor = links.producer(tensor)->inputs[0];
    learned.activations.emplace(dropper.old_names.contains(tensor) ? dropper.old_names.at(tensor) : tensor, qparams);
  }
  drop_identities(graph);
  for (const auto& [name, old_name] : dropper.old_names) rename(graph, name, old_name);
  fold_constants(graph);
  return learned;
}

}  // namespace detquant
