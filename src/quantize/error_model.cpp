#include "quantize/error_model.hpp"

#include <numeric>

namespace detquant {
namespace {

using Bins = std::array<float, Histogram::bins>;

/// Other images reach a little further than those seen.
constexpr float headroom = 1.05F;
/// Values this far below a channel's largest cost nothing that a step could change.
constexpr float negligible = 1.F / 2048;
/// The share of a channel's weight that stays with the values whose gradients gave it. The rest is spread over all its
/// values, since few images give few gradients.
constexpr float placed_share = 0.5F;
/// A channel that mattered little on these images may stand for a class that they lack. Each gets this share of the
/// damage that the average channel does when it is off by its own size.
constexpr double floor_share = 0.1;
/// Where no gradient arrives, the damage from losing a whole tensor.
constexpr double unknown_damage = 25;

double sum(const Bins& bins) { return std::accumulate(bins.begin(), bins.end(), 0.0); }

double variance_of(const Histogram& histogram, const Activation& activation) {
  double total = 0;
  double squares = 0;
  for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
    const double value = histogram.counts[bin] > 0 ? activation(histogram.centre(bin)) : 0;
    total += histogram.counts[bin] * value;
    squares += histogram.counts[bin] * value * value;
  }
  const double count = sum(histogram.counts);
  return std::max(0.0, squares / count - total * total / (count * count));
}

/// For each channel and bin, the damage from a squared error of 1 after the activation.
std::vector<Bins> bin_weights(const std::vector<Histogram>& histograms, const Activation& activation,
                              double total_weight, bool weighting) {
  const std::size_t channels = histograms.size();
  std::vector<double> weights(channels);
  std::vector<double> powers(channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    weights[channel] = sum(histograms[channel].weights) / total_weight;
    powers[channel] = variance_of(histograms[channel], activation);
  }
  const double mean_power = std::max(1e-20, std::accumulate(powers.begin(), powers.end(), 0.0) / channels);
  const double mean_weight = std::accumulate(weights.begin(), weights.end(), 0.0) / channels;
  const double mean_damage = std::inner_product(weights.begin(), weights.end(), powers.begin(), 0.0) / channels;
  const bool reached = std::isnormal(mean_weight);
  std::vector<Bins> result(channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const Histogram& histogram = histograms[channel];
    const double placed = reached && weighting ? placed_share / total_weight : 0;
    double spread = reached ? mean_weight : unknown_damage / channels / mean_power;
    if (placed > 0)
      spread = (1 - placed_share) * weights[channel] + floor_share * mean_damage / (powers[channel] + mean_power);
    spread /= sum(histogram.counts);
    for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
      result[channel][bin] =
          static_cast<float>(spread * histogram.counts[bin] + (placed > 0 ? placed * histogram.weights[bin] : 0));
    }
  }
  return result;
}

/// The model of before(x), which `after` then reads.
std::shared_ptr<const ChannelModel> channel_model(const Histogram& histogram, const Bins& weights,
                                                  const Activation& before, const Activation& after) {
  ChannelModel model{.activation = after, .variance = static_cast<float>(variance_of(histogram, before))};
  const float largest = std::max(std::abs(after(before(histogram.low))), std::abs(after(before(histogram.high))));
  double low_weight = 0;
  for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
    if (histogram.counts[bin] == 0) continue;
    if (histogram.centre(bin) < lowest_logit) low_weight += histogram.weights[bin];
    const float value = before(headroom * histogram.centre(bin));
    const float nudge = 0.01F * std::abs(value) + 1e-6F;
    const float slope = (after(value + nudge) - after(value - nudge)) / (2 * nudge);
    model.low = std::min(model.low, value);
    model.high = std::max(model.high, value);
    if (std::abs(value) <= negligible * largest) continue;
    model.points.values.push_back(value);
    model.points.effects.push_back(after(value));
    model.points.weights.push_back(weights[bin]);
    model.points.rounding_weights.push_back(weights[bin] * slope * slope);
    model.sensitivity += model.points.rounding_weights.back();
  }
  model.low_values_matter = low_weight > 0.01 * sum(histogram.weights);
  return std::make_shared<const ChannelModel>(std::move(model));
}

}  // namespace

float ChannelModel::damage(float step, int zero) const {
  const float bottom = static_cast<float>(-zero) * step;
  const float top = static_cast<float>(top_code - zero) * step;
  return range_error(points, {bottom, activation(bottom)}, {top, activation(top)}, step);
}

float ChannelModel::covering_step(int zero) const {
  return std::max(zero > 0 ? -low / static_cast<float>(zero) : 0,
                  zero < top_code ? high / static_cast<float>(top_code - zero) : 0);
}

ErrorModel build_error_model(const Body& body, const Observation& observation, const Methods& methods,
                             const Workers& workers) {
  ErrorModel model(body.wires.size());
  workers.for_each(body.wires.size(), [&](WireId wire) {
    const std::vector<Histogram>& histograms = observation.histograms[wire];
    if (histograms.empty()) return;
    const Step* step = body.activation_after(wire);
    const Activation activation(step);
    const std::vector<Bins> weights = bin_weights(histograms, activation, observation.weight, methods.weighting);
    for (std::size_t channel = 0; channel < histograms.size(); ++channel) {
      model[wire].push_back(channel_model(histograms[channel], weights[channel], Activation(), activation));
      if (step)
        model[step->outputs[0]].push_back(
            channel_model(histograms[channel], weights[channel], activation, Activation()));
    }
  });
  for (const Step& step : body.steps) {
    for (std::size_t output = 0; step.kind == Step::Kind::channels && output < step.outputs.size(); ++output) {
      for (const auto [wire, channel] : step.sources[output])
        model[step.outputs[output]].push_back(model[wire][channel]);
    }
  }
  return model;
}

}  // namespace detquant
