#include "data/labels/label_list.hpp"

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"

namespace detquant {

int LabelList::use_category(const std::string& name) {
  if (positions.empty()) {
    for (int position = 0; const Category& category : categories)
      positions.emplace(spelling_of(category.name), position++);
  }
  const auto [entry, is_new] = positions.emplace(spelling_of(name), categories.size());
  if (is_new) categories.push_back({name});
  categories[entry->second].used = true;
  return entry->second;
}

std::optional<Size> labelled_size(double width, double height) {
  if (!(std::min(width, height) >= 1 && std::max(width, height) <= limits::coordinate)) return std::nullopt;
  return Size{static_cast<int>(width), static_cast<int>(height)};
}

GroundTruth labelled_object(const Box& box, int category) {
  if (!(std::ranges::max({std::abs(box.left), std::abs(box.top), std::abs(box.right), std::abs(box.bottom)}) <=
        limits::coordinate))
    fail("a box must hold numbers under {:g}", limits::coordinate);
  if (box.side(0) < 0 || box.side(1) < 0) fail("the box has a negative size, {}x{}", box.side(0), box.side(1));
  return {box, category, box.area()};
}

}  // namespace detquant
