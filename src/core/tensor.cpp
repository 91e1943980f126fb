#include "core/tensor.hpp"

#include <fmt/ranges.h>
#include <hwy/base.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

/// A plain cast is undefined for NaN, and for a number that the integer cannot hold.
template <typename To, typename From>
To number_as(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (!(std::abs(value) < 0x1p63)) return value > 0 ? std::numeric_limits<To>::max() : std::numeric_limits<To>::min();
  }
  return static_cast<To>(value);
}

template <typename From, typename To>
std::vector<To> convert_from(const Tensor& tensor) {
  const auto* source = reinterpret_cast<const From*>(tensor.bytes().data());
  std::vector<To> result(tensor.size());
  std::transform(source, source + result.size(), result.begin(), [](From value) {
    if constexpr (std::is_same_v<From, hwy::float16_t>) {
      return number_as<To>(hwy::F32FromF16(value));
    } else {
      return number_as<To>(value);
    }
  });
  return result;
}

template <typename To>
std::vector<To> convert(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::float32:
      return convert_from<float, To>(tensor);
    case DType::float16:
      return convert_from<hwy::float16_t, To>(tensor);
    case DType::float64:
      return convert_from<double, To>(tensor);
    case DType::boolean:
    case DType::uint8:
      return convert_from<std::uint8_t, To>(tensor);
    case DType::int8:
      return convert_from<std::int8_t, To>(tensor);
    case DType::uint16:
      return convert_from<std::uint16_t, To>(tensor);
    case DType::int16:
      return convert_from<std::int16_t, To>(tensor);
    case DType::int32:
      return convert_from<std::int32_t, To>(tensor);
    case DType::int64:
      return convert_from<std::int64_t, To>(tensor);
    default:
      fail("cannot read a tensor of {} as numbers", name_of(tensor.dtype()));
  }
}

struct TypeFacts {
  DType dtype;
  std::size_t size;
  std::string_view name;
};

TypeFacts facts_of(DType dtype) {
  static constexpr TypeFacts known[] = {
      {DType::float32, 4, "float32"}, {DType::uint8, 1, "uint8"},   {DType::int8, 1, "int8"},
      {DType::uint16, 2, "uint16"},   {DType::int16, 2, "int16"},   {DType::int32, 4, "int32"},
      {DType::int64, 8, "int64"},     {DType::boolean, 1, "bool"},  {DType::float16, 2, "float16"},
      {DType::float64, 8, "float64"}, {DType::uint32, 4, "uint32"}, {DType::uint64, 8, "uint64"}};
  const auto* found = std::ranges::find(known, dtype, &TypeFacts::dtype);
  return found == std::end(known) ? TypeFacts{dtype, 0, "other"} : *found;
}

}  // namespace

std::size_t size_of(DType dtype) { return facts_of(dtype).size; }

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

Tensor::Tensor(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  limits::check_tensor("the model", dtype_, shape_);
  if (std::ranges::any_of(shape_, [](std::int64_t size) { return size < 0; }))
    fail("a tensor cannot have the shape {}", shape_);
  // Never empty: the runtime wants an address even for no elements.
  const auto storage = std::make_shared<std::vector<std::byte>>(std::max<std::size_t>(1, size() * size_of(dtype_)));
  data_ = {storage, storage->data()};
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<std::byte> data)
    : dtype_(dtype), shape_(std::move(shape)), data_(std::move(data)) {}

std::vector<float> Tensor::floats() const { return convert<float>(*this); }

std::vector<std::int64_t> Tensor::integers() const { return convert<std::int64_t>(*this); }

Tensor Tensor::reshaped(Shape shape) const {
  expect_size(element_count(shape));
  return {dtype_, std::move(shape), data_};
}

void Tensor::expect_type(DType dtype) const {
  if (dtype != dtype_) fail("expected a tensor of {}, got one of {}", name_of(dtype), name_of(dtype_));
}

void Tensor::expect_size(std::size_t count) const {
  if (static_cast<std::int64_t>(count) != size()) fail("a tensor of shape {} cannot hold {} values", shape_, count);
}

}  // namespace detquant
