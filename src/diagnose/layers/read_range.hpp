#pragma once

#include "detquant/compare.hpp"
#include "graph/links.hpp"

namespace detquant {

/// The range outside which the tensor's readers tell no values apart, as a Relu does under 0 and a Sigmoid far from it.
/// Quantizers cut such values off on purpose, to spend their levels on the rest.
ValueRange range_read(const Graph& graph, const Links& links, const std::string& tensor);

/// `got` without those of its differences from `wanted` that lie outside the range.
Tensor within_range(const Tensor& got, const Tensor& wanted, const ValueRange& range);

}  // namespace detquant
