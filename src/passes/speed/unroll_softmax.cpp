// x -> Transpose -> Softmax -> Transpose   becomes   e = Exp(x - ReduceMax(x)), e / ReduceSum(e) -> Transpose
// for a softmax across an outer axis of x. The runtime's own has to transpose floats twice, which takes far longer.

#include "graph/edit.hpp"
#include "graph/permute.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// Below this many elements inside the axis, the reductions are no faster.
constexpr std::int64_t shortest_inner = 64;

/// Empty unless the node is a Transpose that states its order.
Ints order_of(const Node* node) { return node && node->is("Transpose") ? node->attribute("perm", Ints{}) : Ints{}; }

/// The softmax's input and output. One that was raised from an old opset has a Flatten before it and a Reshape after.
std::pair<std::string, std::string> without_flattening(const Links& links, const Shapes& shapes, const Node& softmax) {
  const Node* flatten = links.producer(softmax.inputs[0]);
  const Node* reshape = links.sole_reader(softmax.output());
  if (flatten && flatten->is("Flatten") && reshape && reshape->is("Reshape") && softmax.axis(-1, 2) == 1) {
    const Shape& shape = shapes.at(flatten->inputs[0]).shape;
    if (shapes.at(reshape->output()).shape == shape && shapes.at(softmax.output()).shape.back() == shape.back())
      return {flatten->inputs[0], reshape->output()};
  }
  return {softmax.inputs[0], softmax.output()};
}

}  // namespace

void unroll_softmax(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("Softmax")) continue;
    const auto [input, result] = without_flattening(links, shapes, node);
    const std::size_t rank = shapes.at(result).shape.size();
    const Ints unchanged = arange(0, static_cast<std::int64_t>(rank));
    const Node* before = links.producer(input);
    const Node* after = links.sole_reader(result);
    const Ints first = order_of(before).empty() ? unchanged : order_of(before);
    const Ints second = order_of(after).empty() ? unchanged : order_of(after);
    const std::string& source = first == unchanged ? input : before->inputs[0];
    const std::string& output = second == unchanged ? result : after->output();
    const Shape& shape = shapes.at(source).shape;
    const std::int64_t axis = input == node.inputs[0] ? first[node.axis(-1, rank)] : first.back();
    const Ints order = permuted(first, second);
    if (element_count({shape.begin() + axis + 1, shape.end()}) < shortest_inner || order.back() != unchanged.back())
      continue;

    const std::string axes = builder.integers({axis});
    const std::string top = builder.reduce_max(source, axis, true);
    const std::string exponentials = builder.add("Exp", {builder.add("Sub", {source, top})});
    const std::string softmax = builder.add("Div", {exponentials, builder.add("ReduceSum", {exponentials, axes})}, {},
                                            order == unchanged ? output : "");
    if (order != unchanged) builder.transpose(softmax, order, output);
  }
  builder.finish();
}

}  // namespace detquant
