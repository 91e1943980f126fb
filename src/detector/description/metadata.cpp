#include "detector/description/metadata.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "core/yaml.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

// Stored in models and documented, so they cannot change.
constexpr const char* own_key = "detquant";
constexpr const char* scales_key = "detquant.scales";

/// YAML reads both JSON and the Python literals that Ultralytics writes. Another tool's key may hold anything.
template <typename T>
std::optional<T> foreign_value(const Graph& graph, const char* key) {
  try {
    return parse_yaml(graph.metadata_value(key).value_or(""), graph.label).as<T>();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

Names foreign_class_names(const Graph& graph) {
  using ByIndex = std::map<int, std::string>;
  Names names = foreign_value<Names>(graph, "names").value_or(Names{});
  for (const auto& [index, name] : foreign_value<ByIndex>(graph, "names").value_or(ByIndex{})) {
    if (index == std::ssize(names)) names.push_back(name);
  }
  return names;
}

}  // namespace

void store_description(Graph& graph, const std::optional<Preprocess>& preprocess, const HeadDescription& head,
                       const Names& classes) {
  graph.set_metadata(own_key, description_json(preprocess, head, classes));
}

void forget_description(Graph& graph) { erase_metadata(graph, own_key); }

void store_scales(Graph& graph) {
  const Links links(graph);
  nlohmann::ordered_json scales{{"version", 1}};
  for (const auto& [side, values] : {std::pair("inputs", &graph.inputs), std::pair("outputs", &graph.outputs)}) {
    for (const Value& value : *values) {
      if (const std::optional<QParams> qparams = edge_qparams(graph, links, value))
        scales[side].push_back({{"name", value.name}, {"scale", qparams->scale}, {"zero_point", qparams->zero_point}});
    }
  }
  erase_metadata(graph, scales_key);
  if (scales.size() > 1)
    graph.set_metadata(scales_key, scales.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void erase_metadata(Graph& graph, std::string_view key) {
  std::erase_if(graph.metadata, [&](const auto& entry) { return entry.first == key; });
}

Description stored_description(const Graph& graph) {
  const std::optional<std::string> text = graph.metadata_value(own_key);
  const std::string label = fmt::format("{}: its '{}' metadata", graph.label, own_key);
  Description description = text ? parse_description(*text, label) : Description{label};
  if (description.classes.empty()) description.classes = foreign_class_names(graph);
  const auto height_width = foreign_value<std::array<int, 2>>(graph, "imgsz");
  if (height_width && !description.preprocess.size)
    description.preprocess.size = {(*height_width)[1], (*height_width)[0]};
  return description;
}

bool is_ultralytics_export(const Graph& graph) {
  return graph.metadata_value("stride") && graph.metadata_value("names");
}

std::array<int, 2> key_point_shape(const Graph& graph) {
  return foreign_value<std::array<int, 2>>(graph, "kpt_shape").value_or(std::array{0, 0});
}

}  // namespace detquant
