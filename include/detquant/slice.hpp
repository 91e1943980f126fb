#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/chain.hpp"
#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// A name is that of a tensor, that of a node for its outputs, or "heads" for the results of the last learned layers.
struct SliceOptions {
  ModelSource model;
  std::vector<std::string> from;  ///< By default the model's inputs.
  std::vector<std::string> to;    ///< By default its outputs.
  std::vector<std::string> at;    ///< In place of those two: write every part, and a chain that joins them.
  /// By default NAME.slice.onnx, or with `at` NAME.chain.yaml, in the working directory. One part of a model in memory
  /// with no output is only returned.
  std::filesystem::path output;
  std::optional<Size> size;  ///< Fixes an input size that is dynamic.
  DescriptionOptions description;
  RunOptions run;
};

struct SliceResult {
  std::filesystem::path output;
  std::string model;  ///< The bytes of that file.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ChainPart> parts;  ///< With `at`.
  std::vector<std::string> warnings;
};

/// Cuts a model at named tensors. The weights stay exactly as they are.
SliceResult slice(const SliceOptions& options);

}  // namespace detquant
