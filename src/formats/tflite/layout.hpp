#pragma once

#include "graph/graph.hpp"
#include "graph/permute.hpp"

// Converting either way, a tensor may be stored with its axes in another order than its source format says. A
// transposition then only changes that order, and data moves only when an operator needs it to.
namespace detquant::tflite {

/// For each stored axis, the source's axis that it holds.
using Order = Ints;

inline const Order channels_last{0, 2, 3, 1};
inline const Order channels_first{0, 3, 1, 2};

inline Order plain_order(std::size_t rank) { return arange(0, static_cast<std::int64_t>(rank)); }

/// What a Transpose must do to get from one order to the other.
Ints transposition(const Order& from, const Order& to);

/// The order of the same stored data, once the source has transposed it.
Order after_transposing(const Order& order, const Ints& permutation);

/// The order that remains once the source has dropped these axes.
Order after_dropping(Order order, Ints axes);

/// The same order, with this axis moved to the end.
Order with_last(Order order, std::int64_t axis);

/// Both orders give the same memory layout: they differ only in axes of size 1.
bool lie_alike(const Shape& shape, const Order& one, const Order& other);

/// Data stored in the order `before` can be reshaped without moving, and is then in the order `after`.
struct ReshapePlan {
  Order before;
  Order after;
};

/// Keeps as much of `order` as it can. Both shapes have the same number of elements, and that is not 0.
ReshapePlan plan_reshape(const Shape& shape, const Order& order, const Shape& wanted);

}  // namespace detquant::tflite
