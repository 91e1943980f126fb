#pragma once

#include "detector/image_input.hpp"
#include "detquant/convert.hpp"
#include "runtime/engine.hpp"

namespace detquant {

struct Runnable {
  const Graph& graph;
  std::optional<ImageInput> input;  ///< Absent for a part of a model that takes features, such as a tracker's head.
  Preprocess preprocess;
  Engine engine;

  /// Seeds differ only faintly.
  Tensors made_up_inputs(std::uint64_t seed = 1) const;
};

/// Runs both on made-up inputs, and compares their outputs in order.
ConvertCheck check_conversion(const Runnable& source, const Runnable& converted);

}  // namespace detquant
