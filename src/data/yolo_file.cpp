#include "data/yolo_file.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <sstream>

#include "core/fail.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

/// Labelling tools let boxes overhang the image, but not by half of it.
constexpr double most_overhang = 0.5;

std::vector<double> numbers_in(const std::string& row) {
  std::vector<double> numbers;
  std::istringstream words(row);
  for (std::string word; words >> word && !word.starts_with('#');) {
    double number = 0;
    const char* end = word.data() + word.size();
    const auto parsed = std::from_chars(word.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number)) {
      fail("{:?} is not a number; a row is \"class x y width height\", with spaces between", word.substr(0, 40));
    }
    numbers.push_back(number);
  }
  return numbers;
}

Box box_of(std::span<const double> values) {
  if (values.size() != 4 && (values.size() < 6 || values.size() % 2 != 0)) {
    fail("expected 4 numbers after the class, or the x y pairs of a polygon, but there are {}", values.size());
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
  Box box{values[0], values[1], values[0], values[1]};
  for (std::size_t at = 2; at < values.size(); at += 2) {
    box = {std::min(box.left, values[at]), std::min(box.top, values[at + 1]), std::max(box.right, values[at]),
           std::max(box.bottom, values[at + 1])};
  }
  return box;
}

}  // namespace

Truths read_yolo_file(const std::filesystem::path& path, Size image, int class_count, std::string_view class_source) {
  Truths truths;
  for (const Line& line : read_lines(path)) {
    try {
      const std::vector<double> numbers = numbers_in(line.text);
      if (numbers.empty()) continue;
      const Box unit = box_of(std::span(numbers).subspan(1));
      const double label = numbers.front();
      if (label != std::floor(label)) fail("the class must be a whole number, not {}", label);
      if (label < 0 || label >= class_count) {
        fail("class {} is out of range: {} has classes 0 to {}", label, class_source, class_count - 1);
      }
      const Box box{unit.left * image.width, unit.top * image.height, unit.right * image.width,
                    unit.bottom * image.height};
      truths.push_back({.box = box, .label = static_cast<int>(label), .area = box.area()});
    } catch (const Error& error) {
      fail("{}: line {}: {}", path.string(), line.number, error.what());
    }
  }
  return truths;
}

}  // namespace detquant
