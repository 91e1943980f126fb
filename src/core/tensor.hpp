#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace detquant {

/// The numbers are ONNX's, so that a type with no name here still passes through.
enum class DType : int {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
};

/// The bytes of one element, or 0 for a type that a Tensor cannot hold.
std::size_t size_of(DType dtype);
std::string_view name_of(DType dtype);

template <typename T>
constexpr DType dtype_of = std::is_same_v<T, float>           ? DType::float32
                           : std::is_same_v<T, std::uint8_t>  ? DType::uint8
                           : std::is_same_v<T, std::int8_t>   ? DType::int8
                           : std::is_same_v<T, std::uint16_t> ? DType::uint16
                           : std::is_same_v<T, std::int16_t>  ? DType::int16
                           : std::is_same_v<T, std::int32_t>  ? DType::int32
                           : std::is_same_v<T, std::int64_t>  ? DType::int64
                           : std::is_same_v<T, double>        ? DType::float64
                                                              : DType::undefined;

using Shape = std::vector<std::int64_t>;

std::int64_t element_count(const Shape& shape);

/// A dense row-major array. Copies share their elements, so write only to a tensor that you made.
class Tensor {
 public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType dtype, Shape shape);
  /// Over memory that `data` keeps alive.
  Tensor(DType dtype, Shape shape, std::shared_ptr<std::byte> data);

  template <typename T>
  Tensor(Shape shape, const std::vector<T>& values) : Tensor(dtype_of<T>, std::move(shape)) {
    expect_size(values.size());
    std::ranges::copy(values, writable<T>().begin());
  }
  template <typename T>
  static Tensor scalar(T value) {
    return Tensor(Shape{}, std::vector<T>{value});
  }
  template <typename T>
  static Tensor list(const std::vector<T>& values) {
    return Tensor({std::ssize(values)}, values);
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return element_count(shape_); }
  std::span<const std::byte> bytes() const { return {data_.get(), size() * size_of(dtype_)}; }
  std::span<std::byte> writable_bytes() { return {data_.get(), size() * size_of(dtype_)}; }

  template <typename T>
  std::span<const T> values() const {
    expect_type(dtype_of<T>);
    return {reinterpret_cast<const T*>(data_.get()), static_cast<std::size_t>(size())};
  }
  template <typename T>
  std::span<T> writable() {
    expect_type(dtype_of<T>);
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size())};
  }

  /// Copies of the elements, from any numeric type.
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;

  Tensor reshaped(Shape shape) const;

 private:
  void expect_type(DType dtype) const;
  void expect_size(std::size_t count) const;

  DType dtype_ = DType::undefined;
  Shape shape_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace detquant
