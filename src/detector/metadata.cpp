#include "detector/metadata.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "core/fail.hpp"
#include "data/preprocess_text.hpp"

namespace detquant {
namespace {

constexpr const char* own_key = "detquant";
constexpr int format_version = 1;

/// YAML reads both JSON and the Python literals that Ultralytics writes. Another tool's key may hold anything.
template <typename T>
std::optional<T> foreign_value(const Graph& graph, const char* key) {
  try {
    return YAML::Load(graph.metadata_value(key).value_or("")).as<T>();
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

}  // namespace

void store_preprocess(Graph& graph, const Preprocess& preprocess) {
  graph.set_metadata(
      own_key,
      fmt::format(
          R"({{"version": {}, "preprocess": {{"order": "{}", "mean": {}, "std": {}, "fit": "{}", "size": [{}, {}]}}}})",
          format_version, preprocess.bgr ? "bgr" : "rgb", preprocess.mean, preprocess.std, name_of(preprocess.fit),
          preprocess.size.width, preprocess.size.height));
}

std::optional<Preprocess> stored_preprocess(const Graph& graph) {
  const std::optional<std::string> text = graph.metadata_value(own_key);
  if (!text) return std::nullopt;
  try {
    const YAML::Node root = YAML::Load(*text);
    if (root["version"].as<int>() > format_version)
      fail("{}: a later detquant wrote its metadata; upgrade to read it", graph.label);
    const YAML::Node fields = root["preprocess"];
    const auto size = fields["size"].as<std::array<int, 2>>();
    const auto order = fields["order"].as<std::string>();
    const std::optional<Fit> fit = fit_named(fields["fit"].as<std::string>());
    if (!fit || (order != "rgb" && order != "bgr"))
      fail("{}: its '{}' metadata has an unknown order or fit", graph.label, own_key);
    return Preprocess{order == "bgr",
                      fields["mean"].as<std::array<float, 3>>(),
                      fields["std"].as<std::array<float, 3>>(),
                      *fit,
                      {size[0], size[1]}};
  } catch (const YAML::Exception& error) {
    fail("{}: its '{}' metadata is damaged: {}", graph.label, own_key, error.msg);
  }
}

std::optional<Size> stored_size(const Graph& graph) {
  if (const auto preprocess = stored_preprocess(graph)) return preprocess->size;
  const auto height_width = foreign_value<std::array<int, 2>>(graph, "imgsz");
  return height_width ? std::optional<Size>({(*height_width)[1], (*height_width)[0]}) : std::nullopt;
}

bool is_ultralytics_export(const Graph& graph) {
  return graph.metadata_value("stride") && graph.metadata_value("names");
}

std::vector<std::string> stored_class_names(const Graph& graph, int classes) {
  Names names = foreign_value<Names>(graph, "names").value_or(Names{});
  for (const auto& [index, name] :
       foreign_value<std::map<int, std::string>>(graph, "names").value_or(std::map<int, std::string>{})) {
    if (index == std::ssize(names)) names.push_back(name);
  }
  return std::ssize(names) == classes ? names : Names{};
}

}  // namespace detquant
