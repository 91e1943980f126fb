#include "execute/activation_cache.hpp"

#include <cstring>

namespace detquant {
namespace {

/// Its elements are not set.
Tensor room_for(DType dtype, const Shape& shape) {
  const auto bytes = std::make_shared_for_overwrite<std::byte[]>(element_count(shape) * size_of(dtype) + 1);
  return {dtype, shape, {bytes, bytes.get()}};
}

}  // namespace

CachedTensor ActivationCache::keep(const Tensor& tensor) {
  const auto bytes = tensor.bytes();
  if (used_.fetch_add(bytes.size()) + bytes.size() <= budget_) {
    // A copy, since the runtime's outputs pin its whole pool.
    Tensor copy = room_for(tensor.dtype(), tensor.shape());
    std::memcpy(copy.writable_bytes().data(), bytes.data(), bytes.size());
    const std::shared_ptr<void> lease(nullptr, [this, size = bytes.size()](void*) { used_ -= size; });
    return [copy, lease] { return copy; };
  }
  used_ -= bytes.size();
  const ScratchFile::Block block = file_.write(bytes);
  const std::shared_ptr<void> lease(nullptr, [this, block](void*) { file_.release(block); });
  return [this, block, lease, dtype = tensor.dtype(), shape = tensor.shape()] {
    Tensor stored = room_for(dtype, shape);
    file_.read(block, stored.writable_bytes());
    return stored;
  };
}

}  // namespace detquant
