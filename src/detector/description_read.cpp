#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "data/preprocess_text.hpp"
#include "data/text.hpp"
#include "detector/description.hpp"

namespace detquant {
namespace {

constexpr int newest_version = 1;

using Words = std::vector<std::string>;
using Fields = std::map<std::string, YAML::Node>;

[[noreturn]] void refuse(const YAML::Node& node, const std::string& cause) {
  throw YAML::Exception(node.Mark(), cause);
}

/// By their keys in lower case. An empty value is the same as none.
Fields fields_of(const YAML::Node& node, const Words& keys) {
  if (!node.IsMap())
    refuse(node, fmt::format("expected lines of `key: value`, with the keys {}", fmt::join(keys, ", ")));
  Fields fields;
  for (const auto& entry : node) {
    const std::string key = lower_case(entry.first.Scalar());
    if (std::ranges::count(keys, key) == 0)
      refuse(entry.first, fmt::format("unknown key '{}'; here there are {}", key, fmt::join(keys, ", ")));
    if (!entry.second.IsNull() && !fields.emplace(key, entry.second).second)
      refuse(entry.first, fmt::format("'{}' is given twice", key));
  }
  return fields;
}

std::string word(const YAML::Node& node, const Words& choices) {
  std::string text = lower_case(node.Scalar());
  if (std::ranges::count(choices, text) == 0)
    refuse(node, fmt::format("expected one of {}, not '{}'", fmt::join(choices, ", "), text));
  return text;
}

bool truth(const YAML::Node& node) {
  const std::string text = word(node, {"true", "false", "1", "0"});
  return text == "true" || text == "1";
}

/// One number, or lists of them to any depth.
std::vector<float> numbers(const YAML::Node& node) {
  if (!node.IsSequence()) {
    const auto number = node.as<float>(NAN);
    if (!std::isfinite(number)) refuse(node, fmt::format("expected a number or a list in [], not '{}'", node.Scalar()));
    return {number};
  }
  std::vector<float> all;
  for (const auto& item : node) std::ranges::copy(numbers(item), std::back_inserter(all));
  return all;
}

std::vector<float> positive_numbers(const YAML::Node& node) {
  std::vector<float> all = numbers(node);
  if (all.empty() || std::ranges::min(all) <= 0) refuse(node, "expected numbers above 0");
  return all;
}

std::vector<float> for_channels(const YAML::Node& node, std::vector<float> values) {
  if (values.size() != 1 && values.size() != 3) refuse(node, "expected one number, or three");
  return values;
}

Size size_from(const YAML::Node& node) {
  const std::vector<float> sides = positive_numbers(node);
  const auto is_whole = [](float side) { return side == std::round(side) && side < 1e9F; };
  if (sides.size() > 2 || !std::ranges::all_of(sides, is_whole)) refuse(node, "expected a size, as in [640, 480]");
  return {static_cast<int>(sides.front()), static_cast<int>(sides.back())};
}

PreprocessOptions read_preprocess(const YAML::Node& node) {
  PreprocessOptions preprocess;
  for (const auto& [key, value] : fields_of(node, {"order", "mean", "std", "fit", "size"})) {
    if (key == "order") preprocess.bgr = word(value, {"rgb", "bgr"}) == "bgr";
    if (key == "mean") preprocess.mean = for_channels(value, numbers(value));
    if (key == "std") preprocess.std = for_channels(value, positive_numbers(value));
    if (key == "fit") preprocess.fit = fit_named(word(value, {"letterbox", "corner", "stretch"}));
    if (key == "size") preprocess.size = size_from(value);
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

Words read_classes(const YAML::Node& node) {
  if (!node.IsSequence()) refuse(node, "expected a list of names, with `- ` before each");
  Words names;
  for (const auto& name : node) {
    if (!name.IsScalar()) refuse(name, "expected a name; put it in quotes if it is `null` or holds a colon");
    names.push_back(name.Scalar());
  }
  return names;
}

}  // namespace

Description parse_description(const std::string& text, const std::string& label) {
  try {
    const YAML::Node root = YAML::Load(text);
    // Before the keys are checked, since a later version may have more.
    if (root.IsMap() && root["version"] && root["version"].as<int>(0) > newest_version)
      fail("{}: a later detquant wrote it; upgrade to read it", label);
    const Fields fields = root.IsMap() ? fields_of(root, {"version", "preprocess", "head", "classes"}) : Fields();
    if (!fields.contains("version"))
      fail("{}: this is not a description: it has no `version`. `detquant inspect --save` writes one", label);
    word(fields.at("version"), {"1"});
    Description description{label};
    if (fields.contains("preprocess")) description.preprocess = read_preprocess(fields.at("preprocess"));
    if (fields.contains("head")) description.head = read_head(fields.at("head"));
    if (fields.contains("classes")) description.classes = read_classes(fields.at("classes"));
    return description;
  } catch (const YAML::ParserException& error) {
    fail("{}, line {}: this is not YAML ({}). Look near it for a tab, a no-break space or a stray character", label,
         error.mark.line + 1, error.msg);
  } catch (const YAML::Exception& error) {
    fail("{}, line {}: {}", label, error.mark.line + 1, error.msg);
  }
}

}  // namespace detquant
