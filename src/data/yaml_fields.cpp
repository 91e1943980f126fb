#include "data/yaml_fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/yaml.hpp"
#include "data/text.hpp"

namespace detquant::yaml {

void read_document(const std::string& text, const std::string& label, int newest_version,
                   const std::function<void(const YAML::Node&)>& read) {
  try {
    const YAML::Node root = parse_yaml(text, label);
    // Before the keys are checked, since a later version may have more.
    if (root.IsMap() && root["version"] && root["version"].as<int>(0) > newest_version)
      fail("{}: a later detquant wrote it; upgrade to read it", label);
    read(root);
  } catch (const YAML::ParserException& error) {
    fail("{}, line {}: this is not YAML ({}). Look near it for a tab, a no-break space or a stray character", label,
         error.mark.line + 1, error.msg);
  } catch (const YAML::Exception& error) {
    fail("{}, line {}: {}", label, error.mark.line + 1, error.msg);
  }
}

void refuse(const YAML::Node& node, const std::string& cause) { throw YAML::Exception(node.Mark(), cause); }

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

Size size_from(const YAML::Node& node) {
  const std::string text = lower_case(node.Scalar());
  const std::size_t cross = text.find('x');
  const auto side = [](const std::string& digits) { return static_cast<float>(parse_number(digits).value_or(0)); };
  const std::vector<float> sides = cross == std::string::npos
                                       ? positive_numbers(node)
                                       : std::vector{side(text.substr(0, cross)), side(text.substr(cross + 1))};
  const auto is_whole = [](float length) { return length == std::round(length) && length > 0 && length < 1e9F; };
  if (sides.size() > 2 || !std::ranges::all_of(sides, is_whole)) refuse(node, "expected a size, as in [640, 480]");
  return {static_cast<int>(sides.front()), static_cast<int>(sides.back())};
}

}  // namespace detquant::yaml
