#include "graph/qdq.hpp"

#include <algorithm>
#include <cmath>

namespace detquant {

Tensor quantized_tensor(QType type, const Shape& shape, const std::vector<int>& values) {
  const auto stored = [&]<typename Element>(std::vector<Element> elements) {
    for (const int value : values) elements.push_back(static_cast<Element>(std::clamp(value, type.min(), type.max())));
    return Tensor(shape, elements);
  };
  if (size_of(type.storage()) == 1)
    return type.is_signed ? stored(std::vector<std::int8_t>()) : stored(std::vector<std::uint8_t>());
  return type.is_signed ? stored(std::vector<std::int16_t>()) : stored(std::vector<std::uint16_t>());
}

Names qdq_inputs(Builder& builder, const std::string& tensor, QParams qparams, QType type) {
  return {tensor, builder.constant(Tensor::scalar(qparams.scale), "scale"),
          builder.constant(quantized_tensor(type, {}, {qparams.zero_point}), "zero_point")};
}

std::string add_quantize(Builder& builder, Names inputs, Attributes attributes, std::string output) {
  return builder.add("QuantizeLinear", std::move(inputs), std::move(attributes), std::move(output));
}

std::string add_dequantize(Builder& builder, Names inputs, Attributes attributes, std::string output) {
  return builder.add("DequantizeLinear", std::move(inputs), std::move(attributes), std::move(output));
}

std::string Qdq::constant(const Tensor& values, QParams qparams) const {
  std::vector<int> quantized;
  for (const float value : values.floats()) {
    const float steps =
        std::clamp<float>(value / qparams.scale, type.min() - qparams.zero_point, type.max() - qparams.zero_point);
    quantized.push_back(static_cast<int>(std::lround(steps)) + qparams.zero_point);
  }
  return dequantize(builder.constant(quantized_tensor(type, values.shape(), quantized)), qparams);
}

}  // namespace detquant
