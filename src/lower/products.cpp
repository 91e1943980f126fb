// MatMul(x, W) + b   becomes   Reshape(Gemm(Reshape(x, [-1, channels]), W, b))
// ONNX Runtime has an integer kernel with a bias only for Gemm, and so have TFLite and the NPUs. Left a MatMul and an
// Add, it joins the two by itself, with the DQ outside its Reshape, and then multiplies floats.
#include <utility>

#include "lower/lowering.hpp"

namespace detquant {
namespace {

std::string as_rows(Lowering& lowering, const QTensor& input) {
  const Qdq qdq{lowering.build, input.params.type};
  const Shape rows{-1, std::ssize(input.params.scales)};
  if (lowering.moves_quantized_values())
    return qdq.dequantize(lowering.build.reshape(input.quantized, rows), input.params.qparams);
  return qdq.fake_quantize(lowering.build.reshape(input.dequantized, rows), input.params.qparams);
}

std::string shape_of_result(Builder& build, const Activation& output, const QTensor& input) {
  if (output.has_fixed_shape) return build.integers(output.shape);
  const std::string leading = build.slice(build.add("Shape", {input.quantized}), 0, 0, -1);
  return build.concat({leading, build.integers({output.shape.back()})}, 0);
}

}  // namespace

LayerTensors add_product(Lowering& lowering, OpId id, Node node) {
  const FusedOp& op = lowering.source.ops[id];
  const StoredLayer stored = stored_layer(lowering.model, id);
  Builder& build = lowering.build;
  // OpenVINO and TensorRT fuse the two as they are.
  if (lowering.model.rules.placement == QdqPlacement::after_activations)
    return add_layer(build, node, *op.linear, stored);

  LinearView gemm = *op.linear;
  gemm.takes_bias = true;
  node.op = "Gemm";
  const Activation& output = lowering.source.tensors[op.outputs[0]];
  if (output.shape.size() == 2) return add_layer(build, node, gemm, stored);

  const QTensor& input = lowering.operand(id, 0);
  node.inputs[0] = as_rows(lowering, input);
  std::string rows = build.fresh(node.name + "_rows");
  const std::string result = std::exchange(node.outputs[0], rows);
  LayerTensors names = add_layer(build, node, gemm, stored);
  if (!lowering.model.placement.tensors[op.outputs[0]].is_inside_kernel())
    rows = Qdq{build, stored.output.type}.fake_quantize(rows, stored.output.qparams);
  build.add("Reshape", {rows, shape_of_result(build, output, input)}, {}, result);
  return names;
}

}  // namespace detquant
