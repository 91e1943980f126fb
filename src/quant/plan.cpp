#include "quant/plan.hpp"

#include <fmt/ranges.h>

#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "data/text.hpp"
#include "data/yaml_fields.hpp"

namespace detquant {
namespace {

/// Stored plans must keep opening, so this changes only with a migration.
constexpr int format_version = 1;
/// In the order of `LayerPrecision`.
constexpr std::array<std::string_view, 8> precision_names{
    "int8", "int8-gated", "float", "int16", "int16-gated", "int8-hard", "int8-gated-hard", "weight-only"};

constexpr std::string_view preface =
    R"(# A detquant plan. Edit it, and pass it back with --plan. What you delete is chosen afresh.
# layers: each layer, by the name of its output. Its precision is int8, float, or int8-gated, which gives the
#   Swish or hard-swish after it a scale for each channel. For QNN and LiteRT, int16 and int16-gated give its
#   activations 16 bits. For ONNX Runtime, int8-hard and int8-gated-hard put a faster hard-swish in place of its Swish.
#   A weight-only layer computes in float, but its weights are stored in 8 bits. The reason is only for you.
# ranges: the lowest and highest value that the widest channel of a tensor can hold in 8 bits.
)";

std::string in_quotes(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

/// The entries of a section, in their order.
std::vector<std::pair<std::string, YAML::Node>> section_of(const yaml::Fields& fields, const std::string& key) {
  if (!fields.contains(key)) return {};
  const YAML::Node& section = fields.at(key);
  if (!section.IsMap()) yaml::refuse(section, fmt::format("`{}` must hold one `name: value` a line", key));
  std::vector<std::pair<std::string, YAML::Node>> entries;
  std::set<std::string> seen;
  for (const auto& entry : section) {
    const std::string& name = entry.first.Scalar();
    if (!seen.insert(name).second) yaml::refuse(entry.first, fmt::format("'{}' is listed twice", name));
    entries.emplace_back(name, entry.second);
  }
  return entries;
}

LayerPlan read_layer(const std::string& name, const YAML::Node& node) {
  yaml::Fields fields =
      node.IsMap() ? yaml::fields_of(node, {"precision", "reason"}) : yaml::Fields{{"precision", node}};
  const std::string word = lower_case(fields["precision"].Scalar());
  const auto* found = std::ranges::find(precision_names, word);
  if (found == precision_names.end())
    yaml::refuse(node,
                 fmt::format("the precision must be one of {}, not '{}'", fmt::join(precision_names, ", "), word));
  return {name, static_cast<LayerPrecision>(found - precision_names.begin()), fields["reason"].Scalar()};
}

Range read_range(const YAML::Node& node) {
  const auto ends = node.as<std::vector<double>>(std::vector<double>{});
  if (ends.size() != 2 || !(ends[0] <= 0 && ends[1] > 0 && ends[1] - ends[0] > 1e-30 && ends[1] - ends[0] < 1e30))
    yaml::refuse(node, "a range is two numbers, as in [-0.5, 12.5]: the first 0 or less, the second above 0");
  return {ends[0], ends[1]};
}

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
  Plan plan;
  yaml::read_document(read_settings(path), path.string(), format_version, [&](const YAML::Node& root) {
    const auto fields = root.IsMap() ? yaml::fields_of(root, {"version", "layers", "ranges"}) : yaml::Fields();
    if (!fields.contains("version"))
      fail("{}: this is not a plan: it has no `version`. --save-plan writes one", path.string());
    yaml::word(fields.at("version"), {"1"});
    for (const auto& [name, node] : section_of(fields, "layers")) plan.layers.push_back(read_layer(name, node));
    for (const auto& [name, node] : section_of(fields, "ranges")) plan.ranges.emplace_back(name, read_range(node));
  });
  return plan;
}

}  // namespace detquant
