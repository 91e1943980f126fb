#include "execute/activation_cache.hpp"

#include <fstream>

#include "core/fail.hpp"

namespace detquant {

CachedTensor ActivationCache::keep(const Tensor& tensor) {
  const auto bytes = tensor.bytes();
  if (used_.fetch_add(bytes.size()) + bytes.size() <= budget_) {
    // A copy, since the runtime's outputs pin its whole pool.
    Tensor copy(tensor.dtype(), tensor.shape());
    std::ranges::copy(bytes, copy.writable_bytes().begin());
    const std::shared_ptr<void> lease(nullptr, [this, size = bytes.size()](void*) { used_ -= size; });
    return [copy, lease] { return copy; };
  }
  used_ -= bytes.size();
  const std::filesystem::path path = folder_.path() / std::to_string(files_++);
  const std::shared_ptr<void> lease(nullptr, [path](void*) {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  });
  if (!std::ofstream(path, std::ios::binary)
           .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))
           .flush()) {
    fail("{}: cannot write a temporary file; is the disk full? TMPDIR chooses another folder", path.string());
  }
  return [path, lease, dtype = tensor.dtype(), shape = tensor.shape()] {
    const auto data = std::make_shared<std::string>(read_file(path));
    if (data->size() != element_count(shape) * size_of(dtype)) fail("{}: a temporary file was changed", path.string());
    return Tensor(dtype, shape, {data, reinterpret_cast<std::byte*>(data->data())});
  };
}

}  // namespace detquant
