#include <algorithm>

#include "algorithms/context.hpp"
#include "algorithms/gptq/solver.hpp"
#include "detector/queries.hpp"
#include "execute/stepper.hpp"
#include "lower/lower.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// Enough for all but the first layers of a small detector. The rest goes to files.
constexpr std::size_t cache_bytes = std::size_t{96} << 20U;

/// The Gram matrix is summed from bytes. Rounding 16-bit inputs to them adds far less than the solver's damping does.
std::vector<CachedTensor> as_bytes(std::vector<CachedTensor> inputs, QParams from, QParams to) {
  const float ratio = from.scale / to.scale;
  const float offset = static_cast<float>(to.zero_point) + 0.5F - ratio * static_cast<float>(from.zero_point);
  for (CachedTensor& input : inputs) {
    input = [wide = input, ratio, offset] {
      const Tensor values = wide();
      Tensor bytes(DType::uint8, values.shape());
      std::ranges::transform(values.values<std::uint16_t>(), bytes.writable<std::uint8_t>().begin(), [&](float value) {
        return static_cast<std::uint8_t>(std::clamp<float>(ratio * value + offset, quint8.min(), quint8.max()));
      });
      return bytes;
    };
  }
  return inputs;
}

}  // namespace

QModel gptq(QModel model, const Context& context) {
  Lowered lowered = lower(model);
  spell_mish(lowered.graph, model.source->shapes);
  const std::vector<OpId> layers = model.integer_layers();
  Names stops;
  for (const OpId layer : layers) stops.push_back(lowered.layers.at(layer).quantized_input);
  take_queries_as_inputs(lowered.graph, query_choices(model.source->graph), Ranking::kept);
  const Samples samples{context.statistics.fitted_samples, [&](std::size_t sample) {
                          Tensors inputs = context.statistics.queries[sample];
                          inputs.merge(context.samples.load(sample));
                          return inputs;
                        }};
  const SolverOptions options{.refits = context.methods.at("refit"), .spreads_error = context.methods.at("feedback")};

  ActivationCache cache(cache_bytes);
  Stepper stepper(lowered.graph, stops, samples, cache, context.workers);
  for (std::size_t done = 0; const OpId layer : layers) {
    const FusedOp& op = model.source->ops[layer];
    const QParams qparams = model.input_of(layer).qparams;
    std::vector<CachedTensor> inputs = stepper.advance_to(stops[done]);
    if (model.placement.ops[layer].type == quint16)
      inputs = as_bytes(std::move(inputs), model.rules.in_type(qparams, quint16), qparams);
    const Patches patches(*op.linear, model.source->tensors[op.outputs[0]].map_shape(), inputs, qparams.zero_point,
                          context.statistics.outputs[layer], context.workers);
    model.layers[layer].weights = solve_layer(model, layer, patches, options, context.workers);
    update_weights(lowered, model, layer);
    context.workers.report("Fitting", ++done, layers.size());
  }
  return model;
}

}  // namespace detquant
