#pragma once

#include <cstddef>
#include <functional>

#include "graph/graph.hpp"

namespace detquant {

/// The inputs of many runs, each made when it is asked for, from any thread.
struct Samples {
  std::size_t count = 0;
  std::function<Tensors(std::size_t)> load;
};

}  // namespace detquant
