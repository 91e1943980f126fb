#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detquant {

struct Progress {
  std::string_view stage;
  std::size_t done = 0;
  std::size_t total = 0;
  std::string_view note;  ///< Such as the time left. Most stages have none.
};

enum class Runtime { ort, openvino, litert, qnn };

/// The runtime whose rules a model is made for: see docs/targets.md.
enum class Target { ort, openvino, tensorrt, litert, qnn };
constexpr std::array<std::string_view, 5> target_names{"ort", "openvino", "tensorrt", "litert", "qnn"};

enum class TensorRtVersion { v8_2, v8_6, v10, v11 };
constexpr std::array<std::string_view, 4> tensorrt_version_names{"8.2", "8.6", "10", "11"};

enum class Precision { int8, fp16 };

/// Options of every verb.
struct RunOptions {
  int threads = 0;  ///< 0 means one for each core. No result but a timing depends on it.
  /// Called from any working thread, the caller's among them, one call at a time. Throw from it to cancel the verb.
  std::function<void(const Progress&)> on_progress;
  /// What runs the models. By default LiteRT for a TFLite file, and ONNX Runtime for the rest.
  std::optional<Runtime> runtime;
  std::string provider;  ///< An execution provider of ONNX Runtime, such as "cuda" or "tensorrt". By default the CPU.
  /// Outputs may replace files that are not the results of the same job: see docs/limits.md. Inputs stay safe.
  bool overwrite = false;
  std::vector<std::string> provider_options;  ///< Each is KEY=VALUE, for the provider, for QNN or for OpenVINO.
};

/// Which candidates become detections. The defaults are the usual protocol for COCO mAP.
struct DetectionOptions {
  float conf = 0.001F;  ///< The lowest score kept.
  float iou = 0.65F;    ///< Boxes of one class that overlap by more than this suppress each other.
  int max_det = 100;    ///< The most detections an image.
};

/// The outputs of an exported model: see docs/exporting.md.
enum class Nms {
  none,   ///< Every candidate's box and scores.
  batch,  ///< For each image a count, and padded boxes, scores and classes.
  flat,   ///< One row for each detection.
};

}  // namespace detquant
