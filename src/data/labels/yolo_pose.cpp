#include "data/labels/yolo_pose.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace detquant {
namespace {

constexpr std::size_t box_numbers = 4;  // The centre and the size.
constexpr double rounding = 0.01;       // Label files may have as few as two decimals.

bool has_visibility_flags(const std::vector<double>& values) {
  if ((values.size() - box_numbers) % 3 != 0) return false;
  for (std::size_t at = box_numbers + 2; at < values.size(); at += 3) {
    if (values[at] != 0 && values[at] != 1 && values[at] != 2) return false;
  }
  return true;
}

/// Dividing by the image's sides leaves a turned rectangle a parallelogram, whose diagonals halve each other.
bool is_oriented_box(const std::vector<double>& values) {
  const auto gap = [&](std::size_t at) {
    return std::abs(values[at] + values[at + 4] - values[at + 2] - values[at + 6]);
  };
  return values.size() == 8 && gap(0) < rounding && gap(1) < rounding;
}

/// Whether the first four numbers make a box within the image, with the other points near it or marked as absent.
bool reads_as_pose(const std::vector<double>& values) {
  constexpr double reach = 0.75;  // Box sides from the centre: keypoints may lie a little outside their box.
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const double centre = values[axis];
    const double side = values[2 + axis];
    if (std::abs(centre - 0.5) + side / 2 > 0.5 + rounding) return false;
    for (std::size_t at = box_numbers + axis; at < values.size(); at += 2) {
      if (values[at] > 0 && std::abs(values[at] - centre) > reach * side) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<std::size_t> flagged_keypoint_numbers(const std::vector<YoloFile>& files) {
  std::optional<std::size_t> count;
  for (const YoloFile& file : files) {
    for (const YoloRow& row : file.rows) {
      if (row.values.size() <= box_numbers) continue;
      const std::size_t numbers = row.values.size() - box_numbers;
      if (numbers != count.value_or(numbers) || !has_visibility_flags(row.values)) return std::nullopt;
      count = numbers;
    }
  }
  return count;
}

void refuse_unflagged_keypoints(const std::vector<YoloFile>& files) {
  // Of quadrilaterals spread over the image, under half read as poses by chance.
  constexpr double telling_share = 0.8;
  const YoloFile* first = nullptr;
  std::size_t rows = 0;
  std::size_t poses = 0;
  for (const YoloFile& file : files) {
    for (const YoloRow& row : file.rows) {
      if (first == nullptr) first = &file;
      const std::size_t count = row.values.size();
      if (count != first->rows.front().values.size() || count <= box_numbers || count % 2 != 0) return;
      ++rows;
      if (reads_as_pose(row.values) && !is_oriented_box(row.values)) ++poses;
    }
  }
  if (first == nullptr || poses < telling_share * rows) return;
  fail(
      "{}: its rows could be polygons, or boxes with keypoints; give a data.yaml as the labels, with \"kpt_shape\" if "
      "they are keypoints",
      first->path.string());
}

}  // namespace detquant
