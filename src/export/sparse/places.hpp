#pragma once

#include <exception>
#include <map>
#include <vector>

#include "detector/anatomy.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// Thrown where a head has no sparse form that we can write. It then stays dense.
struct StaysDense : std::exception {};

/// The elements of one input that some elements of a node's output are made from.
struct Operand {
  std::string tensor;
  Ints places;  ///< Flat ones, the same number for each of those. Negative for one that another input gives.
};

/// A graph with the values of all its tensors, which tells where each element of its decode comes from.
class TracedGraph {
 public:
  TracedGraph(const Graph& its_graph, const Tensors& inputs);

  const Shape& shape(const std::string& tensor) const { return values.at(tensor).shape(); }
  /// It depends on the image.
  bool varies(const std::string& tensor) const { return varying_.contains(tensor); }
  bool is_in_body(const Node& node) const { return anatomy_.in_body[links.index(node)]; }
  bool is_map_of(const std::string& tensor, Size level) const;

  /// For these flat places of an output of a node of the decode.
  std::vector<Operand> operands(const Node& node, const std::string& output, const Ints& places) const;

  const Graph graph;
  const Links links;
  const Tensors values;

 private:
  std::vector<Operand> joined_operands(const Node& concat, const Ints& places) const;
  Operand moved_operand(const Node& node, const std::string& output, const Ints& places) const;
  Operand line_operand(const Node& node, const Ints& places) const;

  Anatomy anatomy_;
  NameSet varying_;
};

/// Each of its output's elements comes from those at the same place of its inputs, which broadcast.
bool is_elementwise(const Node& node);

/// Each comes from a whole line of its first input, along `line_axis`.
bool reads_lines(const Node& node);
std::int64_t line_axis(const TracedGraph& traced, const Node& node);

}  // namespace detquant
