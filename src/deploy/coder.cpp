#include "deploy/coder.hpp"

#include <cmath>

#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr int signed_shift = 128;

/// From the numbers that uint8 codes would have.
Tensor codes_in(DType dtype, const Shape& shape, const std::vector<int>& codes) {
  Tensor tensor(dtype, shape);
  std::ranges::transform(codes, tensor.writable_bytes().begin(), [&](int code) {
    return static_cast<std::byte>(std::clamp(code, 0, 255) - (dtype == DType::int8 ? signed_shift : 0));
  });
  return tensor;
}

}  // namespace

Coding covering(float low, float high, bool symmetric) {
  low = std::min(low, 0.F);
  high = std::max(high, low == 0 && high <= 0 ? 1.F : 0.F);
  if (symmetric) return {std::max(-low, high) / 127, signed_shift};
  const float scale = (high - low) / 255;
  return {scale, static_cast<int>(std::lround(-low / scale))};
}

Coding unsigned_coding(Coding coding, DType dtype) {
  return {coding.scale, coding.zero + (dtype == DType::int8 ? signed_shift : 0)};
}

std::optional<StatedCoding> stated_coding(const Graph& graph, const Node* node) {
  const std::optional<Coding> coding = node ? coding_of(graph, *node) : std::nullopt;
  const Tensor* zero = coding ? graph.constant_input(*node, 2) : nullptr;
  if (!zero || size_of(zero->dtype()) != 1) return std::nullopt;
  return StatedCoding{unsigned_coding(*coding, zero->dtype()), zero->dtype()};
}

Names Coder::with_scale(const std::string& tensor, Coding coding) const {
  return {tensor, build.constant(Tensor::scalar(coding.scale), "scale"),
          build.constant(codes_in(dtype, {}, {coding.zero}), "zero_point")};
}

std::string Coder::quantize(const std::string& values, Coding coding, const std::string& output) const {
  return build.add("QuantizeLinear", with_scale(values, coding), {}, output);
}

std::string Coder::dequantize(const std::string& codes, Coding coding, const std::string& output) const {
  return build.add("DequantizeLinear", with_scale(codes, coding), {}, output);
}

std::string Coder::round(const std::string& values, Coding coding) const {
  return dtype == DType::float32 ? values : dequantize(quantize(values, coding), coding);
}

std::string Coder::constant(const Tensor& values, Coding coding) const {
  if (dtype == DType::float32) return build.constant(values);
  std::vector<int> codes;
  for (const float value : values.floats())
    codes.push_back(static_cast<int>(std::lround(value / coding.scale)) + coding.zero);
  return dequantize(build.constant(codes_in(dtype, values.shape(), codes)), coding);
}

std::string Coder::weighted_sum(const std::string& map, Coding coding, const std::vector<std::int8_t>& weights,
                                float step) const {
  const std::string filter = Coder(build, DType::int8)
                                 .dequantize(build.constant(Tensor({1, std::ssize(weights), 1, 1}, weights)),
                                             {.scale = step, .zero = signed_shift});
  const std::string bias =
      build.add("DequantizeLinear", {build.constant(Tensor(DType::int32, {1})), build.scalar(coding.scale * step)});
  return build.add("Conv", {map, filter, bias}, {{"kernel_shape", Ints{1, 1}}});
}

}  // namespace detquant
