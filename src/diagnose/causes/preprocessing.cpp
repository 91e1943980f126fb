#include <algorithm>

#include "detector/anatomy.hpp"
#include "diagnose/causes/input_mistakes.hpp"

namespace detquant {

std::optional<Explanation> explain_preprocessing(const Suspect& suspect) {
  constexpr double least_error = 0.02;  // Rounding alone can cause a smaller one.
  const Study& study = suspect.study;
  const Links& links = study.source_links;
  const auto count_layers = [&](const std::vector<const Node*>& nodes) {
    return std::ranges::count_if(nodes, [&](const Node* node) { return is_learned(study.source, links, *node); });
  };
  // Only the first layer can show it: an earlier layer that matched proves the input right.
  const auto before = count_layers(links.ancestors({suspect.deviation.source}));
  if (suspect.deviation.error < least_error || before != count_layers(suspect.source_nodes)) return std::nullopt;
  std::optional<Explanation> best;
  double least = explained_share;
  for (const InputMistake& mistake : input_mistakes(study.preprocess, study.converted.has_value())) {
    const Tensor guess = suspect.source_value(suspect.deviation.source, mistake.preprocess);
    const double left = relative_error(guess.floats(), suspect.got.floats()) /
                        relative_error(suspect.wanted.floats(), suspect.got.floats());
    if (left < 0.9 * least) std::tie(least, best) = std::pair(left, mistake.explanation);
  }
  return best;
}

}  // namespace detquant
