#include "data/labels.hpp"

#include <algorithm>

#include "data/folder.hpp"
#include "data/label_formats.hpp"

namespace detquant {

LabelledImages read_labels(const std::filesystem::path& labels, const ImageSet& images, const ModelClasses& classes,
                           std::optional<std::size_t> limit, const Workers& workers, Warnings& warnings) {
  if (images.empty()) fail("{}: no images were given for these labels", labels.string());
  LabelRequest request{.labels = labels, .classes = classes, .limit = limit.value_or(images.size())};
  for (const ImageRef& image : images) {
    const auto* file = std::get_if<std::filesystem::path>(&image);
    if (file == nullptr) fail("{}: labels are matched by file name, and images in memory have none", labels.string());
    request.images.push_back(*file);
  }
  LabelledImages result =
      is_folder(labels) ? read_yolo_labels(request, workers, warnings) : read_coco_labels(request, workers, warnings);
  const auto has_no_object = [](const Truths& truths) { return std::ranges::all_of(truths, &Truth::crowd); };
  if (std::ranges::all_of(result.truths, has_no_object)) {
    fail("{}: the images have no labelled object of the model's classes, so there is nothing to score",
         labels.string());
  }
  return result;
}

}  // namespace detquant
