#include "verbs/image_result.hpp"

namespace detquant {

ImageResult result_of(const Picture& picture, const Detections& found, const std::vector<ClassCount>& classes) {
  ImageResult result{picture.file, picture.frame, {picture.pixels->width, picture.pixels->height}};
  for (const auto& [box, score, label, candidate, keypoints, mask, oriented] : found) {
    const std::array corners{static_cast<float>(box.left), static_cast<float>(box.top), static_cast<float>(box.right),
                             static_cast<float>(box.bottom)};
    DetectedObject& object = result.detections.emplace_back(DetectedObject{corners, score, label, classes[label].name});
    for (const KeyPoint& point : keypoints)
      object.keypoints.push_back({static_cast<float>(point.x), static_cast<float>(point.y), point.score});
    if (mask) object.mask = {mask->size, to_rle_text(*mask)};
    if (oriented) {
      const std::array numbers{oriented->x, oriented->y, oriented->width, oriented->height, oriented->angle};
      std::ranges::copy(numbers, object.oriented_box.emplace().begin());
    }
  }
  return result;
}

std::vector<ClassCount> uncounted(const ModelClasses& model) {
  std::vector<ClassCount> classes;
  for (int index = 0; index < model.count; ++index) {
    const bool has_name = index < std::ssize(model.names) && !model.names[index].empty();
    classes.push_back({index, has_name ? model.names[index] : std::to_string(index)});
  }
  return classes;
}

}  // namespace detquant
