#include "diagnose/layers/read_range.hpp"

#include <algorithm>
#include <limits>

#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();  ///< For a side with no bound.
constexpr ValueRange every_value{-endless, endless};                 ///< For readers that clip nothing.
/// This far from 0, a sigmoid is within 1% of its limit.
constexpr double sigmoid_reach = 5;
/// Where PyTorch's hard sigmoid reaches its limits.
constexpr double hard_sigmoid_reach = 3;

ValueRange range_read_by(const Graph& graph, const Links& links, const Node& node, const std::string& tensor) {
  if (node.is("Relu")) return {0, endless};
  if (node.is("Sigmoid")) return {-sigmoid_reach, sigmoid_reach};
  if (node.is("HardSigmoid")) return {-hard_sigmoid_reach, hard_sigmoid_reach};
  if (node.is("HardSwish")) return {-hard_sigmoid_reach, endless};
  if (node.is_any({"Softplus", "Mish"})) return {-sigmoid_reach, endless};
  if (node.is("Mul")) {
    // A Swish or a hard-swish: the tensor times a gate that is made from it.
    for (const Node* gate : links.readers(tensor)) {
      const double low = gate->is("Mul") ? -endless : range_read_by(graph, links, *gate, tensor).low;
      if (low > -endless) return {low, endless};
    }
  }
  if (const Tensor* term = node.is("Add") ? graph.constant_input(node, 1) : nullptr; term && term->size() == 1) {
    const ValueRange shifted = range_read(graph, links, node.output());
    return {shifted.low - term->floats().front(), shifted.high - term->floats().front()};
  }
  if (node.is("Clip")) {
    const Tensor* low = graph.constant_input(node, 1);
    const Tensor* high = graph.constant_input(node, 2);
    return {low ? low->floats().front() : -endless, high ? high->floats().front() : endless};
  }
  if (!node.is("Concat") && !restates(node) && !rearranges(node)) return every_value;
  return range_read(graph, links, node.output());
}

}  // namespace

ValueRange range_read(const Graph& graph, const Links& links, const std::string& tensor) {
  const auto& readers = links.readers(tensor);
  // A head joins its scores with its boxes and parts them again, so the scores' range stands for the whole.
  const auto parts = [](const Node* node) { return node->is_any({"Split", "Slice"}); };
  if (!readers.empty() && std::ranges::all_of(readers, parts)) {
    for (const Node* reader : readers) {
      for (const std::string& part : reader->outputs) {
        if (const ValueRange range = range_read(graph, links, part); range.low > -endless) return {range.low, endless};
      }
    }
    return every_value;
  }
  ValueRange widest{endless, -endless};
  for (const Node* reader : readers) {
    const ValueRange range = range_read_by(graph, links, *reader, tensor);
    widest = {std::min(widest.low, range.low), std::max(widest.high, range.high)};
  }
  return readers.empty() ? every_value : widest;
}

Tensor within_range(const Tensor& got, const Tensor& wanted, const ValueRange& range) {
  if (got.bytes().data() == wanted.bytes().data() || (range.low == -endless && range.high == endless)) return got;
  const auto cut = [&](float value) { return static_cast<float>(std::clamp<double>(value, range.low, range.high)); };
  Tensor result(DType::float32, wanted.shape());
  std::ranges::transform(got.values<float>(), wanted.values<float>(), result.writable<float>().begin(),
                         [&](float made, float right) { return right + (cut(made) - cut(right)); });
  return result;
}

}  // namespace detquant
