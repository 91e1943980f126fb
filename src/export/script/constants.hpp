#pragma once

#include <string>

#include "core/tensor.hpp"

namespace detquant {

/// A NumPy expression for the tensor's values as floats. The grids that models store in full come out short, through
/// a call of `ramps`.
std::string python_constant(const Tensor& tensor);

}  // namespace detquant
