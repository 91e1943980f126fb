#include "export/sparse/places.hpp"

#include <algorithm>
#include <utility>

#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

std::int64_t elements_after(const Shape& shape, std::int64_t axis) {
  return element_count({shape.begin() + axis + 1, shape.end()});
}

Ints broadcast_places(const Shape& input, const Shape& output, Ints places) {
  for (std::int64_t& place : places) {
    std::int64_t rest = std::exchange(place, 0);
    std::int64_t stride = 1;
    for (auto size = input.rbegin(), whole = output.rbegin(); size != input.rend(); stride *= *size++, rest /= *whole++)
      place += rest % *whole % *size * stride;
  }
  return places;
}

}  // namespace

bool is_elementwise(const Node& node) {
  return restates(node) ||
         node.is_any({"Add",     "Sub",         "Mul",       "Div",      "Pow",  "Min",       "Max",
                      "Neg",     "Abs",         "Sqrt",      "Exp",      "Sin",  "Cos",       "Tanh",
                      "Sigmoid", "HardSigmoid", "HardSwish", "Softplus", "Relu", "LeakyRelu", "Clip"});
}

bool reads_lines(const Node& node) { return node.is_any({"Softmax", "ReduceMax", "ReduceSum", "Conv", "MatMul"}); }

std::int64_t line_axis(const TracedGraph& traced, const Node& node) {
  const std::int64_t rank = std::ssize(traced.shape(node.inputs[0]));
  if (node.is("Softmax")) return node.axis(-1, rank);
  if (node.is_any({"Conv", "MatMul"})) {
    // Only the mean over a distribution's bins, which has one weight for each.
    const std::int64_t axis = node.is("Conv") ? 1 : rank - 1;
    const std::int64_t length = traced.shape(node.inputs[0])[axis];
    if (traced.varies(node.inputs[1]) || traced.values.at(node.inputs[1]).size() != length || node.has_input(2) ||
        element_count(traced.shape(node.output())) * length != element_count(traced.shape(node.inputs[0])))
      throw StaysDense();
    return axis;
  }
  const Ints axes = node.has_input(1) ? traced.values.at(node.inputs[1]).integers() : node.attribute("axes", Ints{});
  if (axes.size() != 1) throw StaysDense();
  return axes[0] < 0 ? axes[0] + rank : axes[0];
}

TracedGraph::TracedGraph(const Graph& its_graph, const Tensors& inputs)
    : graph(its_graph), links(graph), values(trace_values(graph, inputs)), anatomy_(find_anatomy(graph)) {
  for (const Value& input : graph.inputs) varying_.insert(input.name);
  for (const Node& node : graph.nodes) {
    if (!node.is("Shape") && std::ranges::any_of(node.reads(), [&](const std::string& name) { return varies(name); }))
      varying_.insert(node.outputs.begin(), node.outputs.end());
  }
}

bool TracedGraph::is_map_of(const std::string& tensor, Size level) const {
  const Shape& sizes = shape(tensor);
  return sizes.size() == 4 && sizes[0] == 1 && sizes[2] == level.height && sizes[3] == level.width;
}

std::vector<Operand> TracedGraph::operands(const Node& node, const std::string& output, const Ints& places) const {
  if (node.is("Concat")) return joined_operands(node, places);
  if (rearranges(node)) return {moved_operand(node, output, places)};
  if (reads_lines(node)) return {line_operand(node, places)};
  if (!is_elementwise(node) || (is_qdq(node) && values.at(node.inputs[1]).size() > 1)) throw StaysDense();
  std::vector<Operand> all;
  for (const std::string& input : node.inputs)
    all.push_back({input, input.empty() ? Ints{} : broadcast_places(shape(input), shape(output), places)});
  return all;
}

std::vector<Operand> TracedGraph::joined_operands(const Node& concat, const Ints& places) const {
  const Shape& whole = shape(concat.output());
  const std::int64_t axis = concat.axis(0, whole.size());
  const std::int64_t inner = elements_after(whole, axis);
  std::vector<Operand> parts;
  for (std::int64_t first = 0; const std::string& input : concat.inputs) {
    const std::int64_t size = shape(input)[axis];
    Operand part{input, places};
    for (std::int64_t& place : part.places) {
      const std::int64_t along = place / inner % whole[axis] - first;
      place = along < 0 || along >= size ? -1 : (place / inner / whole[axis] * size + along) * inner + place % inner;
    }
    if (std::ranges::max(part.places) >= 0) parts.push_back(std::move(part));
    first += size;
  }
  return parts;
}

Operand TracedGraph::moved_operand(const Node& node, const std::string& output, const Ints& places) const {
  const std::string& input = node.inputs[0];
  if (node.is_any({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return {input, places};
  Tensors given{{input, Tensor(shape(input), arange(0, element_count(shape(input))))}};
  for (const std::string& other : std::span(node.inputs).subspan(1)) {
    if (varies(other)) throw StaysDense();
    if (!other.empty()) given.emplace(other, values.at(other));
  }
  const Tensor moved = run_node(graph, node, given).at(output);
  Operand operand{input, places};
  for (std::int64_t& place : operand.places) place = moved.values<std::int64_t>()[place];
  return operand;
}

Operand TracedGraph::line_operand(const Node& node, const Ints& places) const {
  const Shape& input = shape(node.inputs[0]);
  const std::int64_t axis = line_axis(*this, node);
  const std::int64_t inner = elements_after(input, axis);
  const std::int64_t output_length = node.is("Softmax") ? input[axis] : 1;
  Operand operand{node.inputs[0]};
  for (const std::int64_t place : places) {
    for (std::int64_t along = 0; along < input[axis]; ++along)
      operand.places.push_back((place / inner / output_length * input[axis] + along) * inner + place % inner);
  }
  return operand;
}

}  // namespace detquant
