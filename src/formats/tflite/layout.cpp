#include "formats/tflite/layout.hpp"

#include <numeric>

namespace detquant::tflite {
namespace {

/// The elements that the axes up to and with each one span.
Ints running_products(Shape shape) {
  std::partial_sum(shape.begin(), shape.end(), shape.begin(), std::multiplies<>());
  return shape;
}

}  // namespace

Ints transposition(const Order& from, const Order& to) { return permuted(places_of(from), to); }

Order after_transposing(const Order& order, const Ints& permutation) { return transposition(permutation, order); }

Order after_dropping(Order order, Ints axes) {
  std::ranges::sort(axes, std::greater<>());
  for (const std::int64_t dropped : axes) {
    std::erase(order, dropped);
    for (std::int64_t& axis : order) axis -= axis > dropped ? 1 : 0;
  }
  return order;
}

Order with_last(Order order, std::int64_t axis) {
  std::erase(order, axis);
  order.push_back(axis);
  return order;
}

bool lie_alike(const Shape& shape, const Order& one, const Order& other) {
  const auto without_units = [&](Order order) {
    std::erase_if(order, [&](std::int64_t axis) { return shape.at(axis) == 1; });
    return order;
  };
  return without_units(one) == without_units(other);
}

ReshapePlan plan_reshape(const Shape& shape, const Order& order, const Shape& wanted) {
  // Axes that are split or merged together form a block, which ends where both shapes span the same elements.
  // Each block goes where its last axis is stored.
  const Ints spans = running_products(shape);
  const Ints wanted_spans = running_products(wanted);
  const Ints places = places_of(order);
  std::map<std::int64_t, std::int64_t> block_places{{1, -1}};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(wanted_spans, spans[axis]) > 0) block_places.emplace(spans[axis], places[axis]);
  }
  const auto by_block = [&](const Ints& ends) {
    Order sorted = plain_order(ends.size());
    std::ranges::stable_sort(sorted, {},
                             [&](std::int64_t axis) { return block_places.lower_bound(ends[axis])->second; });
    return sorted;
  };
  return {by_block(spans), by_block(wanted_spans)};
}

}  // namespace detquant::tflite
