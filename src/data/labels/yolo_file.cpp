#include "data/labels/yolo_file.hpp"

#include <cmath>
#include <set>
#include <span>
#include <sstream>

#include "data/text.hpp"

namespace detquant {
namespace {

/// Labelling tools let boxes overhang the image, but not by half of it.
constexpr double most_overhang = 0.5;

std::vector<double> numbers_in(const std::string& row) {
  std::vector<double> numbers;
  std::istringstream words(row);
  for (std::string word; words >> word && !word.starts_with('#');) {
    const std::optional<double> number = parse_number(word);
    if (!number) {
      fail("{:?} is not a number; a row is \"class x y width height\", with spaces between", word.substr(0, 40));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

Box box_of(std::span<const double> values) {
  if (values.size() != 4 && (values.size() < 6 || values.size() % 2 != 0)) {
    fail("expected 4 numbers after the class, a box and its keypoints, or the x y pairs of a polygon, but there are {}",
         values.size());
  }
  for (const double value : values) {
    if (value < -most_overhang || value > 1 + most_overhang) {
      fail("{} is outside 0..1; YOLO coordinates are fractions of the image's size, not pixels", value);
    }
  }
  if (values.size() == 4) {
    const double width = values[2];
    const double height = values[3];
    if (width < 0 || height < 0) fail("the box has a negative size, {}x{}", width, height);
    return {values[0] - width / 2, values[1] - height / 2, values[0] + width / 2, values[1] + height / 2};
  }
  return box_around(values);
}

/// Each is x and y, with a flag if all thirds are flags. Without flags, one that is not marked lies at or before 0, 0.
std::vector<KeyPoint> keypoints_of(std::span<const double> values, Size image) {
  bool has_flags = values.size() % 3 == 0;
  for (std::size_t at = 2; at < values.size(); at += 3)
    has_flags = has_flags && (values[at] == 0 || values[at] == 1 || values[at] == 2);
  std::vector<KeyPoint> points;
  for (std::size_t at = 0; at + 1 < values.size(); at += has_flags ? 3 : 2) {
    const bool is_marked = has_flags ? values[at + 2] > 0 : values[at] > 0 || values[at + 1] > 0;
    points.push_back({values[at] * image.width, values[at + 1] * image.height, is_marked ? 1.F : 0.F});
  }
  return points;
}

GroundTruth object_in(const YoloRow& row, Size image, const YoloRules& rules) {
  std::span<const double> values = row.values;
  if (rules.keypoint_numbers && values.size() != 4) {
    if (values.size() != 4 + *rules.keypoint_numbers) {
      fail("expected a box and {} numbers for its keypoints after the class, but there are {} in all",
           *rules.keypoint_numbers, values.size());
    }
    values = values.first(4);
  }
  const Box unit = box_of(values);
  if (row.label != std::floor(row.label)) fail("the class must be a whole number, not {}", row.label);
  if (row.label < 0 || row.label >= rules.class_count) {
    fail("class {} is out of range: {} has classes 0 to {}{}", row.label, rules.class_source, rules.class_count - 1,
         row.label == rules.class_count ? ", and YOLO files count them from 0, not from 1" : "");
  }
  const Box box{unit.left * image.width, unit.top * image.height, unit.right * image.width, unit.bottom * image.height};
  GroundTruth object{.box = box, .label = static_cast<int>(row.label), .area = box.area()};
  if (rules.keypoint_numbers) {
    object.keypoints = keypoints_of(std::span(row.values).subspan(4), image);
    object.outline_area = outline_share * object.area;
  } else if (values.size() > 4) {
    Polygon corners = row.values;
    for (std::size_t at = 0; at < corners.size(); ++at) corners[at] *= at % 2 == 0 ? image.width : image.height;
    if (corners.size() == 8) object.oriented = oriented_box_around(std::span(corners).first<8>());
    if (rules.with_masks) object.mask = std::make_shared<const Mask>(mask_of(std::span(&corners, 1), image));
  }
  return object;
}

}  // namespace

YoloFile read_yolo_file(const std::filesystem::path& path) {
  YoloFile file{path};
  for (const Line& line : read_lines(path)) {
    const std::string place = fmt::format("{}: line {}", path.string(), line.number);
    const std::vector<double> numbers = with_error_place(place, [&] { return numbers_in(line.text); });
    if (!numbers.empty()) file.rows.push_back({line.number, numbers.front(), {numbers.begin() + 1, numbers.end()}});
  }
  return file;
}

GroundTruths objects_in(const YoloFile& file, Size image, const YoloRules& rules) {
  GroundTruths ground_truths;
  std::set<std::pair<double, std::vector<double>>> seen;
  for (const YoloRow& row : file.rows) {
    // Tools that append to a file repeat its rows, and Ultralytics drops those too.
    if (!seen.emplace(row.label, row.values).second) continue;
    const std::string place = fmt::format("{}: line {}", file.path.string(), row.line);
    ground_truths.push_back(with_error_place(place, [&] { return object_in(row, image, rules); }));
  }
  return ground_truths;
}

}  // namespace detquant
