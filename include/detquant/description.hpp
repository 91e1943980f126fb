#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace detquant {

/// What the user knows of a model that its graph cannot tell.
struct DescriptionOptions {
  std::filesystem::path file;        ///< A description, as `inspect` saves it. Other options overrule it.
  std::vector<std::string> names;    ///< Of the classes, by index.
  std::filesystem::path names_file;  ///< The same from a text file of one a line, a data.yaml or a COCO JSON file.
  /// By name, the inputs other than the image: one number for all the elements, or one for each.
  std::map<std::string, std::vector<double>> inputs;
};

}  // namespace detquant
