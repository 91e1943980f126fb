#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/labels/labels.hpp"

namespace detquant {

/// The arguments of `read_labels`, once the images are known to be files.
struct LabelRequest {
  std::filesystem::path labels;
  std::vector<std::filesystem::path> images;
  ModelClasses classes;
  std::size_t limit = 0;
  const Workers& workers;
  Warnings& warnings;
};

/// A folder with a label file for each image.
struct LabelFolder {
  std::vector<std::filesystem::path> files;  ///< All of one format,
  std::string extension;              ///< which is YOLO's or DOTA's (.txt), Pascal VOC's (.xml) or LabelMe's (.json).
  std::filesystem::path names_file;   ///< In it or near it, or empty.
  std::filesystem::path single_file;  ///< In place of all that: the one file that labels every image.
};

/// Where it has files of several formats, those that share most names with the images are the labels.
LabelFolder survey_label_folder(const LabelRequest& request);

/// Each image's label file, or an empty path. Warns of what is left over on either side.
std::vector<std::filesystem::path> pair_label_files(const LabelFolder& folder, const LabelRequest& request);

/// Each image's label file by Ultralytics' rule, or an empty path: the last "images" of its path becomes "labels".
std::vector<std::filesystem::path> label_files_beside(const LabelRequest& request);

/// From one file that lists its images, as COCO's does.
LabelledImages read_listed_labels(const LabelRequest& request);
/// From Pascal VOC's, LabelMe's or DOTA's files. `files` is what `pair_label_files` gave.
LabelledImages read_folder_labels(const LabelFolder& folder, const std::vector<std::filesystem::path>& files,
                                  const LabelRequest& request);
LabelledImages read_data_yaml_labels(const LabelRequest& request);
LabelledImages read_yolo_labels(const LabelFolder& folder, const std::vector<std::filesystem::path>& files,
                                const LabelRequest& request);

}  // namespace detquant
