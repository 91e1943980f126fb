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

}  // namespace

void unroll_softmax(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("Softmax")) continue;
    const std::size_t rank = shapes.at(node.output()).shape.size();
    const Ints unchanged = arange(0, static_cast<std::int64_t>(rank));
    const Node* before = links.producer(node.inputs[0]);
    const Node* after = links.sole_reader(node.output());
    const Ints first = order_of(before).empty() ? unchanged : order_of(before);
    const Ints second = order_of(after).empty() ? unchanged : order_of(after);
    const std::string& source = first == unchanged ? node.inputs[0] : before->inputs[0];
    const std::string& output = second == unchanged ? node.output() : after->output();
    const Shape& shape = shapes.at(source).shape;
    const std::int64_t axis = first[node.axis(-1, rank)];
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
