// Round to nearest, which later algorithms may improve on.

#include "algorithms/context.hpp"

namespace detquant {

QModel round_weights(QModel model, const Context& context) {
  const std::vector<OpId> layers = model.integer_layers();
  context.workers.for_each(layers.size(), [&](std::size_t index) {
    const OpId layer = layers[index];
    model.layers[layer].weights =
        round_to_nearest(model.float_weights(layer), model.output_of(layer), model.weight_limits(layer));
  });
  return model;
}

}  // namespace detquant
