#include "calibrate/sensitivity.hpp"

#include <numeric>

namespace detquant {
namespace {

using Bins = std::array<float, Histogram::bins>;

/// Other images reach a little further than those seen.
constexpr float headroom = 1.05F;
/// Values this far below a channel's largest cost nothing that a scale could change.
constexpr float negligible = 1.F / 2048;
/// The share of a channel's weight that stays with the values whose gradients gave it. The rest is spread over all its
/// values, since few images give few gradients.
constexpr float placed_share = 0.5F;
/// A channel that mattered little on these images may stand for a class that they lack. Each gets this share of the
/// error that the average channel does when it is off by its own size.
constexpr double floor_share = 0.1;
/// Where no gradient arrives, the error from losing a whole tensor.
constexpr double unknown_error = 25;

double sum(const Bins& bins) { return std::accumulate(bins.begin(), bins.end(), 0.0); }

struct Spread {
  double mean = 0;
  double variance = 0;
};

Spread spread_of(const Histogram& histogram, const ActivationFunction& function) {
  double total = 0;
  double squares = 0;
  for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
    const double value = histogram.counts[bin] > 0 ? function(histogram.centre(bin)) : 0;
    total += histogram.counts[bin] * value;
    squares += histogram.counts[bin] * value * value;
  }
  const double count = sum(histogram.counts);
  return {total / count, std::max(0.0, squares / count - total * total / (count * count))};
}

/// For each channel and bin, the error in the detections from a squared error of 1 after the activation function.
std::vector<Bins> bin_weights(const std::vector<Histogram>& histograms, const ActivationFunction& function,
                              double total_weight, bool by_gradients) {
  const std::size_t channels = histograms.size();
  std::vector<double> weights(channels);
  std::vector<double> powers(channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    weights[channel] = sum(histograms[channel].weights) / total_weight;
    powers[channel] = spread_of(histograms[channel], function).variance;
  }
  const double mean_power = std::max(1e-20, std::accumulate(powers.begin(), powers.end(), 0.0) / channels);
  const double mean_weight = std::accumulate(weights.begin(), weights.end(), 0.0) / channels;
  const double mean_error = std::inner_product(weights.begin(), weights.end(), powers.begin(), 0.0) / channels;
  const bool reached = std::isnormal(mean_weight);
  std::vector<Bins> result(channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const Histogram& histogram = histograms[channel];
    const double placed = reached && by_gradients ? placed_share / total_weight : 0;
    double spread = reached ? mean_weight : unknown_error / channels / mean_power;
    if (placed > 0)
      spread = (1 - placed_share) * weights[channel] + floor_share * mean_error / (powers[channel] + mean_power);
    spread /= sum(histogram.counts);
    for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
      result[channel][bin] =
          static_cast<float>(spread * histogram.counts[bin] + (placed > 0 ? placed * histogram.weights[bin] : 0));
    }
  }
  return result;
}

/// That of before(x), which `after` then reads.
std::shared_ptr<const ChannelSensitivity> sensitivity_of(const Histogram& histogram, const Bins& weights,
                                                         const ActivationFunction& before,
                                                         const ActivationFunction& after) {
  const auto [mean, variance] = spread_of(histogram, before);
  ChannelSensitivity result{
      .function = after, .mean = static_cast<float>(mean), .variance = static_cast<float>(variance)};
  const float largest = std::max(std::abs(after(before(histogram.low))), std::abs(after(before(histogram.high))));
  const std::size_t filled = Histogram::bins - std::ranges::count(histogram.counts, 0);
  WeightedValues& points = result.points;
  for (auto* list : {&points.values, &points.effects, &points.weights, &points.rounding_weights}) list->reserve(filled);
  double low_weight = 0;
  for (std::size_t bin = 0; bin < Histogram::bins; ++bin) {
    if (histogram.counts[bin] == 0) continue;
    if (histogram.centre(bin) < lowest_logit) low_weight += histogram.weights[bin];
    const float value = before(headroom * histogram.centre(bin));
    const float nudge = 0.01F * std::abs(value) + 1e-6F;
    const float slope = (after(value + nudge) - after(value - nudge)) / (2 * nudge);
    result.low = std::min(result.low, value);
    result.high = std::max(result.high, value);
    if (std::abs(value) <= negligible * largest) continue;
    points.values.push_back(value);
    points.effects.push_back(after(value));
    points.weights.push_back(weights[bin]);
    points.rounding_weights.push_back(weights[bin] * slope * slope);
    result.to_noise += points.rounding_weights.back();
  }
  result.low_values_matter = low_weight > 0.01 * sum(histogram.weights);
  return std::make_shared<const ChannelSensitivity>(std::move(result));
}

}  // namespace

float ChannelSensitivity::error(QParams qparams, QType type) const {
  const float bottom = static_cast<float>(-qparams.zero_point) * qparams.scale;
  const float top = static_cast<float>(type.max() - qparams.zero_point) * qparams.scale;
  return range_error(points, {bottom, function(bottom)}, {top, function(top)}, qparams.scale);
}

float ChannelSensitivity::covering_scale(int zero_point, QType type) const {
  return std::max(zero_point > 0 ? -low / static_cast<float>(zero_point) : 0,
                  zero_point < type.max() ? high / static_cast<float>(type.max() - zero_point) : 0);
}

Sensitivities estimate_sensitivities(const FusedGraph& source, const Statistics& statistics, bool by_gradients,
                                     const Workers& workers) {
  Sensitivities all(source.tensors.size());
  workers.for_each(source.tensors.size(), [&](TensorId tensor) {
    const std::vector<Histogram>& histograms = statistics.histograms[tensor];
    if (histograms.empty()) return;
    const FusedOp* reader = source.function_after(tensor);
    const ActivationFunction function(reader);
    const ActivationFunction identity;
    const std::vector<Bins> weights = bin_weights(histograms, function, statistics.total_weight, by_gradients);
    for (std::size_t channel = 0; channel < histograms.size(); ++channel) {
      all[tensor].push_back(sensitivity_of(histograms[channel], weights[channel], identity, function));
      if (reader)
        all[reader->outputs[0]].push_back(sensitivity_of(histograms[channel], weights[channel], function, identity));
    }
  });
  for (const FusedOp& op : source.ops) {
    for (std::size_t output = 0; op.kind == FusedOp::Kind::move_channels && output < op.outputs.size(); ++output) {
      for (const auto [tensor, channel] : op.sources[output]) all[op.outputs[output]].push_back(all[tensor][channel]);
    }
  }
  return all;
}

}  // namespace detquant
