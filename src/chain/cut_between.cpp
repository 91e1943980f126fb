#include <fmt/ranges.h>

#include "chain/cuts.hpp"

namespace detquant {
namespace {

/// The tensors that vary and that these nodes read or make.
NameSet touched_by(const Cuttable& model, const std::vector<const Node*>& nodes) {
  NameSet tensors;
  for (const Node* node : nodes) {
    for (const Names& names : {node->reads(), node->outputs})
      std::ranges::copy_if(names, std::inserter(tensors, tensors.end()),
                           [&](const auto& name) { return model.varies(name); });
  }
  return tensors;
}

}  // namespace

Graph cut_between(Cuttable model, const Names& from, const Names& to, Warnings& warnings) {
  model.round_on_both_sides(from);
  model.round_on_both_sides(to);
  const Graph& graph = model.graph();
  const Links links(graph);
  NameSet before = touched_by(model, links.ancestors(from));
  before.insert(from.begin(), from.end());
  const auto needs = [&](const Names& tensors) { return touched_by(model, links.ancestors(tensors, before)); };
  const auto follows_cut = [&](const std::string& output) {
    const NameSet needed = needs({output});
    return links.producer(output) &&
           (from.empty() || std::ranges::any_of(before, [&](const auto& name) { return needed.contains(name); }));
  };

  Names outputs;
  for (const std::string& output : to.empty() ? graph.output_names() : to) {
    if (follows_cut(output)) {
      outputs.push_back(output);
    } else if (to.empty()) {
      warnings.push_back(
          fmt::format("{}: its output '{}' does not come after the cut, and was left out", graph.label, output));
    } else {
      fail("{}: '{}' does not come after {}", graph.label, output, from.empty() ? "the inputs" : "--from");
    }
  }
  if (outputs.empty()) fail("{}: nothing comes after the cut", graph.label);

  const NameSet needed = needs(outputs);
  Names inputs;
  Names missing;
  for (const std::string& name : needed) {
    if (before.contains(name) && std::ranges::count(from, name) == 0) missing.push_back("'" + name + "'");
  }
  if (!missing.empty())
    fail("{}: the part after the cut also needs {}. Add {} to --from", graph.label, fmt::join(missing, ", "),
         missing.size() == 1 ? "it" : "them");
  for (const std::string& name : from) {
    if (needed.contains(name)) inputs.push_back(name);
    if (!needed.contains(name))
      warnings.push_back(fmt::format("{}: the part does not read '{}', so that is no input of it", graph.label, name));
  }
  for (const Value& input : graph.inputs) {
    if (needed.contains(input.name) && !before.contains(input.name)) inputs.push_back(input.name);
  }
  return model.part(inputs, outputs);
}

}  // namespace detquant
