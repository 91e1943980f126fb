#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/context.hpp"
#include "algorithms/predicted_error.hpp"
#include "algorithms/ranges.hpp"

namespace detquant {
namespace {

/// The multipliers that are tried go down from the one that clips nothing, a quarter of an octave at a time.
constexpr float trial_ratio = 0.84F;
/// That makes ten octaves, which is more than 8-bit weights span.
constexpr int most_trials = 40;

/// For each equalization scale: the error from rounding its channels, which grows with its square.
std::vector<double> rounding_errors(const QModel& model, const Sensitivities& sensitivities) {
  std::vector<double> errors(model.shared.equalization.size());
  for (TensorId id = 0; id < model.activations.size(); ++id) {
    if (!model.placement.tensors[id].is_rounded) continue;
    for (std::size_t channel = 0; channel < sensitivities[id].size(); ++channel)
      errors[model.shared.channels[id][channel].equalization] +=
          sensitivities[id][channel]->rounding_error(model.activations[id].scales[channel]);
  }
  return errors;
}

/// Chooses the one ratio of weight scale to output scale that all filters of a layer have.
class MultiplierSearch {
 public:
  MultiplierSearch(const QModel& model, OpId layer, const Context& context)
      : output_scales_(model.output_of(layer).scales),
        weights_(model, layer, context),
        room_(output_scales_.size(), 1),
        price_(output_scales_.size()) {}

  /// Lets a filter's output scale grow up to `room` times, at `price` times the square of that.
  void allow_growth(std::size_t filter, float room, double price) {
    room_[filter] = room;
    price_[filter] = price;
  }

  float growth(std::size_t filter, float multiplier) const {
    return std::clamp(weights_.covering_scale(filter) / (multiplier * output_scales_[filter]), 1.F, room_[filter]);
  }

  float best() const {
    float least = least_multiplier;
    float multiplier = 0;
    for (std::size_t filter = 0; filter < room_.size(); ++filter) {
      least = std::max(least, weights_.least_scale_for_bias(filter) / output_scales_[filter]);
      multiplier = std::max(multiplier, weights_.covering_scale(filter) / output_scales_[filter]);
    }
    std::pair winner(std::numeric_limits<double>::infinity(), least);
    for (int trial = 0; trial < most_trials && multiplier > least; ++trial) {
      const double error = error_at(multiplier);
      if (error > 2 * winner.first) break;
      if (error < winner.first) winner = {error, multiplier};
      multiplier *= trial_ratio;
    }
    return winner.second;
  }

 private:
  double error_at(float multiplier) const {
    double total = 0;
    for (std::size_t filter = 0; filter < room_.size(); ++filter) {
      const float gain = growth(filter, multiplier);
      total +=
          weights_.of_filter(filter, multiplier * gain * output_scales_[filter]) + price_[filter] * (gain * gain - 1);
    }
    return total;
  }

  const std::vector<float>& output_scales_;
  WeightError weights_;
  std::vector<float> room_;
  std::vector<double> price_;
};

void grow_equalization(QModel& model, OpId layer, const Context& context) {
  const TensorId output = model.source->ops[layer].outputs[0];
  if (model.source->tensors[output].feeds_decode) return;
  const std::vector<double> errors = rounding_errors(model, context.sensitivities);
  const std::vector<SharedParams::Channel>& channels = model.shared.channels[output];
  const auto scale_of = [&](std::size_t filter) -> float& {
    return model.shared.equalization[channels[filter].equalization].scale;
  };
  MultiplierSearch search(model, layer, context);
  // A pinned scale is 1, which leaves it no room.
  for (std::size_t filter = 0; filter < channels.size(); ++filter)
    search.allow_growth(filter, 1 / scale_of(filter), errors[channels[filter].equalization]);
  const float multiplier = search.best();
  for (std::size_t filter = 0; filter < channels.size(); ++filter)
    scale_of(filter) = std::min(1.F, scale_of(filter) * search.growth(filter, multiplier));
}

}  // namespace

QModel share_weight_scales(QModel model, const Context& context) {
  if (!model.rules.per_tensor) return model;
  const std::vector<OpId> layers = model.integer_layers();
  for (const OpId layer : layers) {
    grow_equalization(model, layer, context);
    update_activations(model, context.sensitivities);
  }
  // The equalization scales are the weights of the gates, whose one scale then holds them exactly.
  const auto top = static_cast<float>(model.rules.weights.max());
  for (SharedParams::Equalization& equalization : model.shared.equalization)
    equalization.scale = std::ceil(equalization.scale * top) / top;
  update_activations(model, context.sensitivities);
  context.workers.for_each(layers.size(), [&](std::size_t index) {
    model.layers[layers[index]].shared_multiplier = MultiplierSearch(model, layers[index], context).best();
  });
  return model;
}

}  // namespace detquant
