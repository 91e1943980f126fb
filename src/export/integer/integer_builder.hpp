#pragma once

#include <optional>
#include <vector>

#include "graph/qdq.hpp"

namespace detquant {

/// Spreads the 256 values of a byte evenly over a range and 0, as for uint8. Unlike `covering`, it keeps that scale
/// where the zero point has to be rounded, so that pixels stay whole numbers.
QParams spread_over(float low, float high, bool symmetric = false);

/// The same real values, for uint8.
QParams as_unsigned(QParams qparams, DType dtype);

/// What a QuantizeLinear or DequantizeLinear with one scale says.
struct StatedQParams {
  QParams qparams;  ///< As for uint8. Those of int16 span half its range.
  DType dtype = DType::uint8;

  bool operator==(const StatedQParams&) const = default;
};

/// Absent for any other node, or none.
std::optional<StatedQParams> stated_qparams(const Graph& graph, const Node* node);

/// Writes integer operators at a model's edges. Parameters are given as for uint8, whichever type it writes. With the
/// type float32 it rounds nothing, which shows what the same nodes compute when they are exact.
class IntegerBuilder {
 public:
  IntegerBuilder(Builder& builder, DType type) : build(builder), dtype(type), qdq_{builder, qtype_of(type)} {}

  std::string quantize(const std::string& values, QParams qparams, const std::string& output = {}) const {
    return qdq_.quantize(values, in_own_type(qparams), output);
  }
  std::string dequantize(const std::string& quantized, QParams qparams, const std::string& output = {}) const {
    return qdq_.dequantize(quantized, in_own_type(qparams), output);
  }
  std::string round(const std::string& values, QParams qparams) const {
    return dtype == DType::float32 ? values : qdq_.fake_quantize(values, in_own_type(qparams));
  }
  std::string constant(const Tensor& values, QParams qparams) const {
    return dtype == DType::float32 ? build.constant(values) : qdq_.constant(values, in_own_type(qparams));
  }

  /// A 1x1 convolution with one filter, whose weights are `scale` times small whole numbers. It is not yet rounded.
  std::string weighted_sum(const std::string& map, QParams qparams, const std::vector<std::int8_t>& weights,
                           float scale) const;

  Builder& build;
  DType dtype;

 private:
  QParams in_own_type(QParams qparams) const;

  Qdq qdq_;
};

}  // namespace detquant
