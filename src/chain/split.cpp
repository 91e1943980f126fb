#include "chain/split.hpp"

#include "graph/edit.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// Takes PART. off the names that do not need it.
void drop_prefix(Graph& graph, const std::string& part) {
  const std::string prefix = part + ".";
  NameSet taken;
  rename_all(graph, [&](const std::string& name) { return *taken.insert(name).first; });
  for (const Node& node : graph.nodes) {
    const Names reads = node.reads();
    taken.insert(reads.begin(), reads.end());
    taken.insert(node.name);
  }
  const auto shortened = [&](const std::string& name) {
    return name.starts_with(prefix) && name != prefix && !taken.contains(name.substr(prefix.size()))
               ? name.substr(prefix.size())
               : name;
  };
  rename_all(graph, shortened);
  for (Node& node : graph.nodes) node.name = shortened(node.name);
}

class Splitter {
 public:
  Splitter(const Graph& graph, const Chain& source, const Merged& merged)
      : graph_(graph), source_(source), merged_(merged), links_(graph), joints_(joints_in(graph)) {
    for (const auto& [port, joint] : joints_) boundary_[joint->output()] = port;
    for (const Value& input : graph.inputs) boundary_[input.name] = *port_called(input.name);
    for (const auto& [name, port] : boundary_) given_.insert(name);
  }

  Chain split(const std::function<void(Graph&, const JointEnd&)>& finish_end) {
    Chain chain{source_.label, {}, std::vector<PartPort>(graph_.outputs.size())};
    for (const Part& part : source_.parts) add_part(part.name, chain, finish_end);
    return chain;
  }

 private:
  std::optional<PartPort> port_called(const std::string& name) const {
    const auto found = std::ranges::find_if(merged_.names, [&](const auto& entry) { return entry.second == name; });
    return found == merged_.names.end() ? std::nullopt : std::optional(found->first);
  }

  const PartPort& source_of(const PartPort& input) const { return source_.part(input.part).sources.at(input.tensor); }

  /// The joints and outer inputs that these tensors are computed from.
  NameSet boundary_of(const Names& tensors) const {
    Names reads = tensors;
    for (const Node* node : links_.ancestors(tensors, given_))
      std::ranges::copy(node->reads(), std::back_inserter(reads));
    std::erase_if(reads, [&](const std::string& name) { return !given_.contains(name); });
    return {reads.begin(), reads.end()};
  }

  /// An output that is new belongs to the last part that it reads anything of.
  std::string owner_of(const std::string& output) const {
    const Part* last = &source_.parts.front();
    for (const std::string& name : boundary_of({output})) last = std::max(last, &source_.part(boundary_.at(name).part));
    if (const auto port = port_called(output)) last = std::max(last, &source_.part(port->part));
    return last->name;
  }

  /// Those of the source's part first, in its order.
  Names inputs_for(const std::string& part, const Names& outputs) const {
    const NameSet reached = boundary_of(outputs);
    Names inputs(reached.begin(), reached.end());
    const std::vector<Value>& own = source_.part(part).graph.inputs;
    std::ranges::stable_sort(inputs, {}, [&](const std::string& name) {
      const PartPort& port = boundary_.at(name);
      return (port.part == part ? std::ranges::find(own, port.tensor, &Value::name) : own.end()) - own.begin();
    });
    return inputs;
  }

  void add_part(const std::string& name, Chain& chain, const std::function<void(Graph&, const JointEnd&)>& finish_end) {
    struct Exit {
      std::string wanted;  ///< Its name in the part.
      Value value;
      std::optional<JointEnd> end;
      std::size_t outer = 0;
    };
    std::vector<Exit> exits;
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
      const Value& output = graph_.outputs[index];
      if (owner_of(output.name) == name)
        exits.push_back({port_called(output.name).value_or(PartPort{name, output.name}).tensor, output, {}, index});
    }
    std::set<PartPort> fed;
    for (const auto& [input, joint] : joints_) {
      const PartPort& source = source_of(input);
      if (source.part == name && fed.insert(source).second)
        exits.push_back({source.tensor, {joint->inputs[0]}, JointEnd{source, input}});
    }
    if (exits.empty()) return;
    const std::vector<Value>& declared = source_.part(name).graph.outputs;
    std::ranges::stable_sort(exits, {},
                             [&](const Exit& exit) { return std::ranges::find(declared, exit.wanted, &Value::name); });

    Names outputs;
    for (const Exit& exit : exits) outputs.push_back(exit.value.name);
    const Names entries = inputs_for(name, outputs);
    std::vector<Value> inputs;
    for (const std::string& entry : entries) {
      const auto outer = std::ranges::find(graph_.inputs, entry, &Value::name);
      inputs.push_back(outer == graph_.inputs.end() ? Value{entry} : *outer);
    }
    Part& part = chain.parts.emplace_back(Part{name, {}, slice(graph_, inputs, outputs)});
    Graph& graph = part.graph;
    std::tie(graph.metadata, graph.header) = std::tie(graph_.metadata, graph_.header);
    for (std::size_t index = 0; index < exits.size(); ++index) {
      if (!exits[index].end) graph.outputs[index] = exits[index].value;
      if (exits[index].end) finish_end(graph, {exits[index].end->source, exits[index].end->target, false, index});
    }
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const PartPort& target = boundary_.at(entries[index]);
      if (links_.producer(entries[index])) finish_end(graph, {source_of(target), target, true, index});
    }

    drop_prefix(graph, name);
    NameSet ports;
    const auto name_port = [&](const Value& port, std::string wanted) {
      while (!ports.insert(wanted).second) wanted += '_';
      take_name(graph, port.name, wanted);
      return PartPort{name, wanted};
    };
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const PartPort& was = boundary_.at(entries[index]);
      const PartPort port = name_port(graph.inputs[index], was.tensor);
      // The first part to read an outer input has it, and shares it with the others.
      const PartPort& source =
          links_.producer(entries[index]) ? now_.at(source_of(was)) : now_.emplace(was, port).first->second;
      if (source != port) part.sources[port.tensor] = source;
    }
    for (std::size_t index = 0; index < exits.size(); ++index) {
      const Exit& exit = exits[index];
      (exit.end ? now_[exit.end->source] : chain.outputs[exit.outer]) = name_port(graph.outputs[index], exit.wanted);
    }
  }

  const Graph& graph_;
  const Chain& source_;
  const Merged& merged_;
  Links links_;
  std::map<PartPort, const Node*> joints_;
  std::map<std::string, PartPort> boundary_;  ///< The input of the source that each joint and outer input stands for.
  NameSet given_;
  std::map<PartPort, PartPort> now_;  ///< What has become of the source's ports.
};

}  // namespace

std::map<PartPort, const Node*> joints_in(const Graph& graph) {
  std::map<PartPort, const Node*> joints;
  for (const Node& node : graph.nodes) {
    if (!is_joint(node)) continue;
    const std::string place = node.name.substr(joint_mark.size());
    joints[{place.substr(0, place.find('.')), place.substr(place.find('.') + 1)}] = &node;
  }
  return joints;
}

Chain split_at_joints(const Graph& graph, const Chain& source, const Merged& merged,
                      const std::function<void(Graph&, const JointEnd&)>& finish_end) {
  return Splitter(graph, source, merged).split(finish_end);
}

}  // namespace detquant
