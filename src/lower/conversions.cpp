// The nodes between a tensor's floats and its integers.
#include <algorithm>

#include "graph/permute.hpp"
#include "lower/lowering.hpp"

namespace detquant {
namespace {

using Form = Placement::Form;

/// A constant that broadcasts along the tensor's channels.
std::string by_channel(Builder& builder, const Activation& tensor, const std::vector<float>& values) {
  const std::int64_t count = std::ssize(values);
  return builder.constant(Tensor(tensor.has_channels_last ? Shape{count} : Shape{1, count, 1, 1}, values),
                          "by_channel");
}

Names per_channel_inputs(Builder& builder, const std::string& tensor, const ActivationParams& params) {
  return {
      tensor, builder.constant(Tensor::list(params.scales), "scale"),
      builder.constant(quantized_tensor(params.type, {std::ssize(params.scales)}, params.zero_points), "zero_point")};
}

Attributes channel_axis(const Activation& tensor) {
  return tensor.channel_axis() == 1 ? Attributes{} : Attributes{{"axis", tensor.channel_axis()}};
}

// ONNX Runtime quantizes a float convolution by itself if it sits between a DQ and a Q with one scale each. Each of
// these two finds such a place, where one of those nodes is then written in another way.

/// With `around_compute`, only the DQ of an 8-bit input has one scale.
bool follows_float_layer_on_integers(const Lowering& lowering, const Activation& tensor) {
  return lowering.moves_quantized_values() && tensor.producer && lowering.source.ops[*tensor.producer].linear &&
         std::ranges::any_of(lowering.source.graph.nodes, is_qdq);
}

bool feeds_float_layer_before_q(const Lowering& lowering, const Activation& tensor) {
  const Placement& placement = lowering.model.placement;
  return std::ranges::any_of(tensor.readers, [&](OpId reader) {
    const FusedOp& op = lowering.source.ops[reader];
    return op.linear && !placement.ops[reader].is_integer && placement.tensors[op.outputs[0]].has_params();
  });
}

/// OpenCV gets a Q with a scale for each channel wrong. A Mul before one with a single scale is right everywhere.
void quantize_floats(Lowering& lowering, TensorId id) {
  const Activation& tensor = lowering.source.tensors[id];
  const ActivationParams& params = lowering.made[id].params;
  if (follows_float_layer_on_integers(lowering, tensor) || !params.has_one_zero_point()) {
    add_quantize(lowering.build, per_channel_inputs(lowering.build, tensor.name, params), channel_axis(tensor),
                 lowering.made[id].quantized);
    return;
  }
  const std::string equalized =
      params.is_per_tensor() ? tensor.name : add_equalization(lowering, tensor.name, id, Equalization::apply);
  lowering.qdq(id).quantize(equalized, params.qparams, lowering.made[id].quantized);
}

/// ONNX Runtime fuses DQ, one operator and Q without checking that the scales are scalars, and then refuses the graph.
/// After a DQ and a Transpose it adds a slow pair of its own.
bool mistakes_channel_scales(const Lowering& lowering, const Node& reader) {
  if (reader.is_any({"Transpose", "Conv"})) return reader.is("Transpose");
  const Node* next = lowering.links.sole_reader(reader.output());
  const Names& outputs = (next && next->is_any({"Relu", "Clip"}) ? *next : reader).outputs;
  return !swish_gate(lowering.links, reader) && std::ranges::any_of(outputs, [&](const std::string& output) {
    const std::optional<TensorId> id = lowering.source.find(output);
    return id && lowering.model.placement.tensors[*id].form == Form::from_floats;
  });
}

/// The tensor that floats are wanted of, and its channels. If a Gather follows anyway, as it does to strip padded
/// channels, it may as well copy integers.
std::pair<std::string, Ints> wanted_as_floats(const Lowering& lowering, const Activation& tensor) {
  const Node* reader = lowering.links.sole_reader(tensor.name);
  if (reader && reader->is("Gather") && tensor.is_read_elsewhere && !tensor.has_channels_last) {
    if (const auto picked = picked_channels(lowering.source.graph, lowering.source.shapes, *reader, reader->output()))
      return {reader->output(), *picked};
  }
  return {tensor.name, arange(0, static_cast<std::int64_t>(tensor.channels()))};
}

/// A scale for each channel is twenty times slower to apply where channels come last. ONNX Runtime would move the DQ
/// there, but cannot move it past a Gather.
void dequantize_per_channel(Lowering& lowering, TensorId id) {
  const Activation& tensor = lowering.source.tensors[id];
  const ActivationParams& all = lowering.model.activations[id];
  const auto [name, channels] = wanted_as_floats(lowering, tensor);
  ActivationParams params{all.type};
  for (const std::int64_t channel : channels) {
    params.scales.push_back(all.scales[channel]);
    params.zero_points.push_back(all.zero_points[channel]);
  }
  Builder& build = lowering.build;
  const std::string picked = build.gather(lowering.made[id].quantized, tensor.channel_axis(), channels);
  const auto is_mistaken = [&](const Node* reader) { return mistakes_channel_scales(lowering, *reader); };
  if (std::ranges::none_of(lowering.links.readers(name), is_mistaken)) {
    add_dequantize(build, per_channel_inputs(build, picked, params), channel_axis(tensor), name);
    return;
  }
  const std::string zero_points = by_channel(build, tensor, {params.zero_points.begin(), params.zero_points.end()});
  const std::string centred = build.add("Sub", {lowering.qdq(id).dequantize(picked, {}), zero_points});
  build.add("Mul", {centred, by_channel(build, tensor, params.scales)}, {}, name);
}

void add_requantization(Lowering& lowering, TensorId id, const std::string& dequantized) {
  const QTensor& made = lowering.made[id];
  const Qdq qdq{lowering.build, made.params.type == quint8 ? quint16 : quint8};
  QTensor& other = lowering.requantized[id] = {lowering.model.params_in(id, qdq.type)};
  other.quantized = qdq.quantize(made.dequantized, other.params.qparams,
                                 lowering.build.fresh(lowering.source.tensors[id].name + "_requantized"));
  other.dequantized = qdq.dequantize(other.quantized, other.params.qparams, dequantized);
}

}  // namespace

std::string add_equalization(Lowering& lowering, const std::string& floats, TensorId tensor, Equalization way,
                             const std::string& output) {
  const ActivationParams& params = lowering.model.activations[tensor];
  std::vector<float> gains;
  for (const float scale : params.scales)
    gains.push_back(way == Equalization::apply ? params.qparams.scale / scale : scale / params.qparams.scale);
  return lowering.build.add("Mul", {floats, by_channel(lowering.build, lowering.source.tensors[tensor], gains)}, {},
                            output);
}

void add_conversions(Lowering& lowering, TensorId id) {
  const Activation& tensor = lowering.source.tensors[id];
  const Placement::Tensor& placed = lowering.model.placement.tensors[id];
  const Form form = placed.form;
  QTensor& made = lowering.made[id] = {lowering.model.params_in(id, placed.type)};
  // Then float nodes can read what the integer ones do, and each Q has only one DQ.
  const bool has_own_dq = lowering.moves_quantized_values() && form != Form::inside_kernel;
  const bool serves_float_nodes = form != Form::from_floats && !has_own_dq && made.params.is_per_tensor() &&
                                  !feeds_float_layer_before_q(lowering, tensor);
  // If it is there in both types, what is outside the fused ops reads the 8-bit one.
  const auto name_for = [&](bool is_read_outside) {
    return serves_float_nodes && is_read_outside ? tensor.name : lowering.build.fresh(tensor.name + "_dequantized");
  };
  const std::string& dequantized = made.dequantized = name_for(!placed.is_requantized || placed.type == quint8);
  if (form != Form::inside_kernel) {
    made.quantized = lowering.build.fresh(tensor.name + "_quantized");
    lowering.qdq(id).dequantize(made.quantized, made.params.qparams, dequantized);
  }
  if (placed.is_requantized) add_requantization(lowering, id, name_for(placed.type == quint16));

  if (form == Form::from_floats) return quantize_floats(lowering, id);
  if (has_own_dq) {
    dequantize_per_channel(lowering, id);
  } else if (!serves_float_nodes) {
    add_equalization(lowering, dequantized, id, Equalization::undo, tensor.name);
  }
  // A Shape alone is no reason to make floats.
  for (Node& node : lowering.result.graph.nodes) {
    if (node.is("Shape") && node.inputs[0] == tensor.name)
      node.inputs[0] = has_own_dq ? lowering.made[id].quantized : dequantized;
  }
}

}  // namespace detquant
