// Conv -> Q -> DQ -> Sigmoid -> Mul   becomes   Conv -> Q -> DQ -> Q -> DQ -> Sigmoid -> Mul
// with 16 bits on feature maps of a few heights. Qualcomm's compiler fuses the first form into one kernel, which gives
// wrong rows at just those heights, as of onnxruntime-qnn 2.7.
#include "graph/operators.hpp"
#include "graph/qdq.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

/// Of the heights from 1 to 48, those that were wrong.
constexpr std::int64_t lowest_wrong_height = 9;
constexpr std::int64_t highest_wrong_height = 12;
/// Past 12, a sigmoid rounds to 0 or 1 even with 16 bits.
constexpr QParams wide_logit_qparams{12.F / 32768, quint16.middle()};

}  // namespace

void requantize_swish_logits(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  for (Node& node : graph.nodes) {
    const Node* maker = node.is("Sigmoid") ? links.producer(node.inputs[0]) : nullptr;
    if (!maker || !maker->is("DequantizeLinear") || links.readers(node.inputs[0]).size() < 2) continue;
    const auto& [dtype, shape] = shapes.at(maker->inputs[0]);
    if (dtype == DType::uint16 && shape.size() == 4 && shape[2] >= lowest_wrong_height &&
        shape[2] <= highest_wrong_height)
      node.inputs[0] = Qdq{builder, quint16}.fake_quantize(node.inputs[0], wide_logit_qparams);
  }
  builder.finish();
}

}  // namespace detquant
