#include "export/integer/integer_builder.hpp"

#include <algorithm>
#include <cmath>

#include "graph/operators.hpp"

namespace detquant {

QParams spread_over(float low, float high, bool symmetric) {
  low = std::min(low, 0.F);
  high = std::max(high, low == 0 && high <= 0 ? 1.F : 0.F);
  if (symmetric) return {std::max(-low, high) / qint8.max(), quint8.middle()};
  const float scale = (high - low) / quint8.max();
  return {scale, static_cast<int>(std::lround(-low / scale))};
}

QParams as_unsigned(QParams qparams, DType dtype) {
  return {qparams.scale, qparams.zero_point - (dtype == DType::int8 ? qint8.min() : 0)};
}

std::optional<StatedQParams> stated_qparams(const Graph& graph, const Node* node) {
  const std::optional<QParams> qparams = node ? qparams_of(graph, *node) : std::nullopt;
  const Tensor* zero_point = qparams ? graph.constant_input(*node, 2) : nullptr;
  if (!zero_point || size_of(zero_point->dtype()) > 2) return std::nullopt;
  if (zero_point->dtype() == DType::int16)
    return StatedQParams{{qparams->scale * int16_refinement / 2, quint8.middle()}, DType::int16};
  if (zero_point->dtype() == DType::uint16)
    return StatedQParams{{qparams->scale * int16_refinement, qparams->zero_point / int16_refinement}, DType::uint16};
  return StatedQParams{as_unsigned(*qparams, zero_point->dtype()), zero_point->dtype()};
}

QParams IntegerBuilder::in_own_type(QParams qparams) const {
  if (qdq_.type.bits > 8) qparams = with_16_bits(qparams, qdq_.type.is_signed);
  return {qparams.scale, qparams.zero_point + qdq_.type.min()};
}

std::string IntegerBuilder::weighted_sum(const std::string& map, QParams qparams,
                                         const std::vector<std::int8_t>& weights, float scale) const {
  const std::string filter =
      Qdq{build, qint8}.dequantize(build.constant(Tensor({1, std::ssize(weights), 1, 1}, weights)), {scale, 0});
  const std::string bias = add_dequantize(
      build, {build.constant(Tensor(DType::int32, {1})), build.scalar(in_own_type(qparams).scale * scale)});
  return build.add("Conv", {map, filter, bias}, {{"kernel_shape", Ints{1, 1}}});
}

}  // namespace detquant
