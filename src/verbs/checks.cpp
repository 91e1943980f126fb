#include "verbs/checks.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {

namespace fs = std::filesystem;

void check_detection_options(const DetectionOptions& detection) {
  const auto is_share = [](float value) { return value >= 0 && value <= 1; };
  if (!is_share(detection.conf) || !is_share(detection.iou)) fail("--conf and --iou must be from 0 to 1");
  if (detection.max_det < 1) fail("--max-det must be 1 or more");
}

void check_output(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    if (is_same_file(output, input))
      fail("{}: it is an input of this run; choose another name for the output", output.string());
  }
  if (!output.empty()) check_writable(output);
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  return !one.empty() && !other.empty() &&
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

}  // namespace detquant
