#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "data/sources/image_set.hpp"

namespace detquant {

struct LabelledImages {
  ImageSet images;
  std::vector<GroundTruths> ground_truths;  ///< For each image, with the model's class indices as labels.
  std::vector<std::string> class_names;     ///< By class index; empty where neither the model nor the labels name them.
};

/// What a model says of its classes.
struct ModelClasses {
  int count = 0;
  std::vector<std::string> names;  ///< May be empty.
  /// In their place, COCO's if it has as many classes. They count only if most of the labels' names are among them.
  std::vector<std::string> assumed_names;
  bool has_masks = false;  ///< Else those of the labels are not read, since they take most of the time and the memory.
};

/// `labels` if it is given, else the data.yaml that is the only source, else an empty path.
std::filesystem::path labels_for(const std::vector<ImageSource>& sources, const std::filesystem::path& labels);

/// Pairs images with labels in any format of docs/data.md, and keeps the first `limit` that decode: in the order of a
/// file that lists them, else by name.
LabelledImages read_labels(const std::filesystem::path& labels, const ImageSet& images, const ModelClasses& classes,
                           std::optional<std::size_t> limit, const Workers& workers, Warnings& warnings);

}  // namespace detquant
