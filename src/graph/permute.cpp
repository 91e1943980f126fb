#include "graph/permute.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace detquant {

Ints arange(std::int64_t first, std::int64_t end) {
  Ints values(end - first);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Ints permuted(const Ints& values, const Ints& order) {
  Ints taken;
  for (const std::int64_t axis : order) taken.push_back(values.at(axis));
  return taken;
}

Ints places_of(const Ints& order) {
  Ints places(order.size());
  for (std::int64_t place = 0; place < std::ssize(order); ++place) places.at(order[place]) = place;
  return places;
}

Tensor permuted(const Tensor& tensor, const Ints& order) {
  const Shape shape = permuted(tensor.shape(), order);
  Ints moved = order;
  std::erase_if(moved, [&](std::int64_t axis) { return tensor.shape()[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return tensor.reshaped(shape);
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
    // With a constant size, a copy is one instruction and no call.
    const auto copy_row = [&](auto size) {
      for (std::int64_t left = shape[axis]; left > 0; --left, from += stride)
        std::memcpy(std::exchange(next, next + size), from, size);
    };
    if (is_last && width == 1) return copy_row(std::integral_constant<std::size_t, 1>());
    if (is_last && width == sizeof(float)) return copy_row(std::integral_constant<std::size_t, sizeof(float)>());
    if (is_last) return copy_row(width);
    for (std::int64_t left = shape[axis]; left > 0; --left, from += stride) again(again, from, axis + 1);
  };
  copy(copy, tensor.bytes().data(), 0);
  return result;
}

Tensor with_channels_moved(const Tensor& map, bool to_last) {
  return permuted(map, to_last ? to_channels_last : to_channels_first);
}

}  // namespace detquant
