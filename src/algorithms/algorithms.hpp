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

// The algorithms, in the order of the list in algorithms.cpp.

/// Mixed precision: spends time where it saves the most predicted error.
QModel search_precisions(QModel model, const Context& context);
/// Makes those layers integer that have learned weights.
QModel keep_learned_precisions(QModel model, const Context& context);

QModel place_quantizers(QModel model, const Context& context);
QModel share_parameters(QModel model, const Context& context);
/// Cross-layer equalization: gives narrow channels finer scales, wherever that costs no time.
QModel equalize(QModel model, const Context& context);
QModel choose_ranges(QModel model, const Context& context);
/// For one weight scale a layer. Where a filter is too large for it, its output channel's equalization scale grows,
/// which hands the difference on to the layers that read that channel.
QModel share_weight_scales(QModel model, const Context& context);
/// Adds the scales that the target needs and the source lacks, from the samples.
QModel keep_learned_activations(QModel model, const Context& context);

QModel round_weights(QModel model, const Context& context);
QModel keep_learned_weights(QModel model, const Context& context);
/// For a fully integer model: gives the nodes outside the fused ops parameters too. Fails on one with no integer form.
QModel quantize_other_nodes(QModel model, const Context& context);
/// Walks the samples through the quantized graph on the real runtime, and fits each layer as they reach it.
QModel gptq(QModel model, const Context& context);

}  // namespace detquant
