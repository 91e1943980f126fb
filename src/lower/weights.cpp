// The constants of a linear layer whose weights are quantized.
#include <algorithm>
#include <span>
#include <utility>

#include "lower/lowering.hpp"

namespace detquant {
namespace {

/// The middle of the type, unless weights that another tool made asymmetric need another.
int zero_point_of(const QWeights& weights) {
  if (weights.type.is_signed) return 0;
  const auto [low, high] =
      std::ranges::minmax(std::span(weights.values[0], weights.values.rows() * weights.values.columns()));
  const int fitting = std::max<int>(std::min(weights.type.middle(), weights.type.max() - high), -low);
  return std::clamp(fitting, 0, weights.type.max());
}

/// Both tensors' equalization scales go into the weights' scales, and the output's zero points into the bias.
void store_layer(Tensors& constants, const LayerTensors& names, const LinearView& layer, const StoredLayer& from) {
  const auto& [weights, input, output] = from;
  const int zero_point = zero_point_of(weights);
  std::vector<int> values(layer.weights.size());
  layer.for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    values[place] = weights.values[filter][column] + zero_point;
  });
  constants.at(names.weights) = quantized_tensor(weights.type, layer.weights.shape(), values);

  std::vector<float> scales;
  std::vector<std::int32_t> bias;
  std::vector<float> bias_scales;
  for (std::size_t filter = 0; filter < weights.scales.size(); ++filter) {
    const double scale = weights.scales[filter];
    const double output_scale = output.scales[filter];
    const double shift = output_scale * (output.zero_points[filter] - output.qparams.zero_point);
    scales.push_back(static_cast<float>(scale * output.qparams.scale / output_scale / input.qparams.scale));
    bias.push_back(quantized_bias(weights.bias[filter] + shift, scale));
    bias_scales.push_back(scales.back() * input.qparams.scale);
  }
  const auto stored = [&](const std::vector<float>& all) {
    return weights.per_tensor ? Tensor::scalar(all.front()) : Tensor::list(all);
  };
  constants.at(names.weight_scales) = stored(scales);
  constants.at(names.bias) = Tensor::list(bias);
  constants.at(names.bias_scales) = stored(bias_scales);
}

}  // namespace

StoredLayer stored_layer(const QModel& model, OpId layer) {
  const QType type = model.placement.ops[layer].type;
  const FusedOp& op = model.source->ops[layer];
  StoredLayer stored{*model.layers[layer].weights, model.params_in(op.inputs[0], type),
                     model.params_in(op.outputs[0], type)};
  for (float& scale : stored.weights.scales) scale = model.rules.in_type({scale}, type).scale;
  return stored;
}

LayerTensors add_layer(Builder& builder, Node node, const LinearView& layer, const StoredLayer& stored) {
  const QWeights& weights = stored.weights;
  const auto reserve = [&](const char* role) { return builder.constant({}, node.name + role); };
  const LayerTensors names{.weights = reserve("_weights"),
                           .weight_scales = reserve("_weight_scales"),
                           .bias = reserve("_bias"),
                           .bias_scales = reserve("_bias_scales")};
  store_layer(builder.constants(), names, layer, stored);

  const Shape shape = builder.constants().at(names.weight_scales).shape();
  const Tensor zero_points =
      quantized_tensor(weights.type, shape, std::vector(element_count(shape), zero_point_of(weights)));
  const auto along = [&](std::int64_t axis) { return weights.per_tensor ? Attributes{} : Attributes{{"axis", axis}}; };
  node.inputs.push_back(
      add_dequantize(builder, {names.weights, names.weight_scales, builder.constant(zero_points, "zero_point")},
                     along(layer.filter_axis)));
  const std::string bias = add_dequantize(builder, {names.bias, names.bias_scales}, along(0));
  if (layer.takes_bias) {
    node.inputs.push_back(bias);
  } else {
    const std::string sum = std::exchange(node.outputs[0], builder.fresh(node.name + "_product"));
    builder.add("Add", {node.output(), bias}, {}, sum);
  }
  builder.add(std::move(node));
  return names;
}

// A runtime computes a Cast and a Mul of constants once. A DQ it would compute in every run, or fuse with the layer.
void add_weight_only(Lowering& lowering, OpId id) {
  const FusedOp& op = lowering.source.ops[id];
  const LinearView& layer = *op.linear;
  const QWeights& weights = *lowering.model.layers[id].weights;
  Builder& build = lowering.build;
  std::vector<int> values(layer.weights.size());
  layer.for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    values[place] = weights.values[filter][column];
  });
  const std::string stored = build.constant(quantized_tensor(weights.type, layer.weights.shape(), values), "weights");
  const std::string scales = build.constant(Tensor(layer.filter_shape(), weights.scales), "scale");
  const std::string bias = build.constant(Tensor::list(weights.bias), "bias");
  Node node = *op.node;
  node.inputs = {node.inputs[0], build.add("Mul", {build.cast(stored, DType::float32), scales})};
  if (layer.takes_bias) node.inputs.push_back(bias);
  if (op.bias) build.add({"Add", {node.output(), bias}, op.bias->outputs, {}, op.bias->name});
  build.add(std::move(node));
}

void update_weights(Lowered& lowered, const QModel& model, OpId layer) {
  store_layer(lowered.graph.constants, lowered.layers.at(layer), *model.source->ops[layer].linear,
              stored_layer(model, layer));
}

}  // namespace detquant
