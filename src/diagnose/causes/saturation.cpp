#include "diagnose/layers/suspect.hpp"

namespace detquant {

std::optional<Explanation> explain_saturation(const Suspect& suspect) {
  if (!suspect.deviation.by_runtime) return std::nullopt;
  if (suspect.study.engine.runtime == Runtime::qnn) {
    return Explanation{"npu_kernel",
                       "the NPU computes this layer otherwise than the graph says. The graph as it is written does not "
                       "have this error",
                       "Quantize with `detquant quantize --target qnn`, which writes the forms and scales that the NPU "
                       "takes, and runs the result on it"};
  }
  return Explanation{
      "int16_saturation",
      "this CPU has no VNNI, so its integer kernel adds pairs of products in 16 bits, and large weights make them "
      "saturate. The graph as it is written does not have this error",
      "Quantize with 7-bit weights (reduce_range), or with `detquant quantize`, which keeps each pair of weights "
      "within the limit. Or run it with the session option session.x64quantprecision=1, which is slower"};
}

}  // namespace detquant
