#include <fmt/format.h>
#include <algorithm>

#include "diagnose/boxes/sighting.hpp"

namespace detquant {
namespace {

/// Above any threshold that NMS is run with.
constexpr double duplicate_overlap = 0.8;
constexpr std::size_t best_looked_at = 30;  ///< The search is quadratic, and repeats show among the best.

/// How many of the best detections repeat a better one, and of how many.
std::pair<std::size_t, std::size_t> count_repeats(const std::vector<Detections>& images) {
  std::pair<std::size_t, std::size_t> counts;
  for (const Detections& image : images) {
    for (auto one = image.begin(); one != image.begin() + std::min(best_looked_at, image.size()); ++one) {
      counts.first += std::any_of(image.begin(), one, [&](const Detection& better) {
        return better.label == one->label && iou(better.box, one->box) > duplicate_overlap;
      });
      ++counts.second;
    }
  }
  return counts;
}

}  // namespace

std::optional<BoxFinding> find_missing_nms(const std::vector<Detections>& source,
                                           const std::vector<Detections>& reported) {
  const auto [repeats, all] = count_repeats(reported);
  const auto [usual_repeats, usual_all] = count_repeats(source);
  const double usual_share = static_cast<double>(usual_repeats) / std::max<std::size_t>(1, usual_all);
  if (repeats < 3 || repeats < (usual_share + 0.05) * all) return std::nullopt;
  return BoxFinding{
      {"missing_nms", "objects are reported several times over: no NMS has run, or its threshold is too high to act",
       "Run NMS on each class, with an IoU threshold of 0.45 to 0.7"},
      fmt::format("{} of the {} best boxes overlap a better one of their class by more than {}", repeats, all,
                  duplicate_overlap)};
}

}  // namespace detquant
