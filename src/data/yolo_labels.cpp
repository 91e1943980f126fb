#include <algorithm>
#include <set>

#include "data/categories.hpp"
#include "data/folder.hpp"
#include "data/label_formats.hpp"
#include "data/pairing.hpp"
#include "data/readable.hpp"
#include "data/text.hpp"
#include "data/yolo_file.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr std::string_view names_file = "classes.txt";

Paths without_extensions(Paths paths) {
  for (fs::path& path : paths) path = fs::absolute(path).lexically_normal().replace_extension();
  return paths;
}

/// Each image's label file, or an empty path. Warns of what is left over on either side.
Paths find_label_files(const LabelRequest& request, Warnings& warnings) {
  const std::string source = request.labels.string();
  Paths files = files_under(request.labels);
  const auto json = std::ranges::find(files, ".json", extension_of);
  const std::string hint =
      json == files.end() ? "" : fmt::format("; for COCO labels, give a file such as {}", json->string());
  std::erase_if(files,
                [](const fs::path& file) { return extension_of(file) != ".txt" || file.filename() == names_file; });
  if (files.empty()) fail("{}: there are no YOLO label files (.txt) in this folder{}", source, hint);

  const auto pairs = pair_by_path(without_extensions(request.images), without_extensions(files), request.labels);
  Paths found;
  std::set<fs::path> unpaired(files.begin(), files.end());
  std::vector<std::string> unlabelled;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    unpaired.erase(found.emplace_back(pairs[index] ? files[*pairs[index]] : fs::path()));
    if (!pairs[index]) unlabelled.push_back(request.images[index].string());
  }
  if (unlabelled.size() == request.images.size()) {
    fail("{}: the labels match none of the images: they have names like {}, but the images are like {}{}", source,
         files.front().filename().string(), request.images.front().filename().string(), hint);
  }
  if (!unlabelled.empty()) {
    warnings.push_back(
        fmt::format("{}: images with no label file count as background: {}", source, first_few(unlabelled)));
  }
  if (!unpaired.empty()) {
    warnings.push_back(
        fmt::format("{}: some label files match no image: {}", source, first_few({unpaired.begin(), unpaired.end()})));
  }
  return found;
}

std::vector<Category> read_categories(const fs::path& file) {
  std::vector<Category> categories;
  if (!fs::exists(file)) return categories;
  for (const Line& line : read_lines(file)) categories.push_back({.name = line.text});
  return categories;
}

}  // namespace

LabelledImages read_yolo_labels(const LabelRequest& request, const Workers& workers, Warnings& warnings) {
  const Paths files = find_label_files(request, warnings);
  std::vector<Category> categories = read_categories(request.labels / names_file);
  const int class_count = categories.empty() ? request.classes.count : static_cast<int>(categories.size());
  const std::string_view class_source = categories.empty() ? "the model" : names_file;

  LabelledImages result{.class_names = request.classes.names};
  const ImageSet candidates(request.images.begin(), request.images.end());
  for (const auto& [index, size] : first_readable(candidates, request.limit, workers, warnings)) {
    result.images.push_back(candidates[index]);
    result.truths.push_back(files[index].empty() ? Truths()
                                                 : read_yolo_file(files[index], size, class_count, class_source));
  }
  if (categories.empty()) return result;

  // Every line of classes.txt takes up a class index, whether or not these images show it.
  for (Category& category : categories) category.used = true;
  const ClassMap map = map_categories(categories, request.classes, request.labels / names_file, warnings);
  for (Truths& truths : result.truths) relabel(truths, map);
  result.class_names = map.names;
  return result;
}

}  // namespace detquant
