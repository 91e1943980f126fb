#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/labels/labels.hpp"

namespace detquant {

/// A class as the labels know it.
struct Category {
  std::string name;
  bool used = false;         ///< Some object has it.
  std::optional<double> id;  ///< In a COCO file.
};

struct ClassMap {
  std::vector<std::optional<int>> indices;  ///< For each category, the model's class, if it has one.
  std::vector<std::string> names;           ///< By the model's class index, or empty.
};

/// The COCO category id that a class stands for, judging by how many the model has. With 80 they are COCO's own, whose
/// ids run from 1 to 90 with gaps; with 90 they are those ids less one; otherwise, as with DETR's 91, it is the index.
int category_id_of(int class_index, int class_count);

/// The form in which names are compared: "Traffic_Light" and "traffic light" are both "trafficlight".
std::string spelling_of(std::string name);

/// Matches categories, given in order of id, to the model's classes: by name if that can be done, else by id if the
/// model has room for every id and to spare, else by position.
ClassMap map_categories(const std::vector<Category>& categories, const ModelClasses& model,
                        const std::filesystem::path& source, Warnings& warnings);

/// The same for categories that have only names. Their alphabetical order is the last resort.
ClassMap map_unordered(const std::vector<Category>& categories, const ModelClasses& model,
                       const std::filesystem::path& source, Warnings& warnings);

/// Gives objects the model's class for their category, and drops those that have none.
void relabel(GroundTruths& ground_truths, const ClassMap& map);

}  // namespace detquant
