#include "data/video/video_writer.hpp"

#include <utility>

#include "core/fail.hpp"

namespace detquant {
namespace {

/// Players want 4:2:0, which needs even sides, and guess the colour space unless they are told the one that ffmpeg
/// converts to. The quality is for the older codecs, whose default is poor, and the preset for H.264, whose default
/// takes as long as a small detector does. Each codec ignores what is not for it.
Ffmpeg::Arguments encoding(const std::filesystem::path& file, Size size, double frame_rate) {
  const std::string sides = fmt::format("{}x{}", size.width, size.height);
  Ffmpeg::Arguments arguments{"-f", "rawvideo", "-pix_fmt", "rgb24", "-s", sides};
  arguments.insert(arguments.end(), {"-framerate", fmt::to_string(frame_rate), "-i", "pipe:0"});
  arguments.insert(arguments.end(), {"-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p"});
  arguments.insert(arguments.end(),
                   {"-colorspace", "smpte170m", "-q:v", "3", "-preset", "veryfast", Ffmpeg::file_argument(file)});
  return arguments;
}

}  // namespace

VideoWriter::VideoWriter(const std::filesystem::path& file, std::filesystem::path name, Size size, double frame_rate)
    : name_(std::move(name)), size_(size), ffmpeg_(encoding(file, size, frame_rate), name_) {}

void VideoWriter::write(std::string_view rgb) {
  if (ffmpeg_.write(rgb)) return;
  ffmpeg_.finish();
  refuse();
}

void VideoWriter::finish() {
  if (!ffmpeg_.finish()) refuse();
}

void VideoWriter::refuse() const {
  const std::string cause = ffmpeg_.complaint();
  fail("{}: cannot write it: {}", name_.string(), cause.empty() ? "ffmpeg stopped" : cause);
}

}  // namespace detquant
