#pragma once

#include <filesystem>
#include <string_view>

#include "data/video/ffmpeg.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// Encodes frames in the format that the file's extension says, with ffmpeg's usual codec for it.
class VideoWriter {
 public:
  /// `name` is for messages.
  VideoWriter(const std::filesystem::path& file, std::filesystem::path name, Size size, double frame_rate);

  Size size() const { return size_; }
  void write(std::string_view rgb);
  void finish();

 private:
  [[noreturn]] void refuse() const;

  std::filesystem::path name_;
  Size size_;
  Ffmpeg ffmpeg_;
};

}  // namespace detquant
