#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/labels.hpp"

namespace detquant {

/// A class as the labels know it.
struct Category {
  std::string name;
  bool used = false;  ///< Some object has it.
};

struct ClassMap {
  std::vector<std::optional<int>> indices;  ///< For each category, the model's class, if it has one.
  std::vector<std::string> names;           ///< By the model's class index, or empty.
};

/// Matches categories, given in order of id, to the model's classes: by name if that can be done, else by position.
ClassMap map_categories(const std::vector<Category>& categories, const ModelClasses& classes,
                        const std::filesystem::path& source, Warnings& warnings);

/// Gives objects the model's class for their category, and drops those that have none.
void relabel(Truths& truths, const ClassMap& map);

}  // namespace detquant
