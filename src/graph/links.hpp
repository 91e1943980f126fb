#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.hpp"

namespace detquant {

using NameSet = std::set<std::string>;

/// Each tensor's producer and readers. It is valid until nodes are added or removed.
class Links {
 public:
  explicit Links(const Graph& graph);

  const Node* producer(const std::string& tensor) const;
  /// Each reader once, in the graph's order.
  const std::vector<const Node*>& readers(const std::string& tensor) const;
  /// The one node that reads it, or null if there are more, or none, or it is an output of the graph.
  const Node* sole_reader(const std::string& tensor) const;
  bool is_output(const std::string& tensor) const { return outputs_.contains(tensor); }
  std::size_t index(const Node& node) const { return &node - first_; }

  /// The nodes that `tensors` need, in the graph's order, without looking behind `given`.
  std::vector<const Node*> ancestors(const Names& tensors, const NameSet& given = {}) const;

 private:
  const Node* first_;
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  NameSet outputs_;
};

}  // namespace detquant
