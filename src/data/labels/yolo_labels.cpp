#include "data/labels/categories.hpp"
#include "data/labels/class_names.hpp"
#include "data/labels/label_folder.hpp"
#include "data/labels/yolo_file.hpp"
#include "data/labels/yolo_pose.hpp"
#include "data/sources/data_yaml.hpp"
#include "data/sources/readable.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

YoloRules rules_for(const DataYaml& set, const std::vector<YoloFile>& files, const ModelClasses& classes) {
  YoloRules rules{classes.count, "the model", set.keypoint_numbers, classes.has_masks};
  if (!set.names.empty()) {
    rules.class_count = static_cast<int>(set.names.size());
    rules.class_source = set.file.filename().string();
  }
  if (!rules.keypoint_numbers) rules.keypoint_numbers = flagged_keypoint_numbers(files);
  // With a data.yaml, long rows are polygons unless it or they say otherwise.
  if (!rules.keypoint_numbers && !is_data_yaml(set.file)) refuse_unflagged_keypoints(files);
  return rules;
}

/// `paths` has each image's label file, or an empty path. `set` comes from a data.yaml or from a plain list of names.
LabelledImages read_set(const std::vector<fs::path>& paths, const DataYaml& set, const LabelRequest& request) {
  const ImageSet candidates(request.images.begin(), request.images.end());
  const std::vector<ReadableImage> readable =
      first_readable(candidates, request.limit, request.workers, request.warnings);
  std::vector<YoloFile> files;
  for (const ReadableImage& image : readable) {
    files.push_back(paths[image.index].empty() ? YoloFile() : read_yolo_file(paths[image.index]));
  }
  const YoloRules rules = rules_for(set, files, request.classes);

  LabelledImages result{.class_names = request.classes.names};
  for (std::size_t index = 0; index < readable.size(); ++index) {
    result.images.push_back(candidates[readable[index].index]);
    result.ground_truths.push_back(objects_in(files[index], readable[index].size, rules));
  }
  if (set.names.empty()) return result;

  // Every name takes up a class index, whether or not these images show it.
  std::vector<Category> categories;
  for (const std::string& name : set.names) categories.push_back({.name = name, .used = true});
  const ClassMap map = map_categories(categories, request.classes, set.file, request.warnings);
  for (GroundTruths& ground_truths : result.ground_truths) relabel(ground_truths, map);
  result.class_names = map.names;
  return result;
}

}  // namespace

LabelledImages read_yolo_labels(const LabelFolder& folder, const std::vector<fs::path>& files,
                                const LabelRequest& request) {
  DataYaml set = is_data_yaml(folder.names_file) ? read_data_yaml(folder.names_file) : DataYaml{folder.names_file};
  if (!set.file.empty()) set.names = read_class_names(set.file);
  return read_set(files, set, request);
}

LabelledImages read_data_yaml_labels(const LabelRequest& request) {
  const DataYaml set = read_data_yaml(request.labels);
  return read_set(label_files_beside(request), set, request);
}

}  // namespace detquant
