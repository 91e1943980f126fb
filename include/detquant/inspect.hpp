#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "detquant/head.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct InspectOptions {
  ModelSource model;
  std::vector<ImageSource> images;  ///< Optional: they let the preprocessing be tried.
  PreprocessOptions preprocess;
  RunOptions run;
};

/// An input or output of a model.
struct Port {
  std::string name;
  std::string dtype;
  std::vector<std::variant<std::int64_t, std::string>> shape;  ///< A dynamic dimension has its name, or "?".
  std::optional<double> scale;                                 ///< For 8-bit codes.
  std::optional<int> zero_point;
};

struct InspectResult {
  std::string model;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<HeadSummary> head;
  std::optional<PreprocessChoice> preprocess;
  std::vector<std::string> tail_nodes;  ///< The decode: the nodes that feed no learned layer.
  std::vector<std::string> warnings;
};

/// Describes a model: its inputs and outputs, its head, its preprocessing and its decode.
InspectResult inspect(const InspectOptions& options);

}  // namespace detquant
