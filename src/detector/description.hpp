#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detquant/head.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// What is said of a head. What is left out comes from the graph.
struct HeadDescription {
  std::optional<std::string> family;  ///< "unknown" turns recognition off.
  std::vector<float> strides;
  std::vector<std::vector<float>> anchors;
  std::optional<std::string> boxes;
  std::optional<bool> normalised;
  std::vector<float> scale_x_y;
  std::optional<bool> new_coords;

  bool operator==(const HeadDescription&) const = default;
};

/// What a description file says of a model. Our key in a model's metadata holds the same.
struct Description {
  std::string label;  ///< What messages call it.
  PreprocessOptions preprocess;
  HeadDescription head;
  std::vector<std::string> classes;
};

Description parse_description(const std::string& text, const std::string& label);

/// For a person to edit.
std::string description_yaml(const PreprocessChoice& preprocess, const std::optional<HeadSummary>& head);
/// On one line, for metadata.
std::string description_json(const std::optional<Preprocess>& preprocess, const HeadDescription& head,
                             const std::vector<std::string>& classes);

}  // namespace detquant
