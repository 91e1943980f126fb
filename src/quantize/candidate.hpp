#pragma once

#include <map>

#include "core/fail.hpp"
#include "detquant/quantize.hpp"
#include "quantize/emit.hpp"
#include "quantize/plan.hpp"

namespace detquant {

struct Candidate {
  Graph graph;
  Plan plan;
  std::vector<LayerCost> worst_layers;
  double predicted_damage = 0;
  std::size_t convolutions = 0;
  std::size_t integer_convolutions = 0;  ///< As the runtime confirms them, if it can be asked.
  double integer_share = 0;
  /// For a symmetric target: where to clip each tensor of the float model, if that is quantized as it stands.
  std::map<std::string, float> clipping;
  Warnings warnings;
};

/// Fills in the counts and the clipping. `convolutions` are the quantized ones of the candidate's graph.
void describe_candidate(const Body& body, const ErrorModel& model, const TargetRules& target,
                        const std::vector<ConvTensors>& convolutions, const Tensors& sample, Candidate& candidate);

}  // namespace detquant
