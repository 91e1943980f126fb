#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/port.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct ConvertOptions {
  ModelSource model;
  /// Its extension picks the format: .onnx or .tflite. If it is empty, the model is only returned: TFLite for an ONNX
  /// source, else ONNX.
  std::filesystem::path output;
  bool raw = false;          ///< For Darknet: leave the heads bare, with no decode.
  std::optional<Size> size;  ///< For a model whose input size is dynamic, or in place of a Darknet file's.
  DescriptionOptions description;
  RunOptions run;
  std::vector<ImageSource> images;  ///< What to compare the detections on. By default, drawn pictures.
};

/// The converted model and its source on the same made-up pictures, each on the runtime for its format.
struct ConvertCheck {
  std::string source_runtime;
  std::string runtime;
  double difference = 0;  ///< Of the output that differs most, relative to its values.
  double limit = 0;       ///< What rounding can explain, which is far more in a quantized model.
  /// Of their detections, 0 to 100. Absent if nothing rounds, or the head is unknown, or too little is detected.
  std::optional<double> agreement;
};

struct ConvertResult {
  std::filesystem::path output;
  std::string model;  ///< The bytes of the converted model.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<ConvertCheck> check;  ///< Absent for a model with operators that cannot run here.
  bool passed = true;
  std::string verdict;  ///< Why it did not pass.
  std::vector<std::string> warnings;
};

/// Writes a Darknet, ONNX or TFLite model as ONNX or TFLite.
ConvertResult convert(const ConvertOptions& options);

}  // namespace detquant
