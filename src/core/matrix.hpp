#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <vector>

namespace detquant {

/// Row-major, and zeros at first. It starts on a cache line, since a wide load across two takes twice as long.
template <typename T>
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), values_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  T* operator[](std::size_t row) { return values_.data() + row * columns_; }
  const T* operator[](std::size_t row) const { return values_.data() + row * columns_; }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<T, hwy::AlignedAllocator<T>> values_;
};

}  // namespace detquant
