// A node named "a:0,b"   becomes   "a_0_b"
// so that a command can list it among others.
#include <algorithm>

#include "graph/edit.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {

void simplify_node_names(Graph& graph) {
  Builder names(graph);
  for (Node& node : graph.nodes) {
    std::string name = node.name;
    std::ranges::replace_if(
        name, [](char letter) { return std::string_view(",:*'").find(letter) != std::string::npos; }, '_');
    if (name.starts_with('-')) name.front() = '_';
    if (name != node.name) node.name = names.fresh(name);
  }
}

}  // namespace detquant
