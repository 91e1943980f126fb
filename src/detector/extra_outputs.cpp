#include "detector/extra_outputs.hpp"

#include "detector/postprocess/postprocessor.hpp"

namespace detquant {

std::vector<ExtraColumns> beyond_detections(const DetectorModel& detector) {
  const Head& head = *detector.head;
  std::vector<ExtraColumns> parts;
  if (head.extra) parts.push_back(*head.extra);
  const Names reads = DecodeGraph(detector, head.candidates.decode).reads();
  for (const std::string& name : detector.source.output_names()) {
    // After a selection the rows of two models are in different orders.
    const bool comparable = head.summary.selection == "none" || detector.shapes.at(name).is_feature_map();
    if (comparable && std::ranges::count(reads, name) == 0) parts.push_back({name});
  }
  return parts;
}

}  // namespace detquant
