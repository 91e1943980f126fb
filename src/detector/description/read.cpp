#include <cmath>

#include "data/images/preprocess_text.hpp"
#include "data/text.hpp"
#include "data/yaml_fields.hpp"
#include "detector/description/description.hpp"

namespace detquant {
namespace {

constexpr int newest_version = 1;  // The one that write.cpp writes.

using yaml::fields_of, yaml::numbers, yaml::positive_numbers, yaml::refuse, yaml::word;

bool read_boolean(const YAML::Node& node) {
  const std::string text = word(node, {"true", "false", "1", "0"});
  return text == "true" || text == "1";
}

std::vector<float> for_channels(const YAML::Node& node, std::vector<float> values) {
  if (values.size() != 1 && values.size() != 3) refuse(node, "expected one number, or three");
  return values;
}

PreprocessOptions read_preprocess(const YAML::Node& node) {
  PreprocessOptions preprocess;
  for (const auto& [key, value] : fields_of(node, {"order", "mean", "std", "fit", "size"})) {
    if (key == "order") preprocess.bgr = word(value, {"rgb", "bgr"}) == "bgr";
    if (key == "mean") preprocess.mean = for_channels(value, numbers(value));
    if (key == "std") preprocess.std = for_channels(value, positive_numbers(value));
    if (key == "fit") preprocess.fit = fit_named(word(value, {"letterbox", "corner", "stretch"}));
    if (key == "size") preprocess.size = yaml::size_from(value);
  }
  return preprocess;
}

std::vector<std::vector<float>> read_anchors(const YAML::Node& node) {
  constexpr const char* expected = "expected for each level a list of anchors, as in [10, 13, 16, 30, 33, 23]";
  if (!node.IsSequence()) refuse(node, expected);
  std::vector<std::vector<float>> levels;
  for (const auto& level : node) {
    if (levels.emplace_back(positive_numbers(level)).size() % 2 != 0) refuse(level, expected);
  }
  return levels;
}

std::vector<int> read_columns(const YAML::Node& node) {
  constexpr float most_columns = 1e6F;  // Past any model, and within an int.
  const std::vector<float> ends = numbers(node);
  const auto is_column = [](float end) { return end >= 0 && end <= most_columns && end == std::floor(end); };
  if (ends.size() != 2 || !std::ranges::all_of(ends, is_column) || ends[0] >= ends[1])
    refuse(node, "expected the first column of classes and the one after the last, as in [5, 85]");
  return {static_cast<int>(ends[0]), static_cast<int>(ends[1])};
}

HeadDescription read_head(const YAML::Node& node) {
  HeadDescription head;
  yaml::Words keys;
  for_each_head_field(head, head, [&](const char* key, const auto&, const auto&) { keys.emplace_back(key); });
  for (const auto& [key, value] : fields_of(node, keys)) {
    if (key == "family") head.family = lower_case(value.Scalar());
    if (key == "strides") head.strides = positive_numbers(value);
    if (key == "anchors") head.anchors = read_anchors(value);
    if (key == "boxes") head.boxes = word(value, {"xyxy", "yxyx", "cxcywh", "cycxhw"});
    if (key == "normalised") head.normalised = read_boolean(value);
    if (key == "scale_x_y") head.scale_x_y = positive_numbers(value);
    if (key == "new_coords") head.new_coords = read_boolean(value);
    if (key == "class_columns") head.class_columns = read_columns(value);
    if (key == "softmax") head.softmax = read_boolean(value);
    if (key == "cell_offset") head.cell_offset = word(value, {"0", "0.0", "0.5"}) == "0.5" ? 0.5F : 0.F;
    if (key == "variances") head.variances = positive_numbers(value);
    if (key == "variances" && head.variances.size() != 4) refuse(value, "expected four numbers: x, y, width, height");
    if (key == "y_first") head.y_first = read_boolean(value);
  }
  return head;
}

yaml::Words read_classes(const YAML::Node& node) {
  if (!node.IsSequence()) refuse(node, "expected a list of names, with `- ` before each");
  yaml::Words names;
  for (const auto& name : node) {
    if (!name.IsScalar()) refuse(name, "expected a name; put it in quotes if it is `null` or holds a colon");
    names.push_back(name.Scalar());
  }
  return names;
}

}  // namespace

Description parse_description(const std::string& text, const std::string& label) {
  Description description{label};
  yaml::read_document(text, label, newest_version, [&](const YAML::Node& root) {
    const auto fields = root.IsMap() ? fields_of(root, {"version", "preprocess", "head", "classes"}) : yaml::Fields();
    if (!fields.contains("version"))
      fail("{}: this is not a description: it has no `version`. `detquant inspect --save` writes one", label);
    word(fields.at("version"), {"1"});
    if (fields.contains("preprocess")) description.preprocess = read_preprocess(fields.at("preprocess"));
    if (fields.contains("head")) description.head = read_head(fields.at("head"));
    if (fields.contains("classes")) description.classes = read_classes(fields.at("classes"));
  });
  return description;
}

}  // namespace detquant
