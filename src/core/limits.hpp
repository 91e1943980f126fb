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

/// Of any file, of what an archive unpacks to, and of a model's external data together.
constexpr std::uint64_t file_bytes = 4 * gibibyte;
/// Of YAML and Darknet cfg files, which take hundreds of times their size once they are parsed.
constexpr std::uint64_t settings_bytes = 2 * mebibyte;
constexpr std::uint64_t tensor_bytes = 4 * gibibyte;
constexpr std::size_t tensor_axes = 32;
constexpr std::size_t nodes = 100'000;
/// Of JSON, YAML, and ONNX's subgraphs and functions.
constexpr std::size_t nesting = 32;
constexpr std::int64_t image_megapixels = 250;
/// Of a label, in pixels from the origin.
constexpr double coordinate = 1e9;
/// The boxes that a Darknet network predicts for one image.
constexpr std::int64_t darknet_boxes = 5'000'000;
/// A TFLite file or a Polygraphy dump may stand for this many times its size, and for so many bytes more.
constexpr std::uint64_t copies_of_file = 8;
constexpr std::uint64_t repeated_bytes = 256 * mebibyte;
constexpr std::size_t tflite_metadata_entries = 1000;

// Each fails with `label`, which names the file, and with the limit.
void check_bytes(std::string_view label, std::string_view what, std::uint64_t bytes, std::uint64_t most = file_bytes);
void check_tensor(std::string_view label, DType dtype, const Shape& shape);
void check_nodes(std::string_view label, std::size_t count);
void check_nesting(std::string_view label, std::size_t depth);

/// Counts the bytes that reading a file copies, where one part may be packed, or be named any number of times.
class CopyBudget {
 public:
  CopyBudget(std::string label, std::uint64_t file_size);

  void spend(std::uint64_t bytes);

 private:
  std::string label_;
  std::uint64_t left_;
};

}  // namespace detquant::limits
