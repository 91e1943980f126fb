// Qualcomm's NPU, through ONNX Runtime's QNN provider: unsigned activations of 8 or 16 bits with one scale each,
// symmetric int8 weights, and each operator between a DQ and a Q.
#include "runtime/qnn.hpp"

#include <algorithm>

#include "data/text.hpp"
#include "graph/operators.hpp"
#include "graph/output_values.hpp"
#include "metrics/distance.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/session.hpp"
#include "targets/target.hpp"

namespace detquant {
namespace {

/// Two runtimes round a sound 8-bit model differently, which leaves its outputs up to half of this apart.
constexpr double most_output_error = 0.3;

/// Nothing in it computes in float, so even the NPUs without FP16 should take it.
bool is_fully_integer(const Graph& graph) {
  const Links links(graph);
  const auto is_quantized = [&](const std::string& tensor) {
    const Node* reader = links.sole_reader(tensor);
    return reader && is_qdq(*reader);
  };
  return std::ranges::none_of(graph.outputs, [](const Value& output) { return size_of(output.dtype) > 1; }) &&
         std::ranges::all_of(graph.nodes, [&](const Node& node) {
           return is_qdq(node) || std::ranges::all_of(node.outputs, is_quantized);
         });
}

void try_on_npu(const ModelFile& model, QnnCheck& check) {
  Engine engine{Runtime::qnn};
  if (simulates_npu && is_fully_integer(model.graph)) engine.options["soc_model"] = "0";  // The oldest.
  const Session npu(model.graph, {.engine = engine});
  std::ranges::copy(npu.cpu_operators(), std::back_inserter(check.cpu_nodes));
  if (model.photos.empty()) return;
  const Session cpu(model.graph);
  const OutputValues values(model.graph);
  std::map<std::string, double> errors;
  for (const Tensors& photo : model.photos) {
    const Tensors got = values.of(npu.run(photo));
    for (const auto& [name, wanted] : values.of(cpu.run(photo)))
      errors[name] += relative_error(got.at(name).floats(), wanted.floats()) / static_cast<double>(model.photos.size());
  }
  check.images = model.photos.size();
  for (const auto& [name, error] : errors) check.output_error = std::max(check.output_error, error);
}

class QnnCompiler : public Compiler {
 public:
  Compiled compile(const std::vector<ModelFile>& models, const Companions& /*companions*/) const override {
    Compiled compiled{.qnn = QnnCheck{}};
    QnnCheck& check = *compiled.qnn;
    if (!is_installed(Runtime::qnn)) return compiled;
    check.compiler = qnn_name();
    try {
      for (const ModelFile& model : models) try_on_npu(model, check);
    } catch (const Error& error) {
      check.refusal = error.what();
    }
    const auto must_stay_on_npu = [](const ModelFile& model) { return is_fully_integer(model.graph); };
    if (!check.refusal.empty()) {
      compiled.refusal = "QNN cannot compile it for the NPU: " + check.refusal;
    } else if (!check.cpu_nodes.empty() && std::ranges::all_of(models, must_stay_on_npu)) {
      compiled.refusal = "QNN leaves some of its nodes to the CPU: " + first_few(check.cpu_nodes);
    } else if (!(check.output_error <= most_output_error)) {
      compiled.refusal =
          fmt::format("on the NPU an output is {:.0f}% off. `detquant compare --runtime qnn` finds where",
                      100 * check.output_error);
    }
    return compiled;
  }
};

/// Not measured. The NPU multiplies far faster than it moves tensors, and has no use for a float layer.
constexpr Costs qnn_costs{.integer = {.dense = 1. / 100, .depthwise = 1. / 15, .swish = 0.3, .other = 0.15},
                          .floating = {.dense = 1. / 25, .depthwise = 1. / 5, .swish = 1, .other = 0.5},
                          .gate = 0.15,
                          .conversion = 0.1};

}  // namespace

TargetSpec qnn_target() {
  const Recipe recipe{
      .rules = {.placement = QdqPlacement::around_all,
                // The NPU has no such limit. But ONNX Runtime's CPU provider validates the model, and may run it too.
                .pairs = {safe_pair_sum},
                .costs = qnn_costs,
                .has_int16 = true,
                .usual_int16_share = 0.25,
                .has_float_layers = false},
      .float_passes = {widen_conv1d, fold_relu_affine, fold_focus, gather_shuffles, dissolve_shuffles,
                       split_convolutions},
      .final_passes = {widen_depthwise_kernels, requantize_swish_logits},
  };
  return {.id = Target::qnn, .title = "QNN", .recipe = recipe, .compiler = std::make_shared<QnnCompiler>()};
}

}  // namespace detquant
