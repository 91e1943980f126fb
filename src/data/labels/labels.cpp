#include "data/labels/labels.hpp"

#include <algorithm>

#include "data/labels/label_folder.hpp"
#include "data/labels/label_list.hpp"
#include "data/sources/data_yaml.hpp"
#include "data/sources/folder.hpp"

namespace detquant {
namespace {

LabelledImages read_any_format(LabelRequest request) {
  if (is_data_yaml(request.labels)) return read_data_yaml_labels(request);
  if (is_folder(request.labels)) {
    const LabelFolder folder = survey_label_folder(request);
    if (folder.single_file.empty()) {
      const std::vector<std::filesystem::path> files = pair_label_files(folder, request);
      return folder.extension == ".txt" && !are_dota_files(files) ? read_yolo_labels(folder, files, request)
                                                                  : read_folder_labels(folder, files, request);
    }
    request.labels = folder.single_file;
  }
  return read_listed_labels(request);
}

}  // namespace

std::filesystem::path labels_for(const std::vector<ImageSource>& sources, const std::filesystem::path& labels) {
  const auto* only = sources.size() == 1 ? std::get_if<std::filesystem::path>(&sources.front()) : nullptr;
  return labels.empty() && only != nullptr && is_data_yaml(*only) ? *only : labels;
}

LabelledImages read_labels(const std::filesystem::path& labels, const ImageSet& images, const ModelClasses& classes,
                           std::optional<std::size_t> limit, const Workers& workers, Warnings& warnings) {
  if (images.empty()) fail("{}: no images were given for these labels", labels.string());
  LabelRequest request{labels, {}, classes, limit.value_or(images.size()), workers, warnings};
  for (const ImageRef& image : images) {
    const auto* file = std::get_if<std::filesystem::path>(&image);
    if (file == nullptr)
      fail("{}: labels are matched by file name, and video frames and images in memory have none", labels.string());
    request.images.push_back(*file);
  }
  LabelledImages result = read_any_format(std::move(request));
  const auto has_no_object = [](const GroundTruths& ground_truths) {
    return std::ranges::all_of(ground_truths, &GroundTruth::crowd);
  };
  if (std::ranges::all_of(result.ground_truths, has_no_object)) {
    fail("{}: the images have no labelled object of the model's classes, so there is nothing to score",
         labels.string());
  }
  return result;
}

}  // namespace detquant
