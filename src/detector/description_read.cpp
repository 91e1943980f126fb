#include "core/fail.hpp"
#include "data/preprocess_text.hpp"
#include "data/text.hpp"
#include "data/yaml_fields.hpp"
#include "detector/description.hpp"

namespace detquant {
namespace {

constexpr int newest_version = 1;

using yaml::fields_of, yaml::numbers, yaml::positive_numbers, yaml::refuse, yaml::word;

bool truth(const YAML::Node& node) {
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

HeadDescription read_head(const YAML::Node& node) {
  HeadDescription head;
  for (const auto& [key, value] :
       fields_of(node, {"family", "strides", "anchors", "boxes", "normalised", "scale_x_y", "new_coords"})) {
    if (key == "family") head.family = lower_case(value.Scalar());
    if (key == "strides") head.strides = positive_numbers(value);
    if (key == "anchors") head.anchors = read_anchors(value);
    if (key == "boxes") head.boxes = word(value, {"xyxy", "yxyx", "cxcywh", "cycxhw"});
    if (key == "normalised") head.normalised = truth(value);
    if (key == "scale_x_y") head.scale_x_y = positive_numbers(value);
    if (key == "new_coords") head.new_coords = truth(value);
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
