#pragma once

#include "graph/graph.hpp"

namespace detquant {

/// The orders that take a map from one layout to the other.
inline const Ints to_channels_last{0, 2, 3, 1};
inline const Ints to_channels_first{0, 3, 1, 2};

/// `first`, `first + 1`, ... up to and without `end`.
Ints arange(std::int64_t first, std::int64_t end);

/// Sizes, offsets or the like, taken in this order.
Ints permuted(const Ints& values, const Ints& order);

/// The inverse permutation: for each axis, where this order puts it.
Ints places_of(const Ints& order);

/// What a Transpose with this permutation gives.
Tensor permuted(const Tensor& tensor, const Ints& order);

Tensor with_channels_moved(const Tensor& map, bool to_last);

}  // namespace detquant
