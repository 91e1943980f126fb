#include "quantize/qdq_writer.hpp"

namespace detquant {

void store_filters(Graph& graph, const ConvTensors& names, const ConvGeometry& geometry, const RoundedFilters& filters,
                   const Encoding& input, const Encoding& output, const CodeLimits& limits) {
  std::vector<std::int8_t> weights;
  std::vector<float> scales;
  std::vector<std::int32_t> bias;
  std::vector<float> bias_scales;
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    for (std::int64_t channel = 0; channel < geometry.group_channels; ++channel) {
      for (std::int64_t tap = 0; tap < geometry.taps(); ++tap)
        weights.push_back(filters.codes[filter][tap * geometry.group_channels + channel]);
    }
    const double step = filters.steps[filter];
    scales.push_back(static_cast<float>(step * output.scale / output.steps[filter] / input.scale));
    const double shift = static_cast<double>(output.steps[filter]) * (output.zeros[filter] - output.zero);
    bias.push_back(
        static_cast<std::int32_t>(std::lround(std::clamp((filters.bias[filter] + shift) / step, -0x1p30, 0x1p30))));
    bias_scales.push_back(scales.back() * input.scale);
  }
  const Shape shape{geometry.filters, geometry.group_channels, geometry.kernel[0], geometry.kernel[1]};
  std::vector<std::uint8_t> raised;
  for (const std::int8_t code : limits.may_saturate() ? weights : std::vector<std::int8_t>{})
    raised.push_back(code + middle_code);
  graph.constants.at(names.weights) = limits.may_saturate() ? Tensor(shape, raised) : Tensor(shape, weights);
  const bool shared = limits.shared_step > 0;
  graph.constants.at(names.weight_scales) = shared ? Tensor::scalar(scales.front()) : Tensor::list(scales);
  graph.constants.at(names.bias) = Tensor::list(bias);
  graph.constants.at(names.bias_scales) = shared ? Tensor::scalar(bias_scales.front()) : Tensor::list(bias_scales);
}

Names QdqWriter::with_scale(const std::string& tensor, Coding coding) {
  return {tensor, constant(Tensor::scalar(coding.scale), "scale"),
          constant(Tensor::scalar<std::uint8_t>(coding.zero), "zero_point")};
}

std::string QdqWriter::quantize(const std::string& tensor, Coding coding, const std::string& output) {
  return add("QuantizeLinear", with_scale(tensor, coding), {}, output);
}

std::string QdqWriter::dequantize(const std::string& codes, Coding coding, const std::string& output) {
  return add("DequantizeLinear", with_scale(codes, coding), {}, output);
}

ConvTensors QdqWriter::add_filters(Node& conv, const Filters& filters, const Encoding& input, const Encoding& output,
                                   const CodeLimits& limits) {
  const auto reserve = [&](const char* role) { return constant({}, conv.name + role); };
  ConvTensors names{.weights = reserve("_weights"),
                    .weight_scales = reserve("_weight_scales"),
                    .bias = reserve("_bias"),
                    .bias_scales = reserve("_bias_scales")};
  store_filters(written_, names, filters.geometry, round_to_nearest(filters, output, limits), input, output, limits);
  const Shape& shape = written_.constants.at(names.weight_scales).shape();
  const std::string zeros =
      constant(limits.may_saturate() ? Tensor(shape, std::vector<std::uint8_t>(element_count(shape), middle_code))
                                     : Tensor(DType::int8, shape),
               "zero_point");
  const Attributes axis = shape.empty() ? Attributes{} : Attributes{{"axis", 0}};
  conv.inputs.push_back(add("DequantizeLinear", {names.weights, names.weight_scales, zeros}, axis));
  conv.inputs.push_back(add("DequantizeLinear", {names.bias, names.bias_scales}, axis));
  return names;
}

std::string QdqWriter::true_values(const std::string& view, const Encoding& input, float gain, float shift,
                                   Coding coding, bool per_tensor) {
  const auto channels = std::ssize(input.steps);
  Filters filters{{.groups = channels, .filters = channels, .group_channels = 1, .kernel = {1, 1}},
                  Matrix<float>(channels, 1),
                  std::vector(channels, shift)};
  for (std::int64_t channel = 0; channel < channels; ++channel)
    filters.weights[channel][0] = gain * input.steps[channel];
  Node conv{"Conv", {view}, {fresh("gate")}, {{"group", channels}, {"kernel_shape", Ints{1, 1}}}, fresh("GateConv")};
  CodeLimits limits;
  if (per_tensor) limits.shared_step = std::abs(gain) * input.scale / top_weight / coding.scale;
  add_filters(conv, filters, input, uniform_encoding(coding, channels), limits);
  add(conv);
  return quantize(conv.output(), coding);
}

}  // namespace detquant
