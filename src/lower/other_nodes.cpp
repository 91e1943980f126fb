// The nodes of a fully integer model that are part of no fused op, such as attention. Each goes between DQ and Q.
#include <algorithm>
#include <utility>

#include "lower/lowering.hpp"

namespace detquant {
namespace {

/// A tensor as it comes out of a DQ.
struct Operand {
  std::string name;
  QParams qparams;
};

class NodeLowering {
 public:
  explicit NodeLowering(Lowering& lowering)
      : lowering_(lowering), build_(lowering.build), qdq_{build_, lowering.model.rules.outer_type()} {
    for (const auto& [tensor, qparams] : lowering.model.dequantized_tensors()) operands_[tensor] = {tensor, qparams};
  }

  void add_input(const std::string& input, QParams qparams) {
    operands_[input] = {quantize(input, input, qparams), qparams};
  }

  void add(const QNode& quantized) {
    const Node& node = *quantized.node;
    if (node.is("Cast")) {
      add_pixels(node, quantized.output);
    } else if (node.is("Div")) {
      const Tensor& divisor = *lowering_.source.graph.constant_input(node, 1);
      std::vector<float> inverses = divisor.floats();
      for (float& value : inverses) value = 1 / value;
      add_node(
          {"Mul", {node.inputs[0], build_.constant(Tensor(divisor.shape(), inverses))}, node.outputs, {}, node.name},
          quantized.output);
    } else if (node.is("HardSigmoid")) {
      add_hard_sigmoid(node, quantized.output);
    } else {
      add_node(node, quantized.output, quantized.filters);
    }
  }

 private:
  /// In place of the Cast of a uint8 input.
  void add_pixels(const Node& cast, QParams qparams) {
    const bool is_same = qdq_.type == quint8;
    const std::string pixels = Qdq{build_, quint8}.dequantize(cast.inputs[0], {}, is_same ? cast.output() : "");
    operands_[cast.output()] = {is_same ? pixels : quantize(cast.output(), pixels, qparams), qparams};
  }

  /// A line, which the saturation of its Q clips to 0..1.
  void add_hard_sigmoid(const Node& node, QParams output) {
    const float offset = node.attribute("beta", 0.5F);
    const std::string sloped = build_.fresh(node.name + "_sloped");
    add_node({"Mul", {node.inputs[0], build_.scalar(node.attribute("alpha", 0.2F))}, {sloped}},
             covering({std::min(0.F, -offset), std::max(1e-6F, 1 - offset)},
                      lowering_.model.rules.is_symmetric(qdq_.type), qdq_.type));
    const std::string line = output.zero_point == 0 ? node.output() : build_.fresh(node.name + "_line");
    add_node({"Add", {sloped, build_.scalar(offset)}, {line}, {}, node.name}, output);
    if (line != node.output()) add_node({"Relu", {line}, node.outputs}, output);
  }

  /// Adds the Q and the DQ after a tensor's unrounded values. If a fused op wants those very integers, it has the DQ.
  std::string quantize(const std::string& tensor, const std::string& unrounded, QParams qparams) {
    const std::string name = tensor == unrounded ? "" : tensor;
    if (lowering_.model.wanted_qparams(tensor) != qparams) return qdq_.fake_quantize(unrounded, qparams, name);
    const TensorId id = *lowering_.source.find(tensor);
    qdq_.quantize(unrounded, qparams, lowering_.made[id].quantized);
    if (!name.empty()) build_.add("Identity", {lowering_.made[id].dequantized}, {}, name);
    return lowering_.made[id].dequantized;
  }

  Operand quantize_constant(const Tensor& values, bool is_weights) {
    Range range = range_around(span_to_cover(values.values<float>()));
    if (is_weights) range.high = std::max(range.high, -range.low);
    const Qdq qdq{build_, is_weights ? quint8 : qdq_.type};
    const QParams qparams = covering(range, is_weights || lowering_.model.rules.is_symmetric(qdq.type), qdq.type);
    return {qdq.constant(values, qparams), qparams};
  }

  Operand quantize_bias(const Tensor& values, double scale) {
    std::vector<std::int32_t> quantized;
    for (const float value : values.values<float>()) quantized.push_back(quantized_bias(value, scale));
    return {add_dequantize(
        build_, {build_.constant(Tensor(values.shape(), quantized)), build_.scalar(static_cast<float>(scale))})};
  }

  /// Absent for an input that holds no floats, such as a shape. `product` is that of the scales of those before it.
  std::optional<Operand> operand_for(const Node& node, std::size_t index, double product) {
    const Tensor* constant = lowering_.result.graph.constant_input(node, index);
    if (!constant) {
      const auto found = operands_.find(node.inputs[index]);
      return found == operands_.end() ? std::nullopt : std::optional(found->second);
    }
    if (constant->dtype() != DType::float32) return std::nullopt;
    const bool is_layer = is_linear_layer(node);
    return is_layer && index == 2 ? quantize_bias(*constant, product) : quantize_constant(*constant, is_layer);
  }

  void add_node(Node node, QParams output_qparams, std::optional<QParams> filters = {}) {
    const std::size_t operands = keeps_scale(node) || node.is("Clip") ? 1 : node.inputs.size();
    double product = 1;
    for (std::size_t index = 0; index < operands; ++index) {
      std::optional<Operand> operand = operand_for(node, index, product);
      if (!operand) continue;
      if (filters && index == 1) operand = {qdq_.fake_quantize(operand->name, *filters), *filters};
      if (node.is("Concat") && operand->qparams != output_qparams)
        operand->name = qdq_.fake_quantize(operand->name, output_qparams);
      product *= operand->qparams.scale;
      node.inputs[index] = operand->name;
    }
    for (std::string& output : node.outputs) {
      const std::string tensor = std::exchange(output, build_.fresh(output + "_unrounded"));
      operands_[tensor] = {quantize(tensor, output, output_qparams), output_qparams};
    }
    build_.add(std::move(node));
  }

  Lowering& lowering_;
  Builder& build_;
  Qdq qdq_;
  std::map<std::string, Operand> operands_;
};

}  // namespace

void add_other_nodes(Lowering& lowering) {
  NodeLowering nodes(lowering);
  for (const auto& [input, qparams] : lowering.model.inputs) nodes.add_input(input, qparams);
  for (const QNode& node : lowering.model.other_nodes) nodes.add(node);
}

}  // namespace detquant
