#pragma once

#include <optional>
#include <string>

#include "graph/edit.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// The gradient at a node's input, from the gradient at one of its outputs. Absent if none flows that way.
std::optional<std::string> pull_back(Builder& builder, const Graph& graph, const Shapes& shapes, const Node& node,
                                     std::size_t input, std::size_t output, const std::string& gradient);

}  // namespace detquant
