#include "execute/parts.hpp"

#include <map>
#include <span>
#include <utility>

#include "graph/edit.hpp"

namespace detquant {
namespace {

/// Only a feature map is sure to have the same shape in every run.
Value as_input(const Graph& graph, const Shapes& shapes, const std::string& name) {
  const auto declared = std::ranges::find(graph.inputs, name, &Value::name);
  if (declared != graph.inputs.end()) return *declared;
  const TensorType& type = shapes.at(name);
  return declare(name, type.dtype, type.is_feature_map() ? type.shape : Shape(type.shape.size(), -1));
}

}  // namespace

std::vector<Part> cut_into_parts(const Graph& graph, const Shapes& shapes, const std::vector<Names>& results,
                                 NameSet given, const NameSet& recomputed) {
  const Links links(graph);
  std::vector<NameSet> inputs(results.size());
  std::vector<NameSet> outputs(results.size());
  std::vector<Part> parts(results.size());
  std::map<std::string, std::size_t> makers;
  for (std::size_t part = 0; part < results.size(); ++part) {
    const std::vector<const Node*> nodes = links.ancestors(results[part], given);
    for (const Node* node : nodes) {
      std::ranges::copy_if(node->reads(), std::inserter(inputs[part], inputs[part].end()),
                           [&](const std::string& name) { return given.contains(name); });
    }
    // A node with several outputs runs again for one that was not handed on, and then gives them all.
    for (const Node* node : nodes) {
      for (const std::string& name : node->outputs) inputs[part].erase(name);
    }
    parts[part].reads.assign(inputs[part].begin(), inputs[part].end());
    for (const std::string& name : results[part]) {
      if (given.contains(name)) {
        parts[part].reads.push_back(name);
      } else {
        outputs[part].insert(name);
      }
    }
    for (const std::string& name : parts[part].reads) {
      if (makers.contains(name)) outputs[makers.at(name)].insert(name);
    }
    for (const Node* node : nodes) {
      for (const std::string& name : node->outputs) {
        // A session gives only plain tensors.
        const auto type = shapes.find(name);
        if (type == shapes.end() || size_of(type->second.dtype) == 0 || recomputed.contains(name)) continue;
        if (given.insert(name).second) makers[name] = part;
      }
    }
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::vector<Value> declared;
    for (const std::string& name : inputs[part]) declared.push_back(as_input(graph, shapes, name));
    parts[part].graph = slice(graph, declared, {outputs[part].begin(), outputs[part].end()});
  }
  return parts;
}

PartSessions::PartSessions(std::vector<Part> parts, const SessionOptions& options) {
  for (Part& part : parts) {
    reads_.emplace_back(part.reads.begin(), part.reads.end());
    std::optional<Session>& session = sessions_.emplace_back();
    // The graph goes once it is loaded, since the runtime has its own copy of the weights.
    if (!part.graph.outputs.empty()) session.emplace(std::exchange(part.graph, {}), options);
  }
}

void PartSessions::run(Tensors& values, std::size_t count, const std::function<void(std::size_t)>& after) const {
  const std::span reads(reads_.data(), count);
  for (std::size_t part = 0; part < count; ++part) {
    std::erase_if(values, [&](const auto& entry) {
      return std::ranges::none_of(reads.subspan(part), [&](const NameSet& read) { return read.contains(entry.first); });
    });
    if (const std::optional<Session>& session = sessions_[part]) values.merge(session->run(values));
    after(part);
  }
}

}  // namespace detquant
