#include "core/limits.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace detquant::limits {
namespace {

std::string in_units(std::uint64_t bytes) {
  return bytes % gibibyte == 0 ? fmt::format("{} GiB", bytes / gibibyte) : fmt::format("{} MiB", bytes / mebibyte);
}

}  // namespace

void check_bytes(std::string_view label, std::string_view what, std::uint64_t bytes, std::uint64_t most) {
  if (bytes > most) fail("{}: {} is over the limit of {}", label, what, in_units(most));
}

void check_tensor(std::string_view label, DType dtype, const Shape& shape) {
  if (shape.size() > tensor_axes)
    fail("{}: a tensor with {} axes is over the limit of {}", label, shape.size(), tensor_axes);
  // An empty or open axis counts as 1, since the product of the others must not overflow either.
  auto bytes = static_cast<double>(std::max<std::size_t>(1, size_of(dtype)));
  for (const std::int64_t size : shape) bytes *= static_cast<double>(std::max<std::int64_t>(1, size));
  if (bytes > tensor_bytes) fail("{}: a tensor of {} is over the limit of {}", label, shape, in_units(tensor_bytes));
}

void check_nodes(std::string_view label, std::size_t count) {
  if (count > nodes) fail("{}: the graph is over the limit of {} nodes", label, nodes);
}

void check_nesting(std::string_view label, std::size_t depth) {
  if (depth > nesting) fail("{}: it is nested too deeply, over the limit of {} levels", label, nesting);
}

CopyBudget::CopyBudget(std::string label, std::uint64_t file_size)
    : label_(std::move(label)), left_(copies_of_file * file_size + repeated_bytes) {}

void CopyBudget::spend(std::uint64_t bytes) {
  if (bytes > left_) {
    fail("{}: what it expands to is over the limit of {} times its size plus {}", label_, copies_of_file,
         in_units(repeated_bytes));
  }
  left_ -= bytes;
}

}  // namespace detquant::limits
