#include <fmt/ranges.h>

#include "chain/cuts.hpp"

namespace detquant {
namespace {

using NodeSet = std::set<const Node*>;

class Partitioner {
 public:
  Partitioner(const Cuttable& model, const Names& tensors)
      : model_(model), graph_(model.graph()), links_(graph_), named_(tensors.begin(), tensors.end()), left_(tensors) {
    for (const std::string& name : tensors) {
      if (!links_.producer(name) || links_.readers(name).empty())
        fail("{}: '{}' is at the edge of the model, so there is nothing to cut there", graph_.label, name);
    }
    std::ranges::stable_sort(left_, {}, [&](const std::string& name) { return links_.producer(name); });
  }

  /// The nodes of each part.
  std::vector<NodeSet> parts() {
    std::vector<NodeSet> all;
    while (!left_.empty()) {
      const Names cut = next_cut();
      for (const Names& branch : all.empty() ? branches_of(cut) : std::vector<Names>{cut}) all.push_back(take(branch));
      std::erase_if(left_, [&](const std::string& name) { return placed_.contains(links_.producer(name)); });
    }
    all.push_back(take(graph_.output_names()));
    return all;
  }

 private:
  NodeSet up_to(const Names& tensors) const {
    NodeSet nodes = placed_;
    for (const Node* node : links_.ancestors(tensors)) {
      if (std::ranges::any_of(node->outputs, [&](const auto& name) { return model_.varies(name); })) nodes.insert(node);
    }
    return nodes;
  }

  NodeSet take(const Names& tensors) {
    NodeSet nodes = up_to(tensors);
    std::erase_if(nodes, [&](const Node* node) { return !placed_.insert(node).second; });
    return nodes;
  }

  NameSet leaving(const NodeSet& nodes) const {
    NameSet tensors;
    for (const Node* node : nodes) {
      for (const std::string& output : node->outputs) {
        const auto is_inside = [&](const Node* reader) { return nodes.contains(reader); };
        if (!output.empty() && !std::ranges::all_of(links_.readers(output), is_inside)) tensors.insert(output);
      }
    }
    return tensors;
  }

  /// The longest run of the remaining names that is a complete cut: each crosses it, and no unnamed tensor does.
  Names next_cut() const {
    Names cut;
    Names complete;
    Names missing;
    for (const std::string& name : left_) {
      cut.push_back(name);
      const NameSet crossing = leaving(up_to(cut));
      if (!std::ranges::all_of(cut, [&](const std::string& tensor) { return crossing.contains(tensor); })) {
        cut.pop_back();
        continue;
      }
      missing.clear();
      std::ranges::copy_if(crossing, std::back_inserter(missing),
                           [&](const auto& tensor) { return !named_.contains(tensor); });
      if (missing.empty()) complete = cut;
    }
    if (complete.empty()) {
      fail("{}: the part after '{}' also needs '{}'. Add {} to --at; `detquant inspect --cuts` lists whole cuts",
           graph_.label, fmt::join(cut, "', '"), fmt::join(missing, "', '"), missing.size() == 1 ? "it" : "them");
    }
    return complete;
  }

  /// Groups that share no input of the model.
  std::vector<Names> branches_of(const Names& cut) const {
    std::vector<std::pair<Names, NameSet>> groups;
    for (const std::string& name : cut) {
      std::pair<Names, NameSet> group{{name}, {}};
      for (const Node* node : links_.ancestors({name})) {
        for (const std::string& read : node->reads()) {
          if (model_.varies(read) && !links_.producer(read)) group.second.insert(read);
        }
      }
      std::erase_if(groups, [&](const auto& other) {
        if (std::ranges::none_of(other.second, [&](const auto& input) { return group.second.contains(input); }))
          return false;
        group.first.insert(group.first.end(), other.first.begin(), other.first.end());
        group.second.insert(other.second.begin(), other.second.end());
        return true;
      });
      groups.push_back(std::move(group));
    }
    std::vector<Names> branches;
    for (const auto& [tensors, inputs] : groups) branches.push_back(tensors);
    return branches;
  }

  const Cuttable& model_;
  const Graph& graph_;
  Links links_;
  NameSet named_;
  Names left_;
  NodeSet placed_;
};

}  // namespace

Chain cut_at(Cuttable model, const Names& tensors) {
  model.round_on_both_sides(tensors);
  const Graph& graph = model.graph();
  const Links links(graph);
  Chain chain{graph.label};
  std::map<std::string, PartPort> places;  // Of the tensors that some part has so far.
  Names edges = graph.input_names();       // In the order that ports have.
  for (const Names& names : {graph.output_names(), tensors})
    std::ranges::copy_if(names, std::back_inserter(edges),
                         [&](const auto& name) { return std::ranges::count(edges, name) == 0; });

  const std::vector<NodeSet> parts = Partitioner(model, tensors).parts();
  for (const NodeSet& nodes : parts) {
    Part part{fmt::format("part{}", chain.parts.size() + 1)};
    const auto is_inside = [&](const Node* node) { return nodes.contains(node); };
    Names inputs;
    Names outputs;
    for (const std::string& name : edges) {
      const bool is_made = is_inside(links.producer(name)) || (!model.varies(name) && &nodes == &parts.back());
      if (is_made && (links.is_output(name) || !std::ranges::all_of(links.readers(name), is_inside))) {
        outputs.push_back(name);
        places[name] = {part.name, name};
      } else if (!is_made && model.varies(name) && std::ranges::any_of(links.readers(name), is_inside)) {
        inputs.push_back(name);
        if (const auto [place, is_new] = places.emplace(name, PartPort{part.name, name}); !is_new)
          part.sources[name] = place->second;
      }
    }
    part.graph = model.part(inputs, outputs);
    chain.parts.push_back(std::move(part));
  }
  for (const std::string& output : graph.output_names()) {
    if (!links.producer(output) && model.varies(output))
      fail("{}: its output '{}' is one of its inputs, which a chain cannot pass on", graph.label, output);
    chain.outputs.push_back(places.at(output));
  }
  return chain;
}

}  // namespace detquant
