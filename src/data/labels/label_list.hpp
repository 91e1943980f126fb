#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "data/labels/categories.hpp"
#include "detquant/preprocess.hpp"

// What every format with boxes in pixels is read into.
namespace detquant {

struct ListedImage {
  std::filesystem::path file;
  std::optional<Size> size;    ///< As it was labelled.
  GroundTruths ground_truths;  ///< Their labels are positions in `categories`.
  std::string id;
  /// In LVIS, the only categories that were looked for in this image, and of which all were labelled.
  std::optional<std::vector<int>> complete;
};

struct LabelList {
  std::vector<ListedImage> images;
  std::vector<Category> categories;
  bool is_ordered = true;  ///< The order of the categories means something, and is not only that of their first use.

  std::map<std::string, int> positions;  ///< By spelling, for `use_category`.

  /// The position of the category with this name, which is added if need be.
  int use_category(const std::string& name);
};

/// Absent unless both sides are positive: some tools write 0.
std::optional<Size> labelled_size(double width, double height);

/// Fails on a negative size, or on a coordinate past the limit.
GroundTruth labelled_object(const Box& box, int category);

// One file each. Those that take one file add its images to the list.

/// COCO's or LVIS's, with both lists in order of id; or Label Studio's own.
LabelList read_coco_file(const std::filesystem::path& path, Warnings& warnings, bool with_masks = false);
LabelList read_cvat_file(const std::filesystem::path& path);
void add_voc_file(const std::filesystem::path& path, LabelList& list);
void add_labelme_file(const std::filesystem::path& path, LabelList& list);
void add_dota_file(const std::filesystem::path& path, LabelList& list);

/// YOLO's have the same extension, so the first row that any of them has decides. Empty paths are passed over.
bool are_dota_files(const std::vector<std::filesystem::path>& paths);

/// Pascal VOC counts pixels from 1, and its boxes hold their last pixel. Files with a 0 in them do not follow it.
void count_pixels_from_zero(LabelList& list);

}  // namespace detquant
