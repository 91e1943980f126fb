#include "report/writers/detection_writer.hpp"

#include <fmt/chrono.h>

#include "data/images/encode.hpp"
#include "data/video/video.hpp"

namespace detquant {

namespace fs = std::filesystem;

Stamp claim_drawing(const Job& job, const fs::path& target, const fs::path& source, bool is_named) {
  // The relative path stays the same when a folder that holds both is moved.
  const fs::path way = source.empty() ? source : fs::relative(source, fs::absolute(target).parent_path());
  const Stamp stamp{.job = checksum(way.string(), job.stamp.job)};
  const std::optional<Stamp> there = stamp_of(target);
  job.claim(target, there && (is_named || there->job == stamp.job));
  return stamp;
}

fs::path default_output(const PictureStream& pictures) {
  constexpr const char* default_folder = "detected";  // The same word as in a single file's name.
  // A recording cannot be made again, so each gets a name of its own.
  if (const std::time_t now = std::time(nullptr); pictures.live()) {
    std::tm local{};
    return fmt::format("live-{:%Y%m%d-%H%M%S}.detected.mp4", *localtime_r(&now, &local));
  }
  if (pictures.files().size() != 1) return default_folder;
  const fs::path& file = pictures.files().front();
  const std::string stem = file.stem().string();
  if (is_video(file)) return stem + ".detected.mp4";
  if (pictures.size() != 1) return default_folder;
  return fmt::format("{}.detected{}", stem, has_image_extension(file) ? file.extension().string() : ".jpg");
}

std::unique_ptr<DetectionWriter> open_writer(const WriterRequest& request) {
  const fs::path& output = request.output;
  const std::string extension = extension_of(output);
  if (has_image_extension(output) || extension == ".jsonl") return open_plain_file_writer(request);
  if (is_video(output)) return open_video_writer(request);
  if (extension == ".json") return open_coco_writer(request);
  if (output == "-") fail("-o -: for the detections on standard output, pass --json and no -o");
  std::error_code unreadable;
  if (extension.empty() || fs::is_directory(output, unreadable)) return open_folder_writer(request);
  fail(
      "{}: detect writes a picture (.jpg, .png, .bmp, .webp), a video (such as .mp4), JSON lines (.jsonl) or COCO "
      "results (.json); for a folder of pictures, end the name with /",
      output.string());
}

}  // namespace detquant
