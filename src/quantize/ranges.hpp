#pragma once

#include <map>
#include <vector>

#include "core/coding.hpp"
#include "core/workers.hpp"
#include "quantize/error_model.hpp"
#include "quantize/ties.hpp"

namespace detquant {

/// The values that a wire's widest channel can hold.
struct Range {
  double low = 0;
  double high = 0;
};

/// What the codes cover.
inline Range range_of(Coding coding) {
  return {-coding.zero * static_cast<double>(coding.scale),
          (top_code - coding.zero) * static_cast<double>(coding.scale)};
}

struct Ranges {
  std::map<WireId, Range> bases;  ///< By the first wire of those that share a base.
  std::vector<float> factors;     ///< For each lane, at most 1.
};

/// The one scale and zero point for all these channels with the least predicted damage.
Coding best_coding(const ErrorModel::value_type& channels, bool symmetric = false);

/// The ranges with the least predicted damage. The wires that end the body are left to `encode`.
Ranges choose_ranges(const Body& body, const Wiring& wiring, const Ties& ties, const ErrorModel& model,
                     const Methods& methods, bool symmetric, const Workers& workers);

}  // namespace detquant
