#pragma once

#include "diagnose/layers/suspect.hpp"

namespace detquant {

/// Deviations with one cause, of which the first is the one reported.
struct Culprit {
  std::vector<std::size_t> deviations;
  Explanation explanation;
  double effect = 0;
  bool stands_out = false;  ///< It is rounding, and is named only because it does more harm than all the rest.
};

/// The first tensor of the source layer that this one is in: a learned node's result, if only an activation lies
/// between them.
std::string layer_of(const Study& study, const std::string& tensor);

/// The source's nodes that must stay in float for the culprit's rounding to go.
std::vector<const Node*> nodes_to_float(const Study& study, const Culprit& culprit);

/// `before` and `after` are the converted model's change without and with the source's tensors put back.
Finding finding_of(const Study& study, const Culprit& culprit, std::optional<double> before,
                   std::optional<double> after);

}  // namespace detquant
