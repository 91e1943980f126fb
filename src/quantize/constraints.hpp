#pragma once

#include <map>
#include <string>
#include <vector>

#include "quantize/plan.hpp"
#include "targets/target.hpp"

namespace detquant {

/// The choices that are made before the search starts.
struct Constraints {
  std::map<StepId, LayerPlan> layers;
  std::map<WireId, Range> ranges;
};

/// The target's own, overruled by a plan's, overruled by `keep_float`. Fails on a name or pattern that matches nothing.
Constraints gather_constraints(const Body& body, const Graph& before_rewrites, const TargetRules& target,
                               const std::filesystem::path& plan, const std::vector<std::string>& keep_float);

}  // namespace detquant
