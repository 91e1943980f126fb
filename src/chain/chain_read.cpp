#include <fmt/ranges.h>

#include <limits>

#include "chain/chain.hpp"
#include "data/text.hpp"
#include "data/yaml_fields.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using yaml::refuse;

/// The stored format's version, which `chain_yaml` writes.
constexpr int chain_version = 1;

/// A part as the file has it.
struct Entry {
  YAML::Node key;
  fs::path model;
  yaml::Fields fields;

  std::string name() const { return key.Scalar(); }
  YAML::Node inputs() const {
    return fields.contains("inputs") ? fields.at("inputs") : YAML::Node(YAML::NodeType::Map);
  }
};

/// A part's name is used in file names, and before the dot in PART.OUTPUT.
bool is_part_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter > INT8_MAX;
  });
}

std::string part_named_in(const YAML::Node& reference) {
  return reference.Scalar().substr(0, reference.Scalar().find('.'));
}

Entry read_entry(const YAML::Node& key, const YAML::Node& value, const fs::path& path) {
  if (!is_part_name(key.Scalar()))
    refuse(key, fmt::format("a part's name has letters, digits, _ and - alone, not '{}'", key.Scalar()));
  const yaml::Fields fields =
      value.IsScalar() ? yaml::Fields{{"model", value}} : yaml::fields_of(value, {"model", "size", "inputs"});
  if (!fields.contains("model") || !fields.at("model").IsScalar())
    refuse(key, fmt::format("the part '{}' needs a `model: FILE`", key.Scalar()));
  Entry entry{key, path.parent_path() / portable_path(fields.at("model").Scalar()), fields};
  if (names_chain(entry.model)) refuse(fields.at("model"), "a part is a model, not another chain");
  if (!entry.inputs().IsMap()) refuse(entry.inputs(), "expected lines of `INPUT: PART.OUTPUT`");
  return entry;
}

bool has_parts(const YAML::Node& root) {
  return root.IsMap() && std::any_of(root.begin(), root.end(),
                                     [](const auto& field) { return lower_case(field.first.Scalar()) == "parts"; });
}

std::vector<Entry> read_entries(const YAML::Node& root, const fs::path& path) {
  if (!has_parts(root))
    fail("{}: expected a model, or a chain of models, but this YAML file has no `parts`", path.string());
  const yaml::Fields fields = yaml::fields_of(root, {"version", "parts", "outputs"});
  if (fields.contains("version")) yaml::word(fields.at("version"), {"1"});
  if (!fields.contains("parts") || !fields.at("parts").IsMap() || fields.at("parts").size() == 0)
    refuse(fields.contains("parts") ? fields.at("parts") : root,
           "under `parts`, expected lines of `NAME: {model: FILE}`");
  std::vector<Entry> entries;
  for (const auto& part : fields.at("parts")) {
    // Some file systems do not tell the cases apart.
    const auto is_same = [&](const Entry& entry) {
      return lower_case(entry.name()) == lower_case(part.first.Scalar());
    };
    if (std::ranges::any_of(entries, is_same))
      refuse(part.first, fmt::format("there are two parts named '{}'", part.first.Scalar()));
    entries.push_back(read_entry(part.first, part.second, path));
  }
  return entries;
}

/// Each after those that feed it, and otherwise as they were written.
std::vector<const Entry*> in_running_order(const std::vector<Entry>& entries) {
  std::vector<const Entry*> order;
  const auto is_placed = [&](const Entry& entry) { return std::ranges::count(order, &entry) > 0; };
  const auto has_sources = [&](const Entry& entry) {
    const YAML::Node inputs = entry.inputs();
    return std::all_of(inputs.begin(), inputs.end(), [&](const auto& input) {
      const auto source = std::ranges::find(entries, part_named_in(input.second), &Entry::name);
      return source == entries.end() || is_placed(*source);
    });
  };
  while (order.size() < entries.size()) {
    const auto next =
        std::ranges::find_if(entries, [&](const Entry& entry) { return !is_placed(entry) && has_sources(entry); });
    if (next == entries.end())
      refuse(std::ranges::find_if_not(entries, is_placed)->key, "the parts feed each other in a circle");
    order.push_back(&*next);
  }
  return order;
}

/// The outputs' shapes follow from the new size.
void resize_part(Graph& graph, const YAML::Node& node) {
  const Size size = yaml::size_from(node);
  const auto is_map = [](const Value& input) { return input.sizes().size() == 4; };
  if (std::ranges::count_if(graph.inputs, is_map) != 1)
    refuse(node, fmt::format("`size` is for a model with one input of four dimensions, which {} is not", graph.label));
  Value& input = *std::ranges::find_if(graph.inputs, is_map);
  const std::size_t rows = arrives_channels_last(Links(graph), input.name) ? 1 : 2;
  input.shape->at(rows) = {size.height};
  input.shape->at(rows + 1) = {size.width};
  const std::vector<Value> inferred = inferred_values(graph);
  for (Value& output : graph.outputs) {
    const auto found = std::ranges::find(inferred, output.name, &Value::name);
    const std::size_t rank = output.sizes().size();
    output.shape = found != inferred.end() && found->shape ? *found->shape : std::vector<Dimension>(rank);
  }
}

PartPort resolve(const YAML::Node& reference, const Chain& chain, const Names& all_parts, bool may_be_input) {
  const std::string name = part_named_in(reference);
  if (std::ranges::count(all_parts, name) == 0) {
    refuse(reference, fmt::format("expected PART or PART.OUTPUT, not '{}'; the parts are {}", reference.Scalar(),
                                  fmt::join(all_parts, ", ")));
  }
  const Part& part = chain.part(name);
  const Names outputs = part.graph.output_names();
  if (name == reference.Scalar() && outputs.size() == 1) return {name, outputs.front()};
  const std::string tensor = reference.Scalar().substr(std::min(name.size() + 1, reference.Scalar().size()));
  if (std::ranges::count(outputs, tensor) > 0) return {name, tensor};
  if (may_be_input && std::ranges::count(part.graph.inputs, tensor, &Value::name) > 0)
    return part.sources.contains(tensor) ? part.sources.at(tensor) : PartPort{name, tensor};
  refuse(reference, fmt::format("'{}' names no output of the part '{}', whose outputs are {}", reference.Scalar(), name,
                                fmt::join(outputs, ", ")));
}

Part read_part(const Entry& entry, const Chain& so_far, const Names& all_parts) {
  const bool resized = entry.fields.contains("size");
  const ModelSource source{entry.model};
  Part part{
      entry.name(), entry.model,
      read_model(source, {.size = resized ? std::optional(yaml::size_from(entry.fields.at("size"))) : std::nullopt})};
  if (resized) resize_part(part.graph, entry.fields.at("size"));
  if (!resized) part.bytes = tflite_bytes(source);
  for (const auto& input : entry.inputs()) {
    const std::string name = input.first.Scalar();
    if (std::ranges::count(part.graph.inputs, name, &Value::name) == 0) {
      refuse(input.first, fmt::format("{} has no input '{}'; it has {}", part.graph.label, name,
                                      fmt::join(part.graph.input_names(), ", ")));
    }
    if (!part.sources.emplace(name, resolve(input.second, so_far, all_parts, true)).second)
      refuse(input.first, fmt::format("the input '{}' is given twice", name));
  }
  return part;
}

}  // namespace

bool names_chain(const fs::path& path) { return extension_of(path) == ".yaml" || extension_of(path) == ".yml"; }

bool describes_chain(const fs::path& path) {
  bool is_chain = false;
  // A data set may number its own versions.
  yaml::read_document(read_settings(path), path.string(), std::numeric_limits<int>::max(),
                      [&](const YAML::Node& root) { is_chain = has_parts(root); });
  return is_chain;
}

std::vector<PartPort> Chain::loose_outputs() const {
  std::vector<PartPort> loose;
  for (const Part& each : parts) {
    for (const auto& [input, source] : each.sources) std::erase(loose, source);
    for (const Value& output : each.graph.outputs) loose.push_back({each.name, output.name});
  }
  return loose;
}

Chain read_chain(const fs::path& path) {
  Chain chain{path.string()};
  yaml::read_document(read_settings(path), chain.label, chain_version, [&](const YAML::Node& root) {
    const std::vector<Entry> entries = read_entries(root, path);
    Names names;
    for (const Entry& entry : entries) names.push_back(entry.name());
    for (const Entry* entry : in_running_order(entries)) chain.parts.push_back(read_part(*entry, chain, names));
    const yaml::Fields fields = yaml::fields_of(root, {"version", "parts", "outputs"});
    if (!fields.contains("outputs")) return;
    const YAML::Node outputs = fields.at("outputs");
    if (!outputs.IsSequence()) refuse(outputs, "expected a list, as in [PART.OUTPUT, PART.OUTPUT]");
    for (const YAML::Node& output : outputs) {
      const PartPort port = resolve(output, chain, names, false);
      if (std::ranges::count(chain.outputs, port) > 0) refuse(output, fmt::format("'{}' is given twice", port.text()));
      chain.outputs.push_back(port);
    }
  });
  if (chain.outputs.empty()) chain.outputs = chain.loose_outputs();
  return chain;
}

std::vector<fs::path> chain_models(const fs::path& path) {
  std::vector<fs::path> files;
  yaml::read_document(read_settings(path), path.string(), chain_version, [&](const YAML::Node& root) {
    for (const Entry& entry : read_entries(root, path)) files = model_files({entry.model}, files);
  });
  return files;
}

}  // namespace detquant
