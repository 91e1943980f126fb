#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/tensor.hpp"

// What we refuse to read, so that a damaged or hostile file cannot take all memory or time. docs/limits.md lists it.
namespace detquant::limits {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t gibibyte = 1 << 30;

/// For any file, unpacked archive or model's external data, and any tensor: twice what an ONNX file can hold.
constexpr std::uint64_t file_bytes = 4 * gibibyte;
constexpr std::uint64_t tensor_bytes = 4 * gibibyte;
/// Of YAML and Darknet cfg files, which take hundreds of times their size once they are parsed.
constexpr std::uint64_t settings_bytes = 2 * mebibyte;
/// NumPy 1's own limit.
constexpr std::size_t tensor_axes = 32;
/// Far above any detector. It bounds the time of the passes.
constexpr std::size_t nodes = 100'000;
/// Of JSON, YAML, and ONNX's subgraphs and functions. Their readers recurse, so this protects the stack.
constexpr std::size_t nesting = 32;
/// Such an image takes 750 MB as RGB.
constexpr std::int64_t image_megapixels = 250;
/// Of a label, in pixels from the origin. It fits an int, and an area stays finite in float.
constexpr double coordinate = 1e9;
/// The boxes that a Darknet network predicts for one image. Its decode stores a constant for every cell.
constexpr std::int64_t darknet_boxes = 5'000'000;
/// A TFLite file or a Polygraphy dump may expand to this many times its size, plus `repeated_bytes`. That leaves
/// room for shared, sparse and compressed tensors.
constexpr std::uint64_t copies_of_file = 8;
constexpr std::uint64_t repeated_bytes = 256 * mebibyte;
/// Setting each entry searches all the earlier ones.
constexpr std::size_t tflite_metadata_entries = 1000;

// Each fails with `label`, which names the file, and with the limit.
void check_bytes(std::string_view label, std::string_view what, std::uint64_t bytes, std::uint64_t most = file_bytes);
void check_tensor(std::string_view label, DType dtype, const Shape& shape);
void check_nodes(std::string_view label, std::size_t count);
void check_nesting(std::string_view label, std::size_t depth);

/// Counts the bytes that reading a file copies, where a part may be compressed or referenced many times.
class CopyBudget {
 public:
  CopyBudget(std::string label, std::uint64_t file_size);

  void spend(std::uint64_t bytes);

 private:
  std::string label_;
  std::uint64_t left_;
};

}  // namespace detquant::limits
