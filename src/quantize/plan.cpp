#include "quantize/plan.hpp"

#include <fmt/format.h>

#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/yaml.hpp"

namespace detquant {
namespace {

constexpr int format_version = 1;
constexpr std::array<std::string_view, 3> precision_names{"int8", "int8-gated", "float"};

constexpr std::string_view preface =
    R"(# A detquant plan. Edit it, and pass it back with --plan. What you delete is chosen afresh.
# layers: each convolution, by the name of its output. Its precision is int8, float, or int8-gated, which gives the
#   Swish or hard-swish after it a scale for each channel. The reason is only for you.
# ranges: the lowest and highest value that the widest channel of a tensor can hold.
)";

std::string in_quotes(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

class PlanReader {
 public:
  explicit PlanReader(std::string label) : label_(std::move(label)) {}

  Plan read(const YAML::Node& root) {
    if (!root.IsMap() || !root["version"])
      fail("{}: this is not a plan: it has no `version`. --save-plan writes one", label_);
    expect_keys(root, {"version", "layers", "ranges"});
    if (root["version"].as<int>() > format_version)
      fail("{}: a later detquant wrote this plan; upgrade to read it", label_);
    Plan plan;
    for (const auto& entry : section(root, "layers"))
      plan.layers.push_back(layer(unique_name("layers", entry.first), entry.second));
    for (const auto& entry : section(root, "ranges"))
      plan.ranges.emplace_back(unique_name("ranges", entry.first), range(entry.second));
    return plan;
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& cause) const {
    fail("{}, line {}: {}", label_, mark.line + 1, cause);
  }

 private:
  void expect_keys(const YAML::Node& node, const std::set<std::string>& keys) const {
    for (const auto& entry : node) {
      if (!keys.contains(entry.first.Scalar()))
        refuse(entry.first.Mark(), fmt::format("unknown key '{}'", entry.first.Scalar()));
    }
  }

  YAML::Node section(const YAML::Node& root, const char* key) const {
    if (root[key] && !root[key].IsNull() && !root[key].IsMap())
      refuse(root[key].Mark(), fmt::format("`{}` must hold one `name: value` a line", key));
    return root[key];
  }

  std::string unique_name(const std::string& part, const YAML::Node& key) {
    if (!seen_.emplace(part, key.Scalar()).second)
      refuse(key.Mark(), fmt::format("'{}' is listed twice", key.Scalar()));
    return key.Scalar();
  }

  LayerPlan layer(const std::string& name, const YAML::Node& node) const {
    if (node.IsMap()) expect_keys(node, {"precision", "reason"});
    std::string word = (node.IsMap() ? node["precision"] : node).as<std::string>("");
    std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const auto* found = std::ranges::find(precision_names, word);
    if (found == precision_names.end())
      refuse(node.Mark(), fmt::format("the precision must be int8, int8-gated or float, not '{}'", word));
    return {name, static_cast<LayerPrecision>(found - precision_names.begin()),
            node.IsMap() ? node["reason"].as<std::string>("") : ""};
  }

  Range range(const YAML::Node& node) const {
    const auto ends = node.as<std::vector<double>>(std::vector<double>{});
    if (ends.size() != 2 || !(ends[0] <= 0 && ends[1] > 0 && ends[1] - ends[0] > 1e-30 && ends[1] - ends[0] < 1e30)) {
      refuse(node.Mark(), "a range is two numbers, as in [-0.5, 12.5]: the first 0 or less, the second above 0");
    }
    return {ends[0], ends[1]};
  }

  std::string label_;
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace

std::string to_yaml(const Plan& plan) {
  std::string text = fmt::format("{}version: {}\nlayers:\n", preface, format_version);
  for (const auto& [layer, precision, reason] : plan.layers) {
    text += fmt::format("  {}: {{precision: {}, reason: {}}}\n", in_quotes(layer),
                        precision_names[static_cast<std::size_t>(precision)], in_quotes(reason));
  }
  text += "ranges:\n";
  for (const auto& [tensor, range] : plan.ranges)
    text += fmt::format("  {}: [{}, {}]\n", in_quotes(tensor), range.low, range.high);
  return text;
}

Plan read_plan(const std::filesystem::path& path) {
  PlanReader reader(path.string());
  try {
    return reader.read(parse_yaml(read_settings(path), path.string()));
  } catch (const YAML::ParserException& error) {
    reader.refuse(
        error.mark,
        fmt::format("this is not valid YAML ({}). Look near it for a tab, a no-break space or a stray character",
                    error.msg));
  } catch (const YAML::Exception& error) {
    reader.refuse(error.mark, "this is not valid in a plan: " + error.msg);
  }
}

}  // namespace detquant
