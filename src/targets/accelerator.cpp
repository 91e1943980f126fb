// An accelerator's compiler takes each operator between a DQ and a Q, and trusts every scale that it reads.
// ONNX Runtime stands in for it here, so its limits and times hold too.
#include "targets/target.hpp"
#include "transform/rewrites.hpp"

namespace detquant {

TargetRules accelerator_target() {
  TargetRules rules = onnxruntime_target();
  rules.float_rewrites = {fold_focus, gather_shuffles, dissolve_shuffles, split_convolutions};
  rules.final_rewrites = {};
  rules.style = Style::coded;
  return rules;
}

}  // namespace detquant
