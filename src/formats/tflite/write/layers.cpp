// Convolutions and matrix products.
#include <cmath>

#include "formats/tflite/schema.hpp"
#include "formats/tflite/write/writer.hpp"

namespace detquant::tflite {
namespace {

/// A bias stays well inside 32 bits, so that the sum that it joins does too.
constexpr float largest_quantized_bias = 0x1p30F;

/// Weights as TFLite stores them.
struct Filters {
  Tensor weights;
  std::int64_t source_axis = 0;  ///< Of the filters, in the graph.
  std::int64_t stored_axis = 0;
};

/// The graph's scales, if it has one for each filter or one for all. Else zeros.
std::vector<float> given_scales(const Writer& writer, const Node& node, const Filters& filters) {
  const Node& reading = *writer.links.producer(node.inputs[1]);
  const Tensor& scales = writer.value(reading.inputs[1]);
  const bool per_filter =
      scales.shape().size() == 1 && reading.axis(1, writer.shape(node.inputs[1]).size()) == filters.source_axis;
  return scales.size() == 1 || per_filter ? scales.floats()
                                          : std::vector<float>(filters.weights.shape()[filters.stored_axis]);
}

/// With 16-bit activations, only CONV_2D takes a 32-bit bias. It then has a kernel that is many times faster.
Tensor stored_bias(const std::vector<std::int32_t>& values, const Type& input, bool is_conv_2d) {
  return input.dtype == DType::int16 && !is_conv_2d ? Tensor::list(Ints(values.begin(), values.end()))
                                                    : Tensor::list(values);
}

std::vector<int> quantized_operands(Writer& writer, const Node& node, const Held& input, const Filters& filters,
                                    const std::vector<float>& bias) {
  const Shape& shape = filters.weights.shape();
  const std::vector<float> weights = filters.weights.floats();
  const std::size_t count = bias.size();
  const std::size_t run = filters.stored_axis == 0 ? weights.size() / count : 1;
  const float input_scale = writer.out.type(input).qparams.value_or(QParams{}).scale;
  std::vector<float> least(count);
  for (std::size_t filter = 0; filter < count; ++filter)
    least[filter] = std::max(std::abs(bias[filter]) / input_scale / largest_quantized_bias, 1e-20F);
  std::vector<float> peaks(count);
  for (std::size_t at = 0; at < weights.size(); ++at)
    peaks[at / run % count] = std::max(peaks[at / run % count], std::abs(weights[at]));

  std::vector<float> scales = given_scales(writer, node, filters);
  const bool shares_scale = scales.size() == 1;
  scales.resize(count, scales.front());
  const std::vector<float> given = scales;
  bool rerounded = false;
  for (std::size_t filter = 0; filter < count; ++filter) {
    if (scales[filter] >= least[filter] && peaks[filter] < (INT8_MAX + 0.5F) * scales[filter]) continue;
    scales[filter] = std::max(peaks[filter] / INT8_MAX, least[filter]);
    rerounded = rerounded || peaks[filter] > 0;
  }
  if (rerounded) writer.departures.rerounded.push_back(node.name);

  std::vector<std::int8_t> quantized(weights.size());
  for (std::size_t at = 0; at < weights.size(); ++at)
    quantized[at] = static_cast<std::int8_t>(std::lrint(weights[at] / scales[at / run % count]));
  std::vector<float> bias_scales;
  std::vector<std::int32_t> bias_values;
  for (std::size_t filter = 0; filter < count; ++filter) {
    bias_scales.push_back(input_scale * scales[filter]);
    bias_values.push_back(
        static_cast<std::int32_t>(std::lrint(static_cast<double>(bias[filter]) / bias_scales.back())));
  }
  const std::size_t kept = shares_scale && scales == given ? 1 : count;
  scales.resize(kept);
  bias_scales.resize(kept);
  const Tensor biases = stored_bias(bias_values, writer.out.type(input), node.is("Conv") && filters.stored_axis == 0);
  return {input.array, writer.out.constant({shape, quantized}, {scales, Ints(kept), filters.stored_axis}).array,
          writer.out.constant(biases, {bias_scales, Ints(kept)}).array};
}

/// The input, the weights and the bias.
std::vector<int> layer_operands(Writer& writer, const Node& node, const Held& input, const Filters& filters) {
  const auto count = static_cast<std::size_t>(filters.weights.shape()[filters.stored_axis]);
  std::vector<float> bias = node.has_input(2) ? writer.fixed(node, 2).floats() : std::vector<float>(1);
  if (bias.size() != 1 && bias.size() != count) writer.refuse(node, "its bias is not one number for each column");
  bias.resize(count, bias.front());
  if (writer.result.qparams) return quantized_operands(writer, node, input, filters, bias);
  Assembler& out = writer.out;
  const Held stored = out.constant(filters.weights);
  const Held weights =
      filters.weights.dtype() == DType::float16 ? out.unary("DEQUANTIZE", stored, {}) : out.as(stored, {});
  return {input.array, weights.array, out.constant(Tensor::list(bias)).array};
}

const Shape& picture_weights(const Writer& writer, const Node& node) {
  const Shape& sizes = writer.shape(node.inputs[1]);
  if (sizes.size() != 4) writer.refuse(node, "it does not have two dimensions");
  return sizes;
}

/// For filters that another branch computes, as in a tracker's correlation. If quantized, their zero point must be 0.
std::vector<int> varying_operands(Writer& writer, const Node& node, const Held& input, const Order& order) {
  Assembler& out = writer.out;
  const Held filters = out.arranged(writer.operand(node, 1), order);
  const std::vector<float> bias =
      node.has_input(2) ? writer.fixed(node, 2).floats() : std::vector<float>(writer.shape(node.inputs[1])[0]);
  if (!writer.result.qparams) return {input.array, filters.array, out.constant(Tensor::list(bias)).array};
  const float scale =
      out.type(input).qparams.value_or(QParams{}).scale * out.type(filters).qparams.value_or(QParams{}).scale;
  std::vector<std::int32_t> quantized;
  for (const float value : bias)
    quantized.push_back(static_cast<std::int32_t>(
        std::lrint(std::clamp(value / scale, -largest_quantized_bias, largest_quantized_bias))));
  return {input.array, filters.array, out.constant(Tensor::list(quantized), {{scale}, Ints(1)}).array};
}

Held convolve(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Shape& sizes = picture_weights(writer, node);
  const Shape& shape = writer.shape(node.output());
  const bool varies = !writer.is_fixed(node.inputs[1]);
  const Type computed = varies ? out.type(writer.held(node.inputs[1])) : Type{};
  if (computed.qparams && (computed.qparams->zero_point != 0 || computed.dtype != DType::int8)) writer.result = {};
  const Held input = writer.operand(node, 0);
  const Shape before = out.shape(input);
  // A 1x1 convolution works with rows and columns in either order.
  const bool is_pointwise = sizes[2] * sizes[3] == 1 && before[2] == shape[2] && before[3] == shape[3];
  const Order order = is_pointwise && input.order == Order{0, 3, 2, 1} ? input.order : channels_last;
  auto [padded, options] = place_window(writer, node, out.arranged(input, order), {sizes[2], sizes[3]});
  const std::int64_t groups = node.integer("group", 1);
  const bool depthwise = groups > 1 && sizes[1] == 1;
  const Order stored = depthwise ? Order{1, 2, 3, 0} : channels_last;
  const std::vector<int> operands =
      varies ? varying_operands(writer, node, padded, stored)
             : layer_operands(writer, node, padded, {permuted(writer.fixed(node, 1), stored), 0, depthwise ? 3 : 0});
  if (writer.result.dtype == DType::int16) options["quantized_bias_type"] = tensor_type_of(DType::int32);
  options["depth_multiplier"] = static_cast<double>(sizes[0]) / static_cast<double>(groups);
  return out.add(depthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D", operands, writer.result, shape, order, options);
}

/// Writes all that the kernel reaches, and then takes the padding off.
Held convolve_transposed(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Shape& sizes = picture_weights(writer, node);
  if (node.integer("group", 1) != 1 || node.attribute("dilations", Ints{1, 1}) != Ints{1, 1})
    writer.refuse(node, "it has groups or dilation");
  if (node.attributes.contains("output_shape") || node.text("auto_pad", "NOTSET").starts_with("SAME"))
    writer.refuse(node, "it does not state its padding");
  const Ints strides = node.attribute("strides", Ints{1, 1});
  const Ints pads = node.attribute("pads", Ints(4));
  const Shape& shape = writer.shape(node.output());
  Shape whole = shape;
  for (const std::size_t axis : {2, 3}) {
    whole[axis] = std::max(shape[axis] + pads[axis - 2],
                           (writer.shape(node.inputs[0])[axis] - 1) * strides[axis - 2] + sizes[axis]);
  }
  const std::vector<int> operands = layer_operands(writer, node, out.arranged(writer.operand(node, 0), channels_last),
                                                   {permuted(writer.fixed(node, 1), {1, 2, 3, 0}), 1, 0});
  const Held all =
      out.add("TRANSPOSE_CONV", {out.integers(permuted(whole, channels_last)), operands[1], operands[0], operands[2]},
              writer.result, whole, channels_last,
              {{"padding", valid_padding}, {"stride_h", strides[0]}, {"stride_w", strides[1]}});
  return out.sliced(all, {0, 0, pads[0], pads[1]}, shape);
}

/// Its weights are constant, and a vector or a matrix.
Held connect_fully(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  if (node.integer("transA", 0) != 0 || node.attribute("alpha", 1.F) != 1 || node.attribute("beta", 1.F) != 1)
    writer.refuse(node, "it has transA, alpha or beta");
  const Tensor& weights = writer.fixed(node, 1);
  const Tensor matrix = weights.shape().size() == 1 ? weights.reshaped({weights.size(), 1}) : weights;
  const Filters filters = node.integer("transB", 0) != 0 ? Filters{matrix} : Filters{permuted(matrix, {1, 0}), 1};
  const Held input = writer.operand(node, 0);
  const Order order = with_last(input.order, std::ssize(input.order) - 1);
  Shape shape = out.shape(input);
  const std::int64_t rows = element_count(shape) / shape.back();
  const Held table = out.reshaped({out.arranged(input, order).array, plain_order(order.size())}, {rows, shape.back()});
  shape.back() = filters.weights.shape()[0];
  const Held product = out.add("FULLY_CONNECTED", layer_operands(writer, node, table, filters), writer.result,
                               {rows, shape.back()}, {0, 1});
  return out.reshaped({out.reshaped(product, permuted(shape, order)).array, order}, writer.shape(node.output()));
}

Held multiply_matrices(Writer& writer, const Node& node) {
  if (writer.is_fixed(node.inputs[1]) && writer.shape(node.inputs[1]).size() <= 2) return connect_fully(writer, node);
  Assembler& out = writer.out;
  const Shape& shape = writer.shape(node.output());
  const auto is_quantized = [&](std::size_t index) {
    return out.type(writer.held(node.inputs[index])).qparams.has_value();
  };
  if (!is_quantized(0) || !is_quantized(1)) writer.result.qparams.reset();
  if (!writer.result.qparams) writer.result.dtype = native(writer.value(node.output()).dtype());
  const Held left = writer.operand(node, 0);
  const Held right = writer.operand(node, 1);
  const std::size_t rank = right.order.size();
  if (left.order.size() < 2 || rank < 2) writer.refuse(node, "one of its operands is a vector that varies");
  Order order = plain_order(rank);
  const Ints places = places_of(right.order);
  const bool lies_transposed = places[rank - 2] > places[rank - 1];
  if (lies_transposed) std::swap(order[rank - 2], order[rank - 1]);
  return out.add("BATCH_MATMUL",
                 {out.arranged(left, plain_order(left.order.size())).array, out.arranged(right, order).array},
                 writer.result, shape, plain_order(shape.size()), {{"adj_y", lies_transposed}});
}

}  // namespace

WriteRules layer_writers() {
  return {{"Conv", {WriteRule::computes, convolve}},
          {"ConvTranspose", {WriteRule::computes, convolve_transposed}},
          {"Gemm", {WriteRule::computes, connect_fully}},
          {"MatMul", {WriteRule::computes, multiply_matrices}}};
}

}  // namespace detquant::tflite
