#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "data/labels.hpp"

namespace detquant {

struct LabelFolder;

/// The arguments of `read_labels`, once the images are known to be files.
struct LabelRequest {
  std::filesystem::path labels;
  std::vector<std::filesystem::path> images;
  ModelClasses classes;
  std::size_t limit = 0;
};

LabelledImages read_coco_labels(const LabelRequest& request, const Workers& workers, Warnings& warnings);
LabelledImages read_data_yaml_labels(const LabelRequest& request, const Workers& workers, Warnings& warnings);
LabelledImages read_yolo_labels(const LabelFolder& folder, const LabelRequest& request, const Workers& workers,
                                Warnings& warnings);
LabelledImages read_voc_labels(const LabelFolder& folder, const LabelRequest& request, const Workers& workers,
                               Warnings& warnings);

}  // namespace detquant
