#include "data/labels/categories.hpp"

#include <algorithm>
#include <map>

#include "core/spaces.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

/// A name that two of the model's classes share finds neither.
ClassMap map_by_name(const std::vector<Category>& categories, const ModelClasses& classes) {
  std::map<std::string, std::optional<int>> index_of;
  for (int index = 0; index < std::min<int>(classes.count, std::ssize(classes.names)); ++index) {
    const auto [entry, is_new] = index_of.emplace(spelling_of(classes.names[index]), index);
    if (!is_new) entry->second.reset();
  }
  index_of.erase("");  // COCO's unused ids have no name, and match no category that lacks one.
  ClassMap map{.names = classes.names};
  for (const Category& category : categories) {
    // LVIS explains some names, as in "car_(automobile)".
    const std::optional<int> exact = index_of[spelling_of(category.name)];
    map.indices.push_back(exact ? exact : index_of[spelling_of(category.name.substr(0, category.name.find("_(")))]);
  }
  return map;
}

/// A model with no names but with COCO's number of classes is taken for COCO's if the labels are COCO's too.
ModelClasses with_best_names(const ModelClasses& classes, const std::vector<Category>& categories) {
  constexpr double least_known_share = 0.75;  // Not all: some data sets spell a few of COCO's names differently.
  const ModelClasses assumed{classes.count, classes.assumed_names};
  const ClassMap map = map_by_name(categories, assumed);
  std::size_t used = 0;
  std::size_t known = 0;
  for (std::size_t index = 0; index < categories.size(); ++index) {
    used += categories[index].used ? 1 : 0;
    known += categories[index].used && map.indices[index] ? 1 : 0;
  }
  const bool are_cocos = known > 0 && known >= least_known_share * std::min<std::size_t>(used, classes.count);
  return classes.names.empty() && are_cocos ? assumed : classes;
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

/// For labels with fewer categories than the model has classes. Nothing unless every id stands for a class.
std::optional<ClassMap> map_by_id(const std::vector<Category>& categories, const ModelClasses& classes) {
  std::map<std::optional<double>, int> index_of;
  for (int index = 0; index < classes.count; ++index) index_of.emplace(category_id_of(index, classes.count), index);
  ClassMap map{.names = classes.names};
  map.names.resize(classes.count);
  for (const Category& category : categories) {
    if (!index_of.contains(category.id)) return std::nullopt;
    const int index = index_of[category.id];
    map.indices.emplace_back(index);
    if (map.names[index].empty()) map.names[index] = category.name;
  }
  return map;
}

/// Whether each name that both sides have is in the same place on both.
bool names_keep_order(const ClassMap& by_name, int skipped) {
  for (int position = skipped; position < std::ssize(by_name.indices); ++position) {
    if (by_name.indices[position].value_or(position - skipped) != position - skipped) return false;
  }
  return true;
}

std::vector<std::string> names_left_out(const std::vector<Category>& categories, const ClassMap& map) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < categories.size(); ++index) {
    if (categories[index].used && !map.indices[index]) names.push_back(categories[index].name);
  }
  return names;
}

void warn_of_left_out(const std::vector<std::string>& names, const std::filesystem::path& source, Warnings& warnings) {
  warnings.push_back(fmt::format("{}: the model has no class for {}, so those objects are left out", source.string(),
                                 first_few(names)));
}

}  // namespace

int category_id_of(int class_index, int class_count) {
  if (class_count == 90) return class_index + 1;
  if (class_count != 80) return class_index;
  int id = class_index + 1;
  for (const int unused : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) {
    if (id >= unused) ++id;
  }
  return id;
}

std::string spelling_of(std::string name) {
  name = without_no_break_spaces(name);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '_'; });
  // Darknet's list of COCO's names has Pascal VOC's words.
  static const std::map<std::string, std::string> synonyms{
      {"aeroplane", "airplane"}, {"motorbike", "motorcycle"}, {"sofa", "couch"}, {"tvmonitor", "tv"}};
  name = lower_case(std::move(name));
  return synonyms.contains(name) ? synonyms.at(name) : name;
}

ClassMap map_categories(const std::vector<Category>& categories, const ModelClasses& model,
                        const std::filesystem::path& source, Warnings& warnings) {
  const ModelClasses classes = with_best_names(model, categories);
  const ClassMap by_name = map_by_name(categories, classes);
  const std::vector<std::string> unknown = names_left_out(categories, by_name);
  if (unknown.empty()) return by_name;

  // Roboflow and Labelme put a parent or background category, which no object has, ahead of the real ones.
  const int skipped = std::ssize(categories) == classes.count + 1 && !categories.front().used ? 1 : 0;
  const auto count = std::ssize(categories) - skipped;
  const bool lines_up = count == classes.count && names_keep_order(by_name, skipped);
  if (!lines_up && std::ssize(unknown) < std::ranges::count_if(categories, &Category::used)) {
    warn_of_left_out(unknown, source, warnings);
    return by_name;
  }
  if (count > classes.count) {
    fail("{}: the labels have {} classes but the model has only {}, and no class names in common say which they are",
         source.string(), count, classes.count);
  }
  if (const auto by_id = count < classes.count ? map_by_id(categories, classes) : std::nullopt) {
    warnings.push_back(
        fmt::format("{}: the labels have {} classes but the model has {}; they are matched by id, {} to class {}",
                    source.string(), count, classes.count, *categories.front().id, *by_id->indices.front()));
    return *by_id;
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

ClassMap map_unordered(const std::vector<Category>& categories, const ModelClasses& model,
                       const std::filesystem::path& source, Warnings& warnings) {
  const ModelClasses classes = with_best_names(model, categories);
  const ClassMap by_name = map_by_name(categories, classes);
  const std::vector<std::string> unknown = names_left_out(categories, by_name);
  if (unknown.empty()) return by_name;
  if (unknown.size() < categories.size()) {
    warn_of_left_out(unknown, source, warnings);
    return by_name;
  }
  // Shared by the error and the warning below.
  constexpr std::string_view remedy =
      "list the model's classes, in its order, with --names or in a classes.txt in this folder";
  if (std::ssize(categories) != classes.count) {
    fail("{}: nothing says which of the model's {} classes are {}; {}", source.string(), classes.count,
         first_few(unknown), remedy);
  }
  std::vector<Category> sorted = categories;
  const auto spelling = [](const Category& category) { return spelling_of(category.name); };
  std::ranges::sort(sorted, {}, spelling);
  ClassMap map = map_by_position(sorted, classes, 0);
  for (std::size_t index = 0; index < categories.size(); ++index)
    map.indices[index] = std::ranges::lower_bound(sorted, spelling(categories[index]), {}, spelling) - sorted.begin();
  if (classes.count > 1) {
    std::vector<std::string> order(sorted.size());
    std::ranges::transform(sorted, order.begin(), &Category::name);
    warnings.push_back(fmt::format("{}: the model's classes are taken to be in alphabetical order ({}); if not, {}",
                                   source.string(), first_few(order), remedy));
  }
  return map;
}

void relabel(GroundTruths& ground_truths, const ClassMap& map) {
  std::erase_if(ground_truths, [&](const GroundTruth& object) { return !map.indices[object.label]; });
  for (GroundTruth& object : ground_truths) object.label = *map.indices[object.label];
}

}  // namespace detquant
