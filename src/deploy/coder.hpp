#pragma once

#include "core/coding.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// Spreads the 256 codes over a range and 0. A symmetric one has the zero point 128, which is 0 in int8.
Coding covering(float low, float high, bool symmetric = false);

/// The same values, for uint8 codes.
Coding unsigned_coding(Coding coding, DType dtype);

/// What a QuantizeLinear or DequantizeLinear with one scale says.
struct StatedCoding {
  Coding coding;  ///< As for uint8 codes.
  DType dtype = DType::uint8;

  bool operator==(const StatedCoding&) const = default;
};

/// Absent for any other node, or none.
std::optional<StatedCoding> stated_coding(const Graph& graph, const Node* node);

/// Writes integer operators as DequantizeLinear, the operator and QuantizeLinear. Codings are given as for uint8.
/// With the type float32 it rounds nothing, which shows what the same nodes compute when they are exact.
class Coder {
 public:
  Coder(Builder& builder, DType codes) : build(builder), dtype(codes) {}

  std::string quantize(const std::string& values, Coding coding, const std::string& output = {}) const;
  std::string dequantize(const std::string& codes, Coding coding, const std::string& output = {}) const;
  std::string round(const std::string& values, Coding coding) const;
  std::string constant(const Tensor& values, Coding coding) const;
  /// A 1x1 convolution with one filter, whose weights are `step` times small whole numbers. It is not yet rounded.
  std::string weighted_sum(const std::string& map, Coding coding, const std::vector<std::int8_t>& weights,
                           float step) const;

  Builder& build;
  DType dtype;

 private:
  Names with_scale(const std::string& tensor, Coding coding) const;
};

}  // namespace detquant
