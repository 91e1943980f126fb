#pragma once

#include "algorithms/gptq/moments.hpp"
#include "quant/qmodel.hpp"

namespace detquant {

struct SolverOptions {
  bool refits = true;         ///< Aim at the float model's outputs, and so also correct what earlier layers got wrong.
  bool spreads_error = true;  ///< Let the weights that are still open make up for each one's rounding.
};

/// The quantized weights that bring a layer's outputs on these patches closest to the float model's.
QWeights solve_layer(const QModel& model, OpId layer, const Patches& patches, SolverOptions options,
                     const Workers& workers);

}  // namespace detquant
