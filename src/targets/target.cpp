#include "targets/target.hpp"

#include <algorithm>

#include "formats/model_file.hpp"

namespace detquant {

// Each is defined in its own folder.
TargetSpec ort_target();
TargetSpec openvino_target();
TargetSpec tensorrt_target(TensorRtVersion version);
TargetSpec litert_target();
TargetSpec qnn_target();

const std::vector<TargetSpec>& all_targets() {
  using enum TensorRtVersion;
  static const std::vector<TargetSpec> targets{ort_target(),         openvino_target(),     tensorrt_target(v11),
                                               tensorrt_target(v10), tensorrt_target(v8_6), tensorrt_target(v8_2),
                                               litert_target(),      qnn_target()};
  return targets;
}

const TargetSpec& target_for(std::optional<Target> asked, const std::filesystem::path& output,
                             std::optional<TensorRtVersion> version) {
  if (version || names_engine(output)) {
    if (asked.value_or(Target::tensorrt) != Target::tensorrt)
      fail("{} goes with --target tensorrt", version ? "--tensorrt-version" : output.string() + ": an engine");
    asked = Target::tensorrt;
  }
  return *std::ranges::find_if(all_targets(), [&](const TargetSpec& target) {
    if (version) return target.version == version;
    return asked ? target.id == *asked : target.writes_tflite == names_tflite(output);
  });
}

}  // namespace detquant
