#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <variant>
#include <vector>

#include "data/sources/image_set.hpp"
#include "data/video/live_reader.hpp"
#include "data/video/video.hpp"

namespace detquant {

/// An image, or a frame of a video.
struct Picture {
  std::size_t position = 0;    ///< In its stream.
  std::filesystem::path file;  ///< Empty for an image in memory.
  std::optional<std::size_t> frame;
  std::optional<Image> pixels;  ///< An image file is left to be decoded by whichever thread takes it.
  std::optional<std::chrono::steady_clock::time_point> arrival;  ///< From a live source.
};

/// Every image and every frame of some sources, one at a time, in the order in which the sources are given.
class PictureStream {
 public:
  /// The sources must outlive it. Fails if there is no picture.
  PictureStream(const std::vector<ImageSource>& sources, std::optional<std::size_t> limit, Warnings& warnings);

  /// A damaged video may give fewer, and so may a live source, for which this is the limit.
  std::size_t size() const { return size_; }
  /// The images and videos among the sources, those past the limit too.
  const std::vector<std::filesystem::path>& files() const { return files_; }
  /// Empty if all are in memory.
  std::filesystem::path first_file() const { return files_.empty() ? std::filesystem::path() : files_.front(); }
  /// The image files within the limit.
  std::vector<std::filesystem::path> images() const;
  /// Of the first video, if there is one.
  std::optional<double> frame_rate() const;
  /// All the images, and up to `frames` from the videos.
  ImageSet with_sampled_frames(std::size_t frames);
  /// Null unless the source is live.
  const LiveReader* live() const { return live_.get(); }

  LiveReader::GoesOn goes_on = [] { return true; };  ///< For the waits for a live source.

  /// The next `count`, or fewer at the end.
  std::vector<Picture> take(std::size_t count, Warnings& warnings);

 private:
  using Part = std::variant<std::filesystem::path, const Image*, Video>;

  std::optional<Picture> next(Warnings& warnings);

  std::vector<std::filesystem::path> files_;
  std::vector<Part> parts_;
  std::size_t size_ = 0;
  std::size_t position_ = 0;
  std::size_t part_ = 0;
  std::size_t frame_ = 0;
  std::optional<VideoReader> reader_;
  std::unique_ptr<LiveReader> live_;
  std::vector<Image> first_frames_;
};

}  // namespace detquant
