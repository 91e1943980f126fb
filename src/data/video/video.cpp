#include "data/video/video.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <sstream>

#include "core/files.hpp"
#include "data/images/decode.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

Ffmpeg::Arguments reading(const fs::path& file, Ffmpeg::Arguments before, const Ffmpeg::Arguments& after) {
  // ffmpeg would take a run of JPEG files for one picture.
  if (extension_of(file) == ".mjpeg" || extension_of(file) == ".mjpg") before.insert(before.end(), {"-f", "mjpeg"});
  // The capital V passes over cover art.
  before.insert(before.end(), {"-protocol_whitelist", "file", "-format_whitelist", video_containers, "-i",
                               Ffmpeg::file_argument(file), "-map", "0:V:0"});
  before.insert(before.end(), after.begin(), after.end());
  before.emplace_back("pipe:1");
  return before;
}

/// A rate of 1 on both sides, with the frames renumbered between, keeps ffmpeg from repeating or dropping any to even
/// out their timing. Its flags for that differ between versions.
Ffmpeg::Arguments decoding(const fs::path& file, std::size_t limit, const std::string& selection) {
  const std::string filter = selection == "1" ? "null" : fmt::format("select='{}',setpts=N/TB", selection);
  return reading(file, {"-r", "1"},
                 {"-vf", filter, "-r", "1", "-frames:v", std::to_string(limit), "-pix_fmt", "rgb24", "-c:v", "ppm",
                  "-f", "image2pipe"});
}

[[noreturn]] void refuse(const fs::path& file, const Ffmpeg& ffmpeg) {
  const std::string cause = ffmpeg.complaint();
  fail("{}: cannot read it as a video: {}", file.string(),
       cause.empty() || cause.starts_with("Stream map") ? "it has no frames" : cause);
}

/// Empty at the end.
std::string next_line(std::FILE* stream) {
  std::string line;
  for (int letter = 0; letter != '\n' && (letter = std::getc(stream)) != EOF;) line += static_cast<char>(letter);
  return line;
}

/// Times are rounded to a tick, so a usual rate that fits them within one tick is the true one.
double frame_rate_of(std::size_t frames, double seconds, double tick) {
  if (!(seconds > 0)) return usual_frame_rate;
  const auto steps = static_cast<double>(frames - 1);
  const double whole = std::round(steps / seconds);
  for (const double rate : {whole, whole * 1000 / 1001}) {
    if (rate > 0 && std::abs(steps / rate - seconds) < std::min(tick, 0.001)) return rate;
  }
  return steps / seconds;
}

/// Reads through the file without decoding it. Fails if it has no frames.
Video probe_video(const fs::path& file) {
  Ffmpeg ffmpeg(reading(file, {}, {"-c", "copy", "-f", "framecrc"}), file);
  constexpr double no_time = -9e18;  // ffmpeg prints INT64_MIN for a missing timestamp.
  constexpr std::array discarded{"F=0x4", "F=0x5", "F=0x6",
                                 "F=0x7"};  // Packet flags with AV_PKT_FLAG_DISCARD, which is 4.
  Video video{file};
  double tick = 0;
  double first = std::numeric_limits<double>::infinity();
  double last = -first;
  // After a header with "#tb 0: 1/12800", each packet is a line of "stream, dts, pts, duration, size, sum, flags".
  for (std::string line; !(line = next_line(ffmpeg.output())).empty();) {
    std::istringstream fields(line);
    std::string word;
    char mark = 0;
    if (double count = 0, unit = 0; line.starts_with("#tb") && fields >> word >> word >> count >> mark >> unit) {
      tick = count / unit;
    }
    double dts = 0;
    double pts = 0;
    if (line.starts_with('#') || !(fields >> word >> dts >> mark >> pts)) continue;
    // A trimmed MP4 keeps frames that are decoded but not shown.
    if (std::ranges::any_of(discarded, [&](const char* flag) { return line.find(flag) != std::string::npos; }))
      continue;
    ++video.frames;
    first = std::min(first, pts > no_time ? pts : dts);
    last = std::max(last, pts > no_time ? pts : dts);
  }
  if (!ffmpeg.finish() || video.frames == 0) refuse(file, ffmpeg);
  video.frame_rate = frame_rate_of(video.frames, (last - first) * tick, tick);
  return video;
}

}  // namespace

bool is_video(const fs::path& path) {
  // The usual extensions of `video_containers`.
  constexpr std::array extensions{".3gp", ".avi",   ".flv",  ".h264", ".h265", ".hevc", ".m2ts",
                                  ".m4v", ".mjpeg", ".mjpg", ".mkv",  ".mov",  ".mp4",  ".mpeg",
                                  ".mpg", ".mts",   ".ogv",  ".ts",   ".webm", ".wmv",  ".y4m"};
  return std::ranges::count(extensions, extension_of(path)) > 0;
}

std::optional<Video> probe_or_skip(const fs::path& file, const std::vector<ImageSource>& sources, bool has_images,
                                   Warnings& warnings) try {
  return probe_video(file);
} catch (const Error& error) {
  const auto names_it = [&](const ImageSource& source) {
    return std::holds_alternative<fs::path>(source) && std::get<fs::path>(source) == file;
  };
  if (!has_images || std::ranges::any_of(sources, names_it)) throw;
  warnings.push_back(fmt::format("skipped {}", error.what()));
  return std::nullopt;
}

VideoReader::VideoReader(const fs::path& file, std::size_t limit, const std::string& selection)
    : file_(file), ffmpeg_(decoding(file, limit, selection), file) {}

std::optional<Image> read_frame(const Ffmpeg& ffmpeg, const std::string& label) {
  // Each frame is a PPM file: the lines "P6", "WIDTH HEIGHT" and "255", then the pixels.
  std::string header;
  for (int line = 0; line < 3; ++line) header += next_line(ffmpeg.output());
  std::string signature;
  if (int width = 0, height = 0; std::istringstream(header) >> signature >> width >> height) {
    Image frame = blank_image(width, height, label);
    if (std::fread(frame.rgb.data(), frame.rgb.size(), 1, ffmpeg.output()) == 1) return frame;
  }
  return std::nullopt;
}

std::optional<Image> VideoReader::next() {
  if (ended_) return std::nullopt;
  if (std::optional<Image> frame = read_frame(ffmpeg_, file_.string())) {
    ++frames_;
    return frame;
  }
  ended_ = true;
  if (!ffmpeg_.finish() || frames_ == 0) refuse(file_, ffmpeg_);
  return std::nullopt;
}

void VideoReader::warn_of_damage(Warnings& warnings) const {
  if (const std::string cause = ffmpeg_.complaint(); !cause.empty()) {
    warnings.push_back(fmt::format("{}: it is damaged, and frames may be missing: {}", file_.string(), cause));
  }
}

}  // namespace detquant
