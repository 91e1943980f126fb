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

/// The decode reads these as floats, so each channel can have a zero point of its own too.
/// All share their top: a class that the images lack needs as much as the others.
Encoding encode_output(const std::vector<std::shared_ptr<const ChannelModel>>& channels, bool may_be_logits) {
  float high = 1e-6F;
  for (const auto& channel : channels) high = std::max(high, channel->high);
  if (may_be_logits) high = std::max(high, 4.F);
  Encoding encoding;
  for (const auto& channel : channels) {
    Range range{output_margin * channel->low, output_margin * high};
    if (may_be_logits && !channel->low_values_matter) range.low = std::max<double>(range.low, lowest_logit);
    encoding.zeros.push_back(zero_of(range));
    encoding.steps.push_back(static_cast<float>((range.high - range.low) / top_code));
  }
  encoding.scale = std::ranges::max(encoding.steps);
  encoding.zero = std::ranges::max(encoding.zeros);
  return encoding;
}

}  // namespace

bool Encoding::is_uniform() const {
  return std::ranges::count(steps, scale) == std::ssize(steps) && std::ranges::count(zeros, zero) == std::ssize(zeros);
}

Encodings encode(const Body& body, const Wiring& wiring, const Ties& ties, const Ranges& ranges,
                 const ErrorModel& model) {
  // An edited plan may ask for different zero points where there can be one. The highest covers all the ranges.
  std::map<WireId, int> zeros;
  for (const auto& [base, range] : ranges.bases)
    zeros[ties.zeros[base]] = std::max(zeros[ties.zeros[base]], std::min(zero_of(range), top_code - 1));
  const Links links(body.graph);
  Encodings encodings(body.wires.size());
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (!wiring.coded(wire)) continue;
    Encoding& encoding = encodings[wire];
    if (body.wires[wire].ends_body) {
      encoding = encode_output(model[wire], reaches_sigmoid(links, body.wires[wire].name));
      continue;
    }
    encoding.zero = zeros.at(ties.zeros[wire]);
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
