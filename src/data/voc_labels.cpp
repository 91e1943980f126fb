#include <map>

#include "data/categories.hpp"
#include "data/label_folder.hpp"
#include "data/readable.hpp"
#include "data/size_check.hpp"
#include "data/voc_file.hpp"

namespace detquant {
namespace {

/// Those of classes.txt in its order, else those that occur, in alphabetical order as VOC's own twenty are.
std::vector<Category> categories_of(const LabelFolder& folder, const std::vector<VocFile>& files) {
  std::vector<Category> categories;
  for (const std::string& name : folder.names) categories.push_back({.name = name, .used = true});
  if (!categories.empty()) return categories;
  std::map<std::string, std::string> names;
  for (const VocFile& file : files) {
    for (const VocObject& object : file.objects) names.emplace(spelling_of(object.name), object.name);
  }
  for (const auto& [spelling, name] : names) categories.push_back({.name = name, .used = true});
  return categories;
}

}  // namespace

LabelledImages read_voc_labels(const LabelFolder& folder, const LabelRequest& request, const Workers& workers,
                               Warnings& warnings) {
  const auto paths = pair_label_files(folder, request, warnings);
  // Also those past the limit, so that the classes do not depend on it.
  std::vector<VocFile> files;
  for (const auto& path : paths) files.push_back(path.empty() ? VocFile() : read_voc_file(path));
  const std::vector<Category> categories = categories_of(folder, files);
  const ClassMap map = folder.names.empty() ? map_unordered(categories, request.classes, request.labels, warnings)
                                            : map_categories(categories, request.classes, folder.names_file, warnings);
  std::map<std::string, int> positions;
  for (int index = 0; index < std::ssize(categories); ++index) {
    positions.emplace(spelling_of(categories[index].name), index);
  }

  LabelledImages result{.class_names = map.names};
  SizeCheck sizes;
  const ImageSet candidates(request.images.begin(), request.images.end());
  for (const auto& [index, size] : first_readable(candidates, request.limit, workers, warnings)) {
    sizes.compare(request.images[index], size, files[index].size);
    result.images.push_back(candidates[index]);
    Truths& truths = result.truths.emplace_back();
    for (const VocObject& object : files[index].objects) {
      const auto position = positions.find(spelling_of(object.name));
      if (position == positions.end()) {
        fail("{}: the class {:?} is not in {}", paths[index].string(), object.name, folder.names_file.string());
      }
      truths.push_back({object.box, position->second, object.box.area(), object.difficult});
    }
    relabel(truths, map);
  }
  sizes.warn(request.labels, warnings);
  return result;
}

}  // namespace detquant
