#include "graph/links.hpp"

namespace detquant {

Links::Links(const Graph& graph) : first_(graph.nodes.data()) {
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty()) producers_[output] = &node;
    }
    for (const std::string& input : node.reads()) {
      auto& readers = readers_[input];
      if (readers.empty() || readers.back() != &node) readers.push_back(&node);
    }
  }
  for (const Value& output : graph.outputs) outputs_.insert(output.name);
}

const Node* Links::producer(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? nullptr : found->second;
}

const std::vector<const Node*>& Links::readers(const std::string& tensor) const {
  static const std::vector<const Node*> none;
  const auto found = readers_.find(tensor);
  return found == readers_.end() ? none : found->second;
}

const Node* Links::sole_reader(const std::string& tensor) const {
  const auto& all = readers(tensor);
  return all.size() == 1 && !is_output(tensor) ? all.front() : nullptr;
}

std::vector<const Node*> Links::ancestors(const Names& tensors, const NameSet& given) const {
  std::set<const Node*> found;
  Names pending = tensors;
  while (!pending.empty()) {
    const Node* node = given.contains(pending.back()) ? nullptr : producer(pending.back());
    pending.pop_back();
    if (!node || !found.insert(node).second) continue;
    for (std::string& input : node->reads()) pending.push_back(std::move(input));
  }
  return {found.begin(), found.end()};
}

}  // namespace detquant
