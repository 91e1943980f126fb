#include "formats/tflite/layout.hpp"

#include <cstring>
#include <numeric>
#include <utility>

namespace detquant::tflite {
namespace {

/// The elements that the axes up to and with each one span.
Ints running_products(Shape shape) {
  std::partial_sum(shape.begin(), shape.end(), shape.begin(), std::multiplies<>());
  return shape;
}

}  // namespace

Order plain_order(std::size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Ints places_of(const Order& order) {
  Ints places(order.size());
  for (std::int64_t place = 0; place < std::ssize(order); ++place) places.at(order[place]) = place;
  return places;
}

Ints permuted(const Ints& values, const Order& order) {
  Ints taken;
  for (const std::int64_t axis : order) taken.push_back(values.at(axis));
  return taken;
}

Tensor permuted(const Tensor& tensor, const Order& order) {
  const Shape shape = permuted(tensor.shape(), order);
  if (lie_alike(tensor.shape(), plain_order(order.size()), order)) return tensor.reshaped(shape);
  const std::size_t width = size_of(tensor.dtype());
  Ints strides(order.size());
  std::exclusive_scan(tensor.shape().rbegin(), tensor.shape().rend(), strides.rbegin(),
                      static_cast<std::int64_t>(width), std::multiplies<>());
  strides = permuted(strides, order);
  Tensor result(tensor.dtype(), shape);
  std::byte* next = result.writable_bytes().data();
  const auto copy = [&](const auto& again, const std::byte* from, std::size_t axis) -> void {
    const std::int64_t stride = strides[axis];
    const bool is_last = axis + 1 == shape.size();
    for (std::int64_t left = shape[axis]; left > 0; --left, from += stride) {
      if (is_last) std::memcpy(std::exchange(next, next + width), from, width);
      if (!is_last) again(again, from, axis + 1);
    }
  };
  copy(copy, tensor.bytes().data(), 0);
  return result;
}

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
