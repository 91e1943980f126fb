// Cross-layer equalization, from the activations' ranges. A layer divides each output channel by a scale, and the
// layers that read it multiply it back in their weights, so narrow channels fill more of the one range that the tensor
// has.
#include <algorithm>
#include <cmath>

#include "algorithms/context.hpp"
#include "algorithms/ranges.hpp"

namespace detquant {
namespace {

/// Narrow channels keep some of the widest one's room. Other images may need it, and full equalization would move the
/// rounding error into the weights that read them.
constexpr float equalization_power = 0.75F;
/// A channel that is quieter than this on the samples is likelier to be unused in them than to be narrow.
constexpr float least_equalization = 1.F / 64;

/// Each channel's best scale, over that of the widest in its group.
std::vector<float> relative_widths(const ChannelGroup& group, int zero_point, QType type) {
  std::vector<float> widths;
  for (const SearchedChannel& channel : group) widths.push_back(best_scale({channel}, zero_point, type).scale);
  const float widest = std::ranges::max(widths);
  for (float& width : widths) width /= widest;
  return widths;
}

}  // namespace

QModel equalize(QModel model, const Context& context) {
  const std::vector<ZeroPointSet> sets = zero_point_sets(model, context.sensitivities, true);
  std::vector<int> zero_points(sets.size());
  context.workers.for_each(sets.size(), [&](std::size_t index) {
    const ZeroPointSet& set = sets[index];
    zero_points[index] = model.rules.symmetric ? set.type.middle() : estimate_zero_point(set.groups, set.type);
  });

  // Channels that share an equalization scale get that of the widest among them.
  std::vector<float> widest(model.shared.equalization.size());
  for (std::size_t index = 0; index < sets.size(); ++index) {
    const ZeroPointSet& set = sets[index];
    model.shared.zero_points[set.first] = zero_points[index];
    for (std::size_t group = 0; group < set.groups.size(); ++group) {
      if (std::ranges::none_of(set.groups[group], &SearchedChannel::is_free)) continue;
      const std::vector<float> widths = relative_widths(set.groups[group], zero_points[index], set.type);
      for (std::size_t channel = 0; const std::size_t shared : set.equalization[group])
        widest[shared] = std::max(widest[shared], widths[channel++]);
    }
  }
  for (std::size_t index = 0; index < widest.size(); ++index) {
    SharedParams::Equalization& equalization = model.shared.equalization[index];
    if (!equalization.is_pinned && widest[index] > 0)
      equalization.scale = std::max(least_equalization, std::pow(widest[index], equalization_power));
  }
  return model;
}

}  // namespace detquant
