#include "data/categories.hpp"

#include <algorithm>
#include <map>

#include "data/text.hpp"

namespace detquant {
namespace {

/// "Traffic_Light" is "traffic light".
std::string spelling_of(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return lower_case(std::move(name));
}

/// A name that two of the model's classes share finds neither.
ClassMap map_by_name(const std::vector<Category>& categories, const ModelClasses& classes) {
  std::map<std::string, std::optional<int>> index_of;
  for (int index = 0; index < std::min<int>(classes.count, std::ssize(classes.names)); ++index) {
    const auto [entry, is_new] = index_of.emplace(spelling_of(classes.names[index]), index);
    if (!is_new) entry->second.reset();
  }
  ClassMap map{.names = classes.names};
  for (const Category& category : categories) map.indices.push_back(index_of[spelling_of(category.name)]);
  return map;
}

ClassMap map_by_position(const std::vector<Category>& categories, const ModelClasses& classes, int skipped) {
  ClassMap map{std::vector<std::optional<int>>(categories.size()), classes.names};
  map.names.resize(classes.count);
  for (int index = 0; index + skipped < std::ssize(categories); ++index) {
    map.indices[index + skipped] = index;
    if (map.names[index].empty()) map.names[index] = categories[index + skipped].name;
  }
  if (std::ranges::all_of(map.names, &std::string::empty)) map.names.clear();
  return map;
}

}  // namespace

ClassMap map_categories(const std::vector<Category>& categories, const ModelClasses& classes,
                        const std::filesystem::path& source, Warnings& warnings) {
  const ClassMap by_name = map_by_name(categories, classes);
  std::vector<std::string> unknown;
  for (std::size_t index = 0; index < categories.size(); ++index) {
    if (categories[index].used && !by_name.indices[index]) unknown.push_back(categories[index].name);
  }
  if (unknown.empty()) return by_name;

  // Roboflow and Labelme put a parent or background category, which no object has, ahead of the real ones.
  const int skipped = std::ssize(categories) == classes.count + 1 && !categories.front().used ? 1 : 0;
  const auto count = std::ssize(categories) - skipped;
  if (count != classes.count && std::ssize(unknown) < std::ranges::count_if(categories, &Category::used)) {
    warnings.push_back(fmt::format("{}: the model has no class for {}, so those objects are left out", source.string(),
                                   first_few(unknown)));
    return by_name;
  }
  if (count > classes.count) {
    fail("{}: the labels have {} classes but the model has only {}, and no class names in common say which they are",
         source.string(), count, classes.count);
  }
  if (count < classes.count) {
    warnings.push_back(
        fmt::format("{}: the labels have {} classes but the model has {}; they are taken as its first {}",
                    source.string(), count, classes.count, count));
  } else if (!classes.names.empty() && !unknown.front().empty()) {
    warnings.push_back(fmt::format("{}: the model has no class named {}, so classes are matched by their order",
                                   source.string(), first_few(unknown)));
  }
  return map_by_position(categories, classes, skipped);
}

void relabel(Truths& truths, const ClassMap& map) {
  std::erase_if(truths, [&](const Truth& truth) { return !map.indices[truth.label]; });
  for (Truth& truth : truths) truth.label = *map.indices[truth.label];
}

}  // namespace detquant
