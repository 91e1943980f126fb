#pragma once

#include "algorithms/context.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// What an algorithm settles. Each stage needs those before it.
enum class QuantStage { precisions, activations, weights };

/// Fails on a name that is no method's.
Methods methods_for(Effort effort, const Names& without);

/// Runs those algorithms of the stage that suit the source and the methods.
QModel run_algorithms(QuantStage stage, QModel model, const Context& context);

}  // namespace detquant
