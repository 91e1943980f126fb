#include "verbs/checks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/draft.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "data/images/decode.hpp"
#include "data/sources/folder.hpp"
#include "data/video/video.hpp"
#include "formats/onnx/external_data.hpp"

namespace detquant {

namespace fs = std::filesystem;

namespace {

/// Whether it holds a model's external data, or is a file of labels or arrays in a folder.
bool is_read_through(const fs::path& file, const fs::path& input) {
  const auto is_file = [&](const fs::path& other) { return is_same_file(file, other); };
  if (extension_of(input) == ".onnx") return std::ranges::any_of(external_data_files(input), is_file);
  std::error_code unreadable;
  constexpr std::array kinds{".txt", ".xml", ".npy", ".npz"};  // Those of labels and of arrays.
  return std::ranges::count(kinds, extension_of(file)) > 0 && fs::is_directory(input, unreadable) &&
         std::ranges::any_of(files_under(input), is_file);
}

}  // namespace

void check_detection_options(const DetectionOptions& detection) {
  const auto is_share = [](float value) { return value >= 0 && value <= 1; };
  if (!is_share(detection.conf) || !is_share(detection.iou)) fail("--conf and --iou must be from 0 to 1");
  if (detection.max_det < 1) fail("--max-det must be 1 or more");
}

void check_output(const fs::path& output, const Extensions& extensions, const Job& job) {
  if (output.empty()) return;
  std::error_code unreadable;
  const bool replaces = fs::is_regular_file(output, unreadable);
  for (const fs::path& input : job.inputs()) {
    if (is_same_file(output, input) || (replaces && is_read_through(output, input)))
      fail("{}: it is an input of this run; choose another name for the output", output.string());
  }
  // Images come from folders, patterns and lists, and no model, plan or report belongs in the place of any.
  if (replaces && (starts_like_image(output) || is_video(output)))
    fail("{}: it is an image or a video; choose another name for the output", output.string());
  if (output.has_extension() && std::ranges::count(extensions, extension_of(output)) == 0) {
    fail("{}: we cannot write a {} file; this output's name must end in {}", output.string(), extension_of(output),
         fmt::join(extensions, " or "));
  }
  job.claim(output);
  check_writable(output);
}

void check_companion(const fs::path& companion, const fs::path& model, const Job& job) {
  std::error_code unreadable;
  if (!fs::exists(companion, unreadable)) return;
  const std::optional<Stamp> beside = stamp_of(model);
  job.claim(companion, beside && beside->job == job.stamp.job && fs::is_regular_file(companion) &&
                           beside->companion == checksum(read_file(companion)));
}

bool would_replace_sound_model(const fs::path& output, bool passed) {
  const std::optional<Stamp> there = passed ? std::nullopt : stamp_of(output);
  return there && there->passed;
}

fs::path name_for_failed(const fs::path& output) {
  return output.empty() ? output : fs::path(output).replace_extension(".failed" + output.extension().string());
}

void write_output(const fs::path& output, std::string& bytes, const Job& job, const CompanionFile& companion) {
  Stamp stamp = job.stamp;
  if (!companion.path.empty()) stamp.companion = checksum(companion.bytes);
  bytes = stamped(std::move(bytes), stamp);
  if (output.empty()) return;
  // Another program may have written it since the work began.
  job.claim(output);
  check_companion(companion.path, output, job);
  Draft draft;
  draft.write(output, bytes);
  if (!companion.path.empty()) draft.write(companion.path, companion.bytes);
  draft.commit();
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  if (one.empty() || other.empty()) return false;
  std::error_code unreadable;
  if (fs::equivalent(one, other, unreadable)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(one), unreadable);
  return !unreadable && resolved == fs::weakly_canonical(fs::absolute(other), unreadable);
}

std::vector<fs::path> files_read(const DescriptionOptions& description, const std::vector<ImageSource>& images,
                                 std::vector<fs::path> others) {
  const auto add = [&](const std::vector<ImageSource>& sources) {
    for (const ImageSource& source : sources) {
      if (const auto* path = std::get_if<fs::path>(&source)) others.push_back(*path);
    }
  };
  add(images);
  others.insert(others.end(), {description.file, description.names_file});
  for (const auto& [name, input] : description.inputs) {
    add(input.data);
    others.push_back(input.made_by);
  }
  return others;
}

}  // namespace detquant
