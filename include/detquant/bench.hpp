#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct BenchOptions {
  std::vector<ModelSource> models;
  std::optional<Size> size;  ///< For models whose input size is dynamic.
  DescriptionOptions description;
  int rounds = 25;
  RunOptions run;  ///< Here `threads` is what each model runs on, and 0 means one.
};

struct OperatorTime {
  std::string op;  ///< As the runtime runs it, after its own fusions.
  std::size_t nodes = 0;
  double ms = 0;
};

struct ModelTime {
  std::string model;
  double ms = 0;                        ///< The median of the rounds.
  double speedup = 0;                   ///< Over the first model.
  std::vector<OperatorTime> operators;  ///< Slowest first.
};

struct BenchResult {
  std::string runtime;
  int threads = 0;
  std::vector<ModelTime> models;
  std::vector<std::string> warnings;
};

/// Times models in turns, so that a busy machine slows them alike.
BenchResult bench(const BenchOptions& options);

}  // namespace detquant
