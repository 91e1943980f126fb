#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/label_formats.hpp"

namespace detquant {

/// A folder with a label file for each image.
struct LabelFolder {
  std::vector<std::filesystem::path> files;  ///< All of one format.
  bool is_voc = false;
  std::filesystem::path names_file;  ///< Its classes.txt, or empty.
  std::vector<std::string> names;
  std::string hint;  ///< For a message, should these be the wrong files.
};

/// Where it has both text and XML files, those that share more names with the images are the labels.
LabelFolder survey_label_folder(const LabelRequest& request);

/// Each image's label file, or an empty path. Warns of what is left over on either side.
std::vector<std::filesystem::path> pair_label_files(const LabelFolder& folder, const LabelRequest& request,
                                                    Warnings& warnings);

/// Each image's label file by Ultralytics' rule, or an empty path: the last "images" of its path becomes "labels".
std::vector<std::filesystem::path> label_files_beside(const LabelRequest& request, Warnings& warnings);

}  // namespace detquant
