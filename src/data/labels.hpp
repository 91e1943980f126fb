#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "data/image_set.hpp"

namespace detquant {

struct LabelledImages {
  ImageSet images;
  std::vector<Truths> truths;            ///< For each image, with the model's class indices as labels.
  std::vector<std::string> class_names;  ///< By class index; empty where neither the model nor the labels name them.
};

/// What a model says of its classes.
struct ModelClasses {
  int count = 0;
  std::vector<std::string> names;  ///< May be empty.
};

/// `labels` if it is given, else the data.yaml that is the only source, else an empty path.
std::filesystem::path labels_for(const std::vector<ImageSource>& sources, const std::filesystem::path& labels);

/// Pairs images with a COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files, and keeps the first
/// `limit` that decode: by id for COCO, else by name.
LabelledImages read_labels(const std::filesystem::path& labels, const ImageSet& images, const ModelClasses& classes,
                           std::optional<std::size_t> limit, const Workers& workers, Warnings& warnings);

}  // namespace detquant
