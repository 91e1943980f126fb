#include <fmt/ranges.h>
#include <algorithm>
#include <numeric>
#include <regex>
#include <utility>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/numpy.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

/// Every .npy file starts with it.
constexpr std::string_view npy_magic = "\x93NUMPY";
/// A plain array's header takes about a hundred bytes, and std::regex overflows the stack on long text.
constexpr std::size_t longest_npy_header = 2048;

/// NumPy's type strings: a kind and a size in bytes.
constexpr std::pair<std::string_view, DType> npy_types[] = {
    {"f2", DType::float16}, {"f4", DType::float32}, {"f8", DType::float64}, {"u1", DType::uint8},
    {"i1", DType::int8},    {"i4", DType::int32},   {"i8", DType::int64},   {"b1", DType::boolean}};

Shape npy_shape(const std::string& text, std::size_t most_elements, const std::string& label) {
  Shape shape;
  double elements = 1;
  static const std::regex number(R"(\d+)");
  for (auto found = std::sregex_iterator(text.begin(), text.end(), number); found != std::sregex_iterator(); ++found) {
    const double size = std::strtod(found->str().c_str(), nullptr);
    elements *= std::max(1.0, size);
    if (elements > std::max(1e6, static_cast<double>(most_elements)))
      fail("{}: it is cut short: an array of ({}) needs more bytes than it has", label, text);
    shape.push_back(static_cast<std::int64_t>(size));
  }
  return shape;
}

/// From the order in which the first index runs fastest.
Tensor from_fortran_order(const Tensor& stored) {
  Ints reversed(stored.shape().size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return permuted(stored.reshaped(permuted(stored.shape(), reversed)), reversed);
}

}  // namespace

Tensor read_npy(std::string_view bytes, const std::string& label) {
  if (!bytes.starts_with(npy_magic) || bytes.size() < 12) fail("{}: this is not a NumPy array", label);
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  const std::size_t length = little_endian_at(bytes, 8, start - 8);
  if (length > longest_npy_header || start + length > bytes.size()) fail("{}: its NumPy header is damaged", label);
  const std::string header(bytes.substr(start, length));
  static const std::regex shape_entry(R"('shape': *\(([\dL, ]*)\))");
  static const std::regex type_entry(R"('descr': *'([<>|=])(\w+)')");
  static const std::regex fortran_entry("'fortran_order': *True");
  std::smatch type;
  std::smatch sizes;
  if (!std::regex_search(header, sizes, shape_entry)) fail("{}: its NumPy header is damaged", label);
  std::regex_search(header, type, type_entry);
  const auto* known = std::ranges::find(npy_types, type.str(2), [](const auto& entry) { return entry.first; });
  if (known == std::end(npy_types))
    fail("{}: it must hold floats, bytes, int32 or int64, not objects, records or text", label);

  const std::string_view data = bytes.substr(start + length);
  const Shape shape = npy_shape(sizes.str(1), data.size(), label);
  const std::size_t width = size_of(known->second);
  if (element_count(shape) * width > data.size())
    fail("{}: it is cut short: an array of {} needs more bytes than it has", label, shape);
  limits::check_tensor(label, known->second, shape);
  Tensor tensor(known->second, shape);
  const std::span<std::byte> stored = tensor.writable_bytes();
  std::ranges::copy(std::as_bytes(std::span(data)).first(stored.size()), stored.begin());
  if (type.str(1) == ">") {
    for (std::size_t at = 0; at < stored.size(); at += width) std::ranges::reverse(stored.subspan(at, width));
  }
  return std::regex_search(header, fortran_entry) ? from_fortran_order(tensor) : tensor;
}

std::string write_npy(const Tensor& tensor) {
  const auto* known = std::ranges::find(npy_types, tensor.dtype(), [](const auto& entry) { return entry.second; });
  if (known == std::end(npy_types)) fail("cannot write a tensor of {} as a NumPy array", name_of(tensor.dtype()));
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", known->first,
                                   fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes.
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');
  header += '\n';
  const std::string start{1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return std::string(npy_magic) + start + header +
         std::string(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
}

}  // namespace detquant
