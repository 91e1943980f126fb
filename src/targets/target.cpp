#include "targets/target.hpp"

#include <algorithm>

#include "formats/model_file.hpp"

namespace detquant {

// Each is defined in its own folder.
TargetSpec ort_target();
TargetSpec openvino_target();
TargetSpec tensorrt_target();
TargetSpec litert_target();

const std::vector<TargetSpec>& all_targets() {
  static const std::vector<TargetSpec> targets{ort_target(), openvino_target(), tensorrt_target(), litert_target()};
  return targets;
}

const TargetSpec& target_for(std::optional<Target> asked, const std::filesystem::path& output) {
  return *std::ranges::find_if(all_targets(), [&](const TargetSpec& target) {
    return asked ? target.id == *asked : target.writes_tflite == names_tflite(output);
  });
}

}  // namespace detquant
