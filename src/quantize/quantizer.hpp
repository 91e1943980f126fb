#pragma once

#include <optional>

#include "detector/detector.hpp"
#include "quantize/candidate.hpp"
#include "quantize/precision_search.hpp"

namespace detquant {

/// Studies a float detector on samples once, and then makes quantized models of it for any allowance.
class Quantizer {
 public:
  Quantizer(const Detector& detector, Samples samples, TargetRules target, const QuantizeOptions& options,
            const Workers& workers);
  Quantizer(const Quantizer&) = delete;
  Quantizer& operator=(const Quantizer&) = delete;

  /// Absent if the allowance buys nothing more than the last one did.
  std::optional<Candidate> make(Allowance allowance);

  const std::set<int>& classes_seen() const { return observation_.classes; }

 private:
  const Detector& detector_;
  Samples samples_;
  TargetRules target_;
  Methods methods_;
  Stash stash_;
  Graph graph_;
  Body body_;
  Constraints constraints_;
  Observation observation_;
  ErrorModel model_;
  Problem problem_;
  PrecisionSearch search_;
  Precisions last_precisions_;
};

}  // namespace detquant
