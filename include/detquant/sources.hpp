#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace detquant {

/// A model or a chain on disk or, when `bytes` is set, a model in memory. `path` then only names it in messages.
struct ModelSource {
  std::filesystem::path path;
  std::optional<std::string> bytes;
  std::filesystem::path weights;  ///< For a Darknet .cfg file. By default NAME.weights beside it.
};

/// Gives one weights file to each Darknet model among these.
void share_weights(std::vector<ModelSource>& models, const std::filesystem::path& weights);

/// Rows of interleaved red, green and blue bytes, top row first.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> rgb;
};

/// An image file, a video, a folder, a glob, a text file that lists images, a data.yaml, or pixels in memory.
using ImageSource = std::variant<std::filesystem::path, Image>;

}  // namespace detquant
