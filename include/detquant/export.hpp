#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/compilers.hpp"
#include "detquant/description.hpp"
#include "detquant/head.hpp"
#include "detquant/options.hpp"
#include "detquant/port.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct ExportOptions {
  ModelSource model;
  std::vector<ImageSource> images;  ///< Optional: they let the preprocessing be tried.
  std::filesystem::path output;     ///< If empty, the model is only returned.
  Nms nms = Nms::batch;
  std::optional<Target> target;  ///< By default LiteRT if the output is a .tflite file, else ONNX Runtime.
  std::optional<TensorRtVersion> tensorrt_version;  ///< By default the newest.
  bool preprocess_inside = false;                   ///< The model takes uint8 pixels, and scales them itself.
  DetectionOptions detection{.conf = 0.25F};
  std::vector<std::string> classes;  ///< The names or numbers of those to keep. By default all are.
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;
};

struct ExportResult {
  std::filesystem::path output;
  std::string model;  ///< The bytes of the exported model.
  HeadSummary head;   ///< The source's.
  PreprocessChoice preprocess;
  bool sparse_head = false;  ///< Boxes are computed only where there may be an object.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<std::string> command;  ///< For TensorRT: what builds an engine from the output.
  std::optional<TensorRtBuild> tensorrt;
  std::optional<QnnCheck> qnn;
  std::vector<std::string> warnings;
};

/// Gives any recognised detector, float or quantized, the same outputs. (`export` is a keyword.)
ExportResult export_model(const ExportOptions& options);

}  // namespace detquant
