#pragma once

#include <map>
#include <string>

#include "core/tensor.hpp"

namespace detquant {

struct TensorType {
  DType dtype = DType::undefined;
  Shape shape;

  /// A float tensor laid out as batch, channels, rows, columns.
  bool is_feature_map() const { return dtype == DType::float32 && shape.size() == 4; }
};

/// The type and shape of each tensor of a graph, for one size of its inputs.
using Shapes = std::map<std::string, TensorType>;

}  // namespace detquant
