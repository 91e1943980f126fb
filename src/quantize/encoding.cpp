#include "quantize/encoding.hpp"

#include <numeric>

#include "graph/operators.hpp"

namespace detquant {
namespace {

/// Nothing after the last layer can make up for clipping, so it gets more room than the images ask for.
constexpr float output_margin = 1.15F;

int zero_of(Range range) { return static_cast<int>(std::lround(top_code * -range.low / (range.high - range.low))); }

/// The smallest step that covers the range with this zero point.
float step_of(Range range, int zero) {
  return static_cast<float>(
      std::max(zero > 0 ? -range.low / zero : 0, zero < top_code ? range.high / (top_code - zero) : 0));
}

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
std::vector<Range> output_ranges(const ErrorModel::value_type& channels, bool may_be_logits) {
  float high = 1e-6F;
  for (const auto& channel : channels) high = std::max(high, channel->high);
  if (may_be_logits) high = std::max(high, 4.F);
  std::vector<Range> ranges;
  for (const auto& channel : channels) {
    Range& range = ranges.emplace_back(Range{output_margin * channel->low, output_margin * high});
    if (may_be_logits && !channel->low_values_matter) range.low = std::max<double>(range.low, lowest_logit);
  }
  return ranges;
}

}  // namespace

Encoding uniform_encoding(Coding coding, std::size_t channels) {
  const auto zero = static_cast<std::uint8_t>(coding.zero);
  return {std::vector(channels, coding.scale), std::vector(channels, zero), coding.scale, zero};
}

// So fine that it sets no floor under the weights' steps.
Encoding fused_encoding(std::size_t channels) { return uniform_encoding({0x1p-16F, 0}, channels); }

Coding covering(Range range, bool symmetric) {
  const int zero = symmetric ? middle_code : zero_of(range);
  return {step_of(range, zero), zero};
}

Encoding encode_output(const Body& body, WireId wire, const ErrorModel& model, const TargetRules& target) {
  const std::vector<Range> ranges =
      output_ranges(model[wire], reaches_sigmoid(Links(body.graph), body.wires[wire].name));
  if (target.style != Style::raw_codes)
    return uniform_encoding(covering(std::ranges::min(ranges, {}, &Range::low), target.symmetric), ranges.size());
  // The decode reads these as floats, so each channel can have a zero point of its own too.
  Encoding encoding;
  for (const Range& range : ranges) {
    encoding.zeros.push_back(zero_of(range));
    encoding.steps.push_back(static_cast<float>((range.high - range.low) / top_code));
  }
  encoding.scale = std::ranges::max(encoding.steps);
  encoding.zero = std::ranges::max(encoding.zeros);
  return encoding;
}

bool Encoding::is_uniform() const {
  return std::ranges::count(steps, scale) == std::ssize(steps) && std::ranges::count(zeros, zero) == std::ssize(zeros);
}

Encodings encode(const Body& body, const Wiring& wiring, const Ties& ties, const Ranges& ranges,
                 const ErrorModel& model, const TargetRules& target) {
  // An edited plan may ask for different zero points where there can be one. The highest covers all the ranges.
  std::map<WireId, int> zeros;
  for (const auto& [base, range] : ranges.bases)
    zeros[ties.zeros[base]] = std::max(zeros[ties.zeros[base]], std::min(zero_of(range), top_code - 1));
  Encodings encodings(body.wires.size());
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (!wiring.coded(wire)) continue;
    Encoding& encoding = encodings[wire];
    if (wiring.fused(wire)) {
      encoding = fused_encoding(body.wires[wire].channels());
      for (std::size_t channel = 0; channel < encoding.steps.size(); ++channel)
        encoding.steps[channel] *= ranges.factors[ties.channels[wire][channel].lane];
      continue;
    }
    if (body.wires[wire].ends_body) {
      encoding = encode_output(body, wire, model, target);
      continue;
    }
    encoding.zero = target.symmetric ? middle_code : zeros.at(ties.zeros[wire]);
    encoding.zeros.assign(body.wires[wire].channels(), encoding.zero);
    for (const auto [lane, base] : ties.channels[wire]) {
      const float step = step_of(ranges.bases.at(base), encoding.zero);
      encoding.scale = std::max(encoding.scale, step);
      encoding.steps.push_back(step * ranges.factors[lane]);
    }
  }
  return encodings;
}

}  // namespace detquant
