#pragma once

#include "detector/image_input.hpp"
#include "detquant/convert.hpp"
#include "runtime/engine.hpp"

namespace detquant {

struct Runnable {
  const Graph& graph;
  const ImageInput& input;
  Engine engine;
};

/// Runs both on a made-up picture, and compares their outputs in order.
ConvertCheck check_conversion(const Runnable& source, const Runnable& converted);

}  // namespace detquant
