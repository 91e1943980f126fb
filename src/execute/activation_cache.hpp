#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "core/scratch_file.hpp"
#include "core/tensor.hpp"

namespace detquant {

/// Gives the tensor back. Its room is freed with the last copy of this.
using CachedTensor = std::function<Tensor()>;

/// Keeps copies of tensors in memory up to a budget, and on disk past it. It must outlive them.
class ActivationCache {
 public:
  explicit ActivationCache(std::size_t budget_bytes) : budget_(budget_bytes) {}

  CachedTensor keep(const Tensor& tensor);
  std::size_t bytes_in_memory() const { return used_; }

 private:
  std::size_t budget_;
  std::atomic<std::size_t> used_ = 0;
  ScratchFile file_;
};

}  // namespace detquant
