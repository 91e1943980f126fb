#include "data/labels/coco_shapes.hpp"

#include <cmath>

#include "core/limits.hpp"
#include "data/labels/json_entries.hpp"

namespace detquant {
namespace {

std::vector<double> coordinates_in(const nlohmann::json& list, std::size_t group, const char* key) {
  if (!list.is_array() || list.size() % group != 0)
    fail("\"{}\" must be a list of numbers in groups of {}", key, group);
  std::vector<double> numbers;
  for (const nlohmann::json& item : list) {
    if (!(std::abs(numbers.emplace_back(number_of(item, key))) <= limits::coordinate))
      fail("\"{}\" must hold numbers under {:g}", key, limits::coordinate);
  }
  return numbers;
}

Mask read_rle(const nlohmann::json& rle) {
  const std::vector<double> sides = coordinates_in(rle.at("size"), 2, "size");
  const std::optional<Size> size = sides.size() == 2 ? labelled_size(sides[1], sides[0]) : std::nullopt;
  if (!size) fail("the \"size\" of its mask must be a height and a width");
  const nlohmann::json& counts = rle.at("counts");
  if (counts.is_string()) return mask_of(read_rle_text(counts.get_ref<const std::string&>()), *size);
  const std::vector<double> lengths = coordinates_in(counts, 1, "counts");
  return mask_of(std::vector<std::int64_t>(lengths.begin(), lengths.end()), *size);
}

}  // namespace

std::vector<KeyPoint> keypoints_in(const nlohmann::json& annotation) {
  const auto listed = annotation.find("keypoints");
  // Some tools keep other things under that key, which boxes must not fail on.
  const auto is_number = [](const nlohmann::json& item) { return as_number(item).has_value(); };
  if (listed == annotation.end() || !listed->is_array() || listed->size() % 3 != 0 ||
      !std::all_of(listed->begin(), listed->end(), is_number))
    return {};
  std::vector<KeyPoint> points;
  for (std::size_t at = 0; at < listed->size(); at += 3) {
    const auto number = [&](std::size_t offset) { return number_of((*listed)[at + offset], "keypoints"); };
    points.push_back({number(0), number(1), number(2) > 0 ? 1.F : 0.F});
  }
  return points;
}

Segmentation segmentation_in(const nlohmann::json& annotation) {
  const auto given = annotation.find("segmentation");
  if (given == annotation.end() || given->empty()) return {};
  if (given->is_object()) return {.mask = std::make_shared<const Mask>(read_rle(*given))};
  // Some tools leave out the outer list of a single polygon.
  if (!given->front().is_array()) return {{coordinates_in(*given, 2, "segmentation")}};
  Segmentation segmentation;
  for (const nlohmann::json& corners : *given) {
    if (!corners.empty()) segmentation.polygons.push_back(coordinates_in(corners, 2, "segmentation"));
  }
  return segmentation;
}

}  // namespace detquant
