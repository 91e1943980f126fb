#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/options.hpp"

// What the vendors' own compilers made of a model.
namespace detquant {

/// How to build TensorRT's engine. Neither command was run.
struct TensorRtBuild {
  std::vector<std::string> broken_rules;
  std::string command;
  /// For TensorRT 10 and older, if the source is a float ONNX file. It belongs to that file, not to the output.
  std::filesystem::path cache;
  std::filesystem::path cache_model;
  std::string cache_command;

  TensorRtVersion version = TensorRtVersion::v11;
  std::string builder;  ///< Such as "TensorRT for RTX 1.7.1". Empty if it is not installed.
  std::string refusal;  ///< Why that built no engine, if it did not.
  std::string unbuilt;  ///< An operator that only plain TensorRT has. The builder was given what comes before it.
  std::filesystem::path engine;        ///< If one was written,
  std::filesystem::path engine_model;  ///< and the ONNX file that it was built from.
};

/// What Qualcomm's compiler and its simulator of the NPU showed.
struct QnnCheck {
  std::string compiler;                ///< Its name. Empty if it is not installed.
  std::string refusal;                 ///< Why it could not compile the model, if it could not.
  std::vector<std::string> cpu_nodes;  ///< The operator of each node that falls back to the CPU.
  std::size_t images = 0;              ///< How many ran on the NPU.
  double output_error = 0;             ///< There, the worst output's distance from the CPU's, relative to its size.
};

}  // namespace detquant
