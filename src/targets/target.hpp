#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "detquant/quantize.hpp"
#include "export/attach.hpp"
#include "passes/passes.hpp"
#include "quant/rules.hpp"
#include "runtime/engine.hpp"
#include "targets/compiler.hpp"

namespace detquant {

/// How a float graph becomes a quantized one for a target.
struct Recipe {
  QuantRules rules;
  Passes float_passes;
  Passes final_passes;
  /// The layers that the runtime really runs as integers on this sample, by the names of their nodes or of their
  /// weights. Null if it cannot be asked.
  NameSet (*integer_layers)(const Graph&, const Tensors&) = nullptr;
  bool narrows_float_layers = false;  ///< They are put in FP16, where that is safe.
};

/// All that is particular to one target.
struct TargetSpec {
  Target id;
  std::optional<TensorRtVersion> version;
  std::string_view title;
  Runtime runtime = Runtime::ort;  ///< What validates and times the result.
  std::string_view requirement;    ///< What pip installs that from, unless it is always there.
  Recipe recipe;
  /// For --full-integer, --per-tensor and 8-bit --io, if those call for another.
  std::optional<Recipe> accelerator_recipe;

  bool writes_tflite = false;       ///< Else ONNX.
  DType integer_io = DType::uint8;  ///< For --full-integer.
  bool has_channels_last = true;    ///< In its kernels, and so in the feature maps of a model that is cut.
  ExportRules exporting;
  Passes packaging_passes;  ///< For any graph that is written for it, quantized or not. They need no shapes.
  /// Fails on options that it cannot meet.
  void (*check_options)(const QuantizeOptions&) = nullptr;
  /// Fails on an operator that it lacks.
  void (*check_operators)(const Graph&, const Tensors& sample, const Engine&) = nullptr;
  std::shared_ptr<const Compiler> compiler;  ///< Null for most.

  std::string_view name() const { return target_names.at(static_cast<std::size_t>(id)); }
};

/// TensorRT is there once for each version, the newest first.
const std::vector<TargetSpec>& all_targets();

/// The one that is asked for, else the first that writes such a file. Fails if the three contradict each other.
const TargetSpec& target_for(std::optional<Target> asked, const std::filesystem::path& output,
                             std::optional<TensorRtVersion> version = std::nullopt);

}  // namespace detquant
