// x:int8 -> QLinearConv -> y:int8   becomes   x:int8 -> DequantizeLinear -> Conv -> QuantizeLinear -> y:int8
// and likewise the other operators of the QOperator format. The runtime fuses them again.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/qdq.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {
namespace {

/// Input indices. An operand is three inputs: values, scale and zero point. The result has only the last two.
struct Signature {
  std::string op;
  std::vector<std::size_t> operands;
  std::size_t result = 0;
  std::optional<std::size_t> bias;
};

std::optional<Signature> signature_of(const Node& node) {
  if (node.op == "QGemm") return Signature{"Gemm", {0, 3}, 7, 6};
  if (!node.op.starts_with("QLinear") || node.integer("channels_last", 0) != 0) return std::nullopt;
  Signature signature{node.op.substr(std::string_view("QLinear").size())};
  const Node plain{signature.op};
  if (plain.is("Conv")) return Signature{signature.op, {0, 3}, 6, 8};
  if (plain.is_any({"MatMul", "Add", "Mul"})) return Signature{signature.op, {0, 3}, 6};
  if (plain.is_any({"Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool"}))
    return Signature{signature.op, {0}, 3};
  if (!plain.is("Concat")) return std::nullopt;
  for (std::size_t first = 2; first < node.inputs.size(); first += 3) signature.operands.push_back(first);
  return signature;
}

Names inputs_from(const Node& node, std::size_t first, std::size_t count) {
  Names names;
  for (std::size_t index = first; index < first + count && node.has_input(index); ++index)
    names.push_back(node.inputs[index]);
  return names;
}

void expand(Builder& builder, const Node& node, const Signature& signature) {
  Node plain{signature.op, {}, node.outputs, node.attributes, node.name};
  plain.attributes.erase("channels_last");
  plain.attributes.erase("opset");
  const bool filters_first = plain.is("Conv") || node.integer("transB", 0) != 0;
  for (const std::size_t first : signature.operands) {
    plain.inputs.push_back(
        add_dequantize(builder, inputs_from(node, first, 3), {{"axis", std::int64_t{filters_first ? 0 : -1}}}));
  }
  if (signature.bias && node.has_input(*signature.bias)) {
    const std::string scale = builder.add("Mul", {node.inputs[1], node.inputs[4]});
    plain.inputs.push_back(
        add_dequantize(builder, {node.inputs[*signature.bias], scale}, {{"axis", std::int64_t{-1}}}));
  }
  if (node.has_input(signature.result)) {
    plain.outputs = {builder.fresh(node.output() + "_exact")};
    Names inputs = inputs_from(node, signature.result, 2);
    inputs.insert(inputs.begin(), plain.output());
    add_quantize(builder, inputs, {}, node.output());
  }
  builder.add(std::move(plain));
}

}  // namespace

void expand_integer_operators(Graph& graph) {
  Builder builder(graph);
  for (Node& node : graph.nodes) {
    if (is_qdq(node)) node.domain.clear();
    if (const auto signature = signature_of(node)) expand(builder, node, *signature);
  }
  builder.finish();
}

}  // namespace detquant
