#include "diagnose/boxes/links.hpp"

#include <algorithm>

namespace detquant {
namespace {

constexpr std::size_t links_an_image = 20;  ///< Each link scans all candidates, so only the best get one.
constexpr double same_box = 0.9;            ///< An IoU that leaves room for rounded coordinates.

bool is_at(double side, double border) {
  return std::abs(side - border) < 0.01 || (border > 0 && std::abs(side + 1 - border) < 0.01);
}

}  // namespace

bool BoxLink::matches(const std::function<Box(const Box&)>& restore) const {
  const Box inside{std::max(0.0, reported.left), std::max(0.0, reported.top),
                   std::min<double>(image.width, reported.right), std::min<double>(image.height, reported.bottom)};
  return std::ranges::any_of(options, [&](const Box& option) {
    return std::max(iou(restore(option), inside), iou(restore(option), reported)) > same_box;
  });
}

BoxLinks link_by_score(const std::vector<Sighting>& sightings, const Scorer& scorer, const Preprocess& preprocess) {
  const double tolerance = std::max(0.001, 3 * score_misfit(sightings, scorer));
  BoxLinks links;
  for (const auto& [size, reported, source] : sightings) {
    for (const auto& [box, score, label, candidate, keypoints, mask, oriented] :
         std::span(reported).first(std::min(links_an_image, reported.size()))) {
      if (score < std::min(0.3, 10 * tolerance) || label >= source.scores.shape()[2] || iou(box, box) == 0) continue;
      BoxLink link{
          size, box, Centred(place_box(box, size, preprocess)),
          is_at(box.left, 0) || is_at(box.top, 0) || is_at(box.right, size.width) || is_at(box.bottom, size.height)};
      for (std::int64_t row = 0; row < source.scores.shape()[1]; ++row) {
        const float* corners = &source.boxes.values<float>()[4 * row];
        if (std::abs(scorer(source, row, label) - score) <= tolerance)
          link.options.push_back({corners[0], corners[1], corners[2], corners[3]});
      }
      std::ranges::sort(link.options, {}, [&](const Box& option) { return link.got.distance(Centred(option)); });
      if (!link.options.empty()) links.push_back(std::move(link));
    }
  }
  return links;
}

}  // namespace detquant
