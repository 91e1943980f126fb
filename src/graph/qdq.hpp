#pragma once

#include <vector>

#include "core/qparams.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// Integers in the type's storage. Those outside its range saturate.
Tensor quantized_tensor(QType type, const Shape& shape, const std::vector<int>& values);

/// The inputs of a Q or DQ node: the tensor, and new constants for its scale and zero point.
Names qdq_inputs(Builder& builder, const std::string& tensor, QParams qparams, QType type);

/// Each adds one node and returns its output, which gets a fresh name unless one is given.
std::string add_quantize(Builder& builder, Names inputs, Attributes attributes = {}, std::string output = {});
std::string add_dequantize(Builder& builder, Names inputs, Attributes attributes = {}, std::string output = {});

/// Adds Q and DQ nodes of one type, with one scale each.
struct Qdq {
  Builder& builder;
  QType type;

  std::string quantize(const std::string& tensor, QParams qparams, const std::string& output = {}) const {
    return add_quantize(builder, qdq_inputs(builder, tensor, qparams, type), {}, output);
  }
  std::string dequantize(const std::string& quantized, QParams qparams, const std::string& output = {}) const {
    return add_dequantize(builder, qdq_inputs(builder, quantized, qparams, type), {}, output);
  }
  std::string fake_quantize(const std::string& tensor, QParams qparams, const std::string& output = {}) const {
    return dequantize(quantize(tensor, qparams), qparams, output);
  }
  /// The values, stored quantized behind a DQ.
  std::string constant(const Tensor& values, QParams qparams) const;
};

}  // namespace detquant
