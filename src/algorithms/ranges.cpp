#include "algorithms/ranges.hpp"

#include <algorithm>
#include <set>

#include "algorithms/context.hpp"
#include "calibrate/output_range.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

/// How much wider than the best 8-bit range one with 16 bits may be. GPTQ reads its values as bytes, which must stay
/// fine.
constexpr float most_int16_headroom = 4;

/// As a plan file shows it, so that replaying a plan gives the same model.
double shortened(double value) { return parse_number(fmt::format("{:.4g}", value)).value_or(value); }

int best_zero_point_of(const QModel& model, const ZeroPointSet& set) {
  if (model.rules.symmetric) return set.type.middle();
  const auto known = model.shared.zero_points.find(set.first);
  const int estimate =
      known != model.shared.zero_points.end() ? known->second : estimate_zero_point(set.groups, set.type);
  return refine_zero_point(set.groups, estimate, set.type);
}

/// The ranges whose tensors are never rounded to 8 bits. They need clip less.
std::set<TensorId> ranges_with_16_bits(const QModel& model) {
  std::set<TensorId> wide;
  std::set<TensorId> narrow;
  for (TensorId id = 0; id < model.activations.size(); ++id) {
    const Placement::Tensor& placed = model.placement.tensors[id];
    for (const SharedParams::Channel& channel : model.shared.channels[id])
      (placed.type == quint16 && !placed.is_requantized ? wide : narrow).insert(channel.range);
  }
  std::erase_if(wide, [&](TensorId range) { return narrow.contains(range); });
  return wide;
}

/// An edited plan may ask for different zero points where there can be one. The highest covers all the ranges.
std::map<TensorId, int> zero_points_of_ranges(const QModel& model) {
  std::map<TensorId, int> zero_points;
  for (const auto& [tensor, range] : model.shared.ranges) {
    const QType type = model.activations[tensor].type;
    int& zero_point = zero_points[model.shared.zero_point_sets[tensor]];
    zero_point = std::max(zero_point, std::min(zero_point_for(range, type), type.max() - 1));
  }
  return zero_points;
}

ActivationParams params_from_ranges(const QModel& model, TensorId tensor, int zero_point) {
  ActivationParams params{model.activations[tensor].type, {0, zero_point}};
  for (const auto [equalization, range] : model.shared.channels[tensor]) {
    const float scale = scale_for(model.shared.ranges.at(range), zero_point, params.type);
    params.qparams.scale = std::max(params.qparams.scale, scale);
    params.scales.push_back(scale * model.shared.equalization[equalization].scale);
    params.zero_points.push_back(zero_point);
  }
  return params;
}

ActivationParams params_inside_kernel(const QModel& model, TensorId tensor) {
  const std::vector<SharedParams::Channel>& channels = model.shared.channels[tensor];
  ActivationParams params = ActivationParams::inside_kernel(model.activations[tensor].type, channels.size());
  for (std::size_t channel = 0; channel < channels.size(); ++channel)
    params.scales[channel] *= model.shared.equalization[channels[channel].equalization].scale;
  return params;
}

}  // namespace

std::vector<ZeroPointSet> zero_point_sets(const QModel& model, const Sensitivities& sensitivities, bool may_equalize) {
  const SharedParams& shared = model.shared;
  std::map<TensorId, std::pair<ChannelGroup, std::vector<std::size_t>>> by_range;
  for (TensorId tensor = 0; tensor < model.activations.size(); ++tensor) {
    if (!model.placement.tensors[tensor].is_rounded || model.source->tensors[tensor].feeds_decode) continue;
    for (std::size_t channel = 0; channel < sensitivities[tensor].size(); ++channel) {
      const auto [index, range] = shared.channels[tensor][channel];
      const SharedParams::Equalization& equalization = shared.equalization[index];
      by_range[range].first.push_back(
          {sensitivities[tensor][channel].get(), equalization.scale, may_equalize && !equalization.is_pinned});
      by_range[range].second.push_back(index);
    }
  }
  std::vector<ZeroPointSet> sets;
  for (auto& [range, channels] : by_range) {
    auto set = std::ranges::find(sets, shared.zero_point_sets[range], &ZeroPointSet::first);
    if (set == sets.end()) set = sets.insert(set, {shared.zero_point_sets[range], model.activations[range].type});
    set->ranges.push_back(range);
    set->groups.push_back(std::move(channels.first));
    set->equalization.push_back(std::move(channels.second));
  }
  return sets;
}

void update_activations(QModel& model, const Sensitivities& sensitivities) {
  const std::map<TensorId, int> zero_points = zero_points_of_ranges(model);
  for (TensorId tensor = 0; tensor < model.activations.size(); ++tensor) {
    const Placement::Tensor& placed = model.placement.tensors[tensor];
    ActivationParams& params = model.activations[tensor];
    if (!placed.has_params()) continue;
    if (placed.is_inside_kernel()) {
      params = params_inside_kernel(model, tensor);
    } else if (model.source->tensors[tensor].feeds_decode) {
      params = output_params(*model.source, tensor, sensitivities[tensor], model.rules);
    } else {
      params = params_from_ranges(
          model, tensor,
          model.rules.symmetric ? params.type.middle() : zero_points.at(model.shared.zero_point_sets[tensor]));
    }
  }
}

QModel choose_ranges(QModel model, const Context& context) {
  const std::vector<ZeroPointSet> sets = zero_point_sets(model, context.sensitivities, false);
  const std::set<TensorId> unclipped = ranges_with_16_bits(model);
  // The entries are made first, so that the threads only fill them.
  for (const ZeroPointSet& set : sets) {
    for (const TensorId tensor : set.ranges) model.shared.ranges[tensor] = {};
  }
  context.workers.for_each(sets.size(), [&](std::size_t index) {
    const ZeroPointSet& set = sets[index];
    const int zero_point = best_zero_point_of(model, set);
    for (std::size_t group = 0; group < set.groups.size(); ++group) {
      const ChannelGroup& channels = set.groups[group];
      float scale = best_scale(channels, zero_point, set.type).scale;
      if (unclipped.contains(set.ranges[group]))
        scale = std::min(most_int16_headroom * scale, covering_scale(channels, zero_point, set.type));
      const Range best = range_of({scale, zero_point}, set.type);
      const auto fixed = model.fixed_ranges.find(set.ranges[group]);
      model.shared.ranges.at(set.ranges[group]) =
          fixed != model.fixed_ranges.end() ? fixed->second : Range{shortened(best.low), shortened(best.high)};
    }
  });
  update_activations(model, context.sensitivities);
  return model;
}

}  // namespace detquant
