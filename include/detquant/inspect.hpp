#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/chain.hpp"
#include "detquant/description.hpp"
#include "detquant/head.hpp"
#include "detquant/options.hpp"
#include "detquant/port.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

enum class Language { none, python };

struct InspectOptions {
  ModelSource model;
  std::vector<ImageSource> images;  ///< Optional: they let the preprocessing be tried, and the ranges be measured.
  std::filesystem::path save;       ///< Where to write the description.
  Language code = Language::none;   ///< Also write a script that runs the model without detquant.
  bool cuts = false;                ///< Also list the narrow places.
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;
};

/// A place where few values cross, and so a good one for `slice`.
struct Cut {
  std::vector<std::string> tensors;
  std::int64_t elements = 0;  ///< Of them all.
  double share_before = 0;    ///< Of the multiply-adds, 0 to 1.
};

struct InspectResult {
  std::string model;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<HeadSummary> head;
  std::optional<PreprocessChoice> preprocess;
  std::vector<std::string> tail_nodes;        ///< The decode: the nodes that feed no learned layer.
  std::size_t layers = 0;                     ///< Convolutions and matrix products with trained weights.
  std::optional<std::size_t> integer_layers;  ///< As the runtime's optimised graph shows them.
  std::vector<ChainPart> parts;               ///< Of a chain.
  std::optional<std::vector<Cut>> cuts;
  std::filesystem::path saved;
  std::optional<std::string> code;
  std::vector<std::string> warnings;
};

/// Describes a model: its inputs and outputs, its head, its preprocessing and its decode.
InspectResult inspect(const InspectOptions& options);

}  // namespace detquant
