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

/// Where the label files are, and what is said of them.
struct YoloSet {
  std::vector<fs::path> files;  ///< For each image, or empty.
  std::vector<std::string> names;
  fs::path names_file;
  std::optional<std::size_t> keypoint_numbers;
  bool has_data_yaml = false;  ///< Then rows are polygons unless it or they say otherwise.
};

YoloRules rules_for(const YoloSet& set, const std::vector<YoloFile>& files, const ModelClasses& classes) {
  YoloRules rules{classes.count, "the model", set.keypoint_numbers};
  if (!set.names.empty()) {
    rules.class_count = static_cast<int>(set.names.size());
    rules.class_source = set.names_file.filename().string();
  }
  if (!rules.keypoint_numbers) rules.keypoint_numbers = flagged_keypoint_numbers(files);
  if (!rules.keypoint_numbers && !set.has_data_yaml) refuse_unflagged_keypoints(files);
  return rules;
}

LabelledImages read_set(const YoloSet& set, const LabelRequest& request, const Workers& workers, Warnings& warnings) {
  const ImageSet candidates(request.images.begin(), request.images.end());
  const std::vector<ReadableImage> readable = first_readable(candidates, request.limit, workers, warnings);
  std::vector<YoloFile> files;
  for (const ReadableImage& image : readable) {
    files.push_back(set.files[image.index].empty() ? YoloFile() : read_yolo_file(set.files[image.index]));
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
  const ClassMap map = map_categories(categories, request.classes, set.names_file, warnings);
  for (GroundTruths& ground_truths : result.ground_truths) relabel(ground_truths, map);
  result.class_names = map.names;
  return result;
}

}  // namespace

LabelledImages read_yolo_labels(const LabelFolder& folder, const LabelRequest& request, const Workers& workers,
                                Warnings& warnings) {
  YoloSet set{.files = pair_label_files(folder, request, warnings), .names_file = folder.names_file};
  if (!set.names_file.empty()) set.names = read_class_names(set.names_file);
  set.has_data_yaml = is_data_yaml(set.names_file);
  if (set.has_data_yaml) set.keypoint_numbers = read_data_yaml(set.names_file).keypoint_numbers;
  return read_set(set, request, workers, warnings);
}

LabelledImages read_data_yaml_labels(const LabelRequest& request, const Workers& workers, Warnings& warnings) {
  const DataYaml data = read_data_yaml(request.labels);
  const YoloSet set{.files = label_files_beside(request, warnings),
                    .names = data.names,
                    .names_file = data.file,
                    .keypoint_numbers = data.keypoint_numbers,
                    .has_data_yaml = true};
  return read_set(set, request, workers, warnings);
}

}  // namespace detquant
