#pragma once

#include <memory>

#include "core/files.hpp"
#include "detquant/sources.hpp"
#include "formats/darknet/darknet.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Reads a model, or says what the file is instead and what to do about it.
Graph read_model(const ModelSource& source, const DarknetOptions& darknet = {});

/// What messages call it.
std::string label_of(const ModelSource& source);

/// These files and those that the model is read from: what no output may replace.
std::vector<std::filesystem::path> model_files(const ModelSource& source,
                                               std::vector<std::filesystem::path> others = {});

/// Null unless it is a TFLite file, whatever its name.
std::shared_ptr<const std::string> tflite_bytes(const ModelSource& source);

inline bool names_tflite(const std::filesystem::path& path) { return extension_of(path) == ".tflite"; }
inline bool names_engine(const std::filesystem::path& path) { return extension_of(path) == ".engine"; }
/// The ONNX file that is written beside an engine. Any other name stays as it is.
inline std::filesystem::path model_beside(std::filesystem::path output) {
  return names_engine(output) ? output += ".onnx" : output;
}
inline bool names_darknet(const std::filesystem::path& path) { return extension_of(path) == ".cfg"; }

}  // namespace detquant
