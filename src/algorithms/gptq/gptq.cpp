#include <algorithm>

#include "algorithms/context.hpp"
#include "algorithms/gptq/solver.hpp"
#include "execute/stepper.hpp"
#include "lower/lower.hpp"

namespace detquant {

QModel gptq(QModel model, const Context& context) {
  Lowered lowered = lower(model);
  std::vector<OpId> layers = model.integer_layers();
  // The Gram matrix is summed from bytes.
  std::erase_if(layers, [&](OpId layer) { return model.input_of(layer).type != quint8; });
  Names stops;
  for (const OpId layer : layers) stops.push_back(lowered.layers.at(layer).quantized_input);
  const Samples samples{context.statistics.fitted_samples, context.samples.load};
  const SolverOptions options{.refits = context.methods.at("refit"), .spreads_error = context.methods.at("feedback")};

  Stepper stepper(lowered.graph, stops, samples, context.cache, context.workers);
  for (std::size_t done = 0; const OpId layer : layers) {
    const FusedOp& op = model.source->ops[layer];
    const Patches patches(*op.linear, model.source->tensors[op.outputs[0]].map_shape(), stepper.advance_to(stops[done]),
                          model.input_of(layer).qparams.zero_point, context.statistics.outputs[layer], context.workers);
    model.layers[layer].weights = solve_layer(model, layer, patches, options, context.workers);
    update_weights(lowered, model, layer);
    context.workers.report("Fitting", ++done, layers.size());
  }
  return model;
}

}  // namespace detquant
