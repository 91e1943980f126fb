#include "data/labels/class_names.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "data/labels/label_list.hpp"
#include "data/sources/data_yaml.hpp"
#include "data/text.hpp"

namespace detquant {

std::vector<std::string> read_class_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  if (is_data_yaml(path)) {
    names = read_data_yaml(path).names;
  } else if (extension_of(path) == ".json") {
    Warnings of_annotations;
    for (const Category& category : read_coco_file(path, of_annotations).categories) names.push_back(category.name);
  } else {
    for (const Line& line : read_lines(path)) names.push_back(line.text);
  }
  if (std::ranges::all_of(names, &std::string::empty)) fail("{}: it names no classes", path.string());
  return names;
}

}  // namespace detquant
