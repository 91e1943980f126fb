#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detquant/head.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// What the user or the metadata says of a head. What is left out comes from the graph.
struct HeadDescription {
  std::optional<std::string> family;  ///< "unknown" turns recognition off.
  std::vector<float> strides;
  std::vector<std::vector<float>> anchors;
  std::optional<std::string> boxes;
  std::optional<bool> normalised;
  std::vector<float> scale_x_y;
  std::optional<bool> new_coords;
  std::vector<int> class_columns;
  std::optional<bool> softmax;
  std::optional<float> cell_offset;
  std::vector<float> variances;
  std::optional<bool> y_first;

  bool operator==(const HeadDescription&) const = default;
};

/// Calls `visit(key, field, field)` with each field that a description of a head has, from both of these. Either may
/// be a summary.
void for_each_head_field(auto& one, auto& other, const auto& visit) {
  visit("family", one.family, other.family);
  visit("boxes", one.boxes, other.boxes);
  visit("normalised", one.normalised, other.normalised);
  visit("strides", one.strides, other.strides);
  visit("anchors", one.anchors, other.anchors);
  visit("scale_x_y", one.scale_x_y, other.scale_x_y);
  visit("new_coords", one.new_coords, other.new_coords);
  visit("class_columns", one.class_columns, other.class_columns);
  visit("softmax", one.softmax, other.softmax);
  visit("cell_offset", one.cell_offset, other.cell_offset);
  visit("variances", one.variances, other.variances);
  visit("y_first", one.y_first, other.y_first);
}

template <typename Field>
bool is_given(const Field& field) {
  return field != Field{};
}

/// The description that reproduces exactly this head.
HeadDescription description_of(const HeadSummary& head);

/// `base`, with all that `changes` says in place of its own.
HeadDescription overlaid(HeadDescription base, const HeadDescription& changes);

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
