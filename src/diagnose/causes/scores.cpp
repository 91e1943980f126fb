#include "diagnose/causes/score_mistakes.hpp"

namespace detquant {

std::optional<Explanation> explain_scores(const Suspect& suspect) {
  const std::span<const float> wanted = suspect.wanted.values<float>();
  const std::span<const float> got = suspect.got.values<float>();
  // A second sigmoid raises small scores by about a half.
  std::size_t raised = 0;
  for (std::size_t index = 0; index < got.size(); ++index)
    raised += wanted[index] >= 0 && wanted[index] < 0.25 && got[index] >= 0.5 && got[index] < 0.57;
  if (100 * raised > got.size() && suspect.unexplained_by(sigmoid) < explained_share) return double_sigmoid();
  const bool has_sigmoid = suspect.source_node({"Sigmoid"}) && !suspect.source_node({"Softmax"});
  if (has_sigmoid && suspect.converted_node({"Softmax"})) return softmax_for_sigmoid();
  if (suspect.source_node({"Softmax"}) && !suspect.converted_node({"Softmax"}) && suspect.converted_node({"Sigmoid"})) {
    return Explanation{"softmax_classes", "class scores come from a Sigmoid where the source has a Softmax",
                       "Apply a Softmax over the classes"};
  }
  return std::nullopt;
}

}  // namespace detquant
