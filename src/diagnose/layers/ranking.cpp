#include "diagnose/layers/ranking.hpp"

#include <algorithm>

namespace detquant {

std::vector<Effect> rank_by_effect(const Experiments& experiments, const std::vector<std::size_t>& deviations,
                                   double least, std::size_t most, const Workers& workers) {
  using Group = std::span<const std::size_t>;
  // Among equals the earliest comes first, since later layers often only repeat its fault.
  std::map<std::pair<double, const std::size_t*>, Group> groups;
  const auto measure = [&](Group group) {
    if (const double size = experiments.effect(group); size >= least) groups[{-size, group.data()}] = group;
  };
  measure(deviations);
  std::vector<Effect> ranked;
  while (!groups.empty() && ranked.size() < most) {
    workers.report("Experimenting", ranked.size(), most);
    const auto [key, group] = *groups.begin();
    groups.erase(groups.begin());
    if (group.size() == 1) {
      ranked.push_back({group.front(), -key.first});
      continue;
    }
    measure(group.first(group.size() / 2));
    measure(group.subspan(group.size() / 2));
  }
  workers.report("Experimenting", most, most);
  std::ranges::stable_sort(ranked, std::greater(), &Effect::size);
  return ranked;
}

}  // namespace detquant
