#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "core/fail.hpp"
#include "data/video/ffmpeg.hpp"
#include "detquant/sources.hpp"

namespace detquant {

inline constexpr double usual_frame_rate = 25;  ///< ffmpeg's default, for input without timing.
/// The demuxers that ffmpeg may use. Playlist formats are left out, since they could make it open other files or URLs.
inline constexpr const char* video_containers =
    "asf,avi,flv,h264,hevc,m4v,matroska,mjpeg,mov,mpeg,mpegts,ogg,yuv4mpegpipe";

/// The next of the PPM pictures that it writes, or nothing at their end.
std::optional<Image> read_frame(const Ffmpeg& ffmpeg, const std::string& label);

struct Video {
  std::filesystem::path file;
  std::size_t frames = 0;  ///< As its container lists them; a damaged file may give fewer.
  double frame_rate = 0;   ///< Frames a second: the average, where it varies.
};

/// Judges by the name.
bool is_video(const std::filesystem::path& path);

/// Phones leave clips among their photos, and the photos need no ffmpeg. So a video that is not itself among the
/// sources is skipped with a warning, if it cannot be read and there are images too.
std::optional<Video> probe_or_skip(const std::filesystem::path& file, const std::vector<ImageSource>& sources,
                                   bool has_images, Warnings& warnings);

/// Gives frames one at a time, turned upright.
class VideoReader {
 public:
  /// `selection` is an expression of ffmpeg's in the frame's number `n`, which is 0 for those to pass over.
  VideoReader(const std::filesystem::path& file, std::size_t limit, const std::string& selection = "1");

  /// Nothing after the last. Fails if there was none at all.
  std::optional<Image> next();
  /// Once the last frame has been read.
  void warn_of_damage(Warnings& warnings) const;

 private:
  std::filesystem::path file_;
  Ffmpeg ffmpeg_;
  std::size_t frames_ = 0;
  bool ended_ = false;
};

}  // namespace detquant
