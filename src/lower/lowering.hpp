#pragma once

#include "graph/qdq.hpp"
#include "lower/lower.hpp"

namespace detquant {

/// A tensor in one quantized type.
struct QTensor {
  ActivationParams params;
  std::string quantized;    ///< Its integers,
  std::string dequantized;  ///< and what the integer ops read, which is its values over their equalization scales.
};

/// Adds the integer ops to a copy of the float graph. Each quantized tensor is also given back as floats under its own
/// name, which replaces the node that made it, so the float nodes and the decode need no change. What is unread goes.
struct Lowering {
  explicit Lowering(const QModel& its_model)
      : model(its_model),
        source(*model.source),
        links(source.graph),
        result{source.graph},
        build(result.graph),
        made(source.tensors.size()),
        requantized(source.tensors.size()) {}

  bool moves_quantized_values() const { return model.rules.placement == QdqPlacement::around_compute; }
  Qdq qdq(TensorId tensor) { return {build, made[tensor].params.type}; }
  const QTensor& in_type(TensorId tensor, QType type) const {
    return (made[tensor].params.type == type ? made : requantized)[tensor];
  }
  const QTensor& operand(OpId op, std::size_t index) const {
    return in_type(source.ops[op].inputs[index], model.placement.ops[op].type);
  }

  const QModel& model;
  const FusedGraph& source;
  const Links links;  ///< Of the float graph.
  Lowered result;
  Builder build;
  std::vector<QTensor> made;         ///< For each tensor.
  std::vector<QTensor> requantized;  ///< The same with the other number of bits, where that is read.
};

/// Names a tensor's two forms, and adds the nodes that lead to them from floats, or from them to floats.
void add_conversions(Lowering& lowering, TensorId tensor);

enum class Equalization { apply, undo };
/// Multiplies floats that are laid out as this tensor is.
std::string add_equalization(Lowering& lowering, const std::string& floats, TensorId tensor, Equalization way,
                             const std::string& output = {});

/// A layer's weights, with the parameters of the activations that it runs on.
struct StoredLayer {
  QWeights weights;
  ActivationParams input;
  ActivationParams output;
};

StoredLayer stored_layer(const QModel& model, OpId layer);

/// Adds a linear layer's node, which has only its first input so far, with its weights and its bias.
LayerTensors add_layer(Builder& builder, Node node, const LinearView& layer, const StoredLayer& stored);

/// The same for a MatMul, in the form that the target fuses.
LayerTensors add_product(Lowering& lowering, OpId id, Node node);

/// Adds a float layer again, with weights that are stored in 8 bits.
void add_weight_only(Lowering& lowering, OpId id);

/// Returns the gate of a swish, as its Mul reads it.
std::string add_gate(Lowering& lowering, OpId id);

/// Adds the model's `inputs` and `other_nodes`.
void add_other_nodes(Lowering& lowering);

}  // namespace detquant
