#include "calibrate/output_range.hpp"

#include <algorithm>

namespace detquant {
namespace {

/// The logit of a score of 0.98. Other images may hold a surer detection than these did.
constexpr float least_top_logit = 4;

bool reaches_sigmoid(const Links& links, const std::string& tensor) {
  NameSet seen{tensor};
  for (Names pending{tensor}; !pending.empty();) {
    const auto& readers = links.readers(pending.back());
    pending.pop_back();
    for (const Node* reader : readers) {
      if (reader->is("Sigmoid")) return true;
      if (!rearranges(*reader) && !restates(*reader) && !reader->is("Concat")) continue;
      std::ranges::copy_if(reader->outputs, std::back_inserter(pending),
                           [&](const std::string& output) { return seen.insert(output).second; });
    }
  }
  return false;
}

/// All share their top: a class that the images lack needs as much as the others.
std::vector<Range> channel_ranges(const TensorSensitivity& channels, bool may_be_logits) {
  float high = may_be_logits ? least_top_logit : 1e-6F;
  for (const auto& channel : channels) high = std::max(high, channel->high);
  std::vector<Range> ranges;
  for (const auto& channel : channels) {
    Range& range = ranges.emplace_back(Range{output_margin * channel->low, output_margin * high});
    if (may_be_logits && !channel->low_values_matter) range.low = std::max<double>(range.low, lowest_logit);
  }
  return ranges;
}

}  // namespace

ActivationParams output_params(const FusedGraph& source, TensorId tensor, const TensorSensitivity& channels,
                               const QuantRules& rules) {
  const QType type = quint8;
  const std::vector<Range> ranges =
      channel_ranges(channels, reaches_sigmoid(Links(source.graph), source.tensors[tensor].name));
  if (rules.placement != QdqPlacement::around_compute)
    return ActivationParams::per_tensor(
        type, covering(std::ranges::min(ranges, {}, &Range::low), rules.symmetric, type), ranges.size());
  // The decode reads these through a DQ of their own, so each channel can have its own zero point too.
  ActivationParams params{type};
  for (const Range& range : ranges) {
    params.zero_points.push_back(zero_point_for(range, type));
    params.scales.push_back(static_cast<float>((range.high - range.low) / type.max()));
  }
  params.qparams = {std::ranges::max(params.scales), std::ranges::max(params.zero_points)};
  return params;
}

}  // namespace detquant
