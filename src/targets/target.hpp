#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "detquant/quantize.hpp"
#include "export/attach.hpp"
#include "passes/passes.hpp"
#include "quant/rules.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// How a float graph becomes a quantized one for a target.
struct Recipe {
  QuantRules rules;
  Passes float_passes;
  Passes final_passes;
  /// The layers that the runtime really runs as integers on this sample, by the names of their nodes or of their
  /// weights. Null if it cannot be asked.
  NameSet (*integer_layers)(const Graph&, const Tensors&) = nullptr;
};

/// A graph with inputs that it can run on, and the file that it is or will be in.
struct ModelFile {
  const Graph& graph;
  Tensors sample;
  std::filesystem::path path;
};

/// For a target whose own compiler makes what runs. A CPU's timing then says nothing.
struct Compiler {
  bool (*seems_meant_for)(const Graph&);
  /// Warns of each of its rules that the graph breaks.
  void (*warn_of_rules)(const Graph&, Warnings&);
  std::string (*command)(const ModelFile&);
  /// What it calibrates the float source from, given the magnitude at which each tensor is clipped.
  std::string (*cache)(const Graph& source, const std::map<std::string, float>& ranges);
  /// Says in the result how to build these models. Returns why the compiler may refuse them, if it may.
  std::string (*describe)(const std::vector<ModelFile>& models, const ModelFile& source,
                          const std::filesystem::path& cache, QuantizeResult&);
};

/// All that is particular to one target.
struct TargetSpec {
  Target id;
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
  /// Fails on options that it cannot meet.
  void (*check_options)(const QuantizeOptions&) = nullptr;
  /// Fails on an operator that it lacks.
  void (*check_operators)(const Graph&, const Tensors& sample, const Engine&) = nullptr;
  std::optional<Compiler> compiler;

  std::string_view name() const { return target_names.at(static_cast<std::size_t>(id)); }
};

const std::vector<TargetSpec>& all_targets();

/// The one that is asked for, else the first that writes such a file.
const TargetSpec& target_for(std::optional<Target> asked, const std::filesystem::path& output);

}  // namespace detquant
