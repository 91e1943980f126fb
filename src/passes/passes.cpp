#include "passes/passes.hpp"

#include <algorithm>
#include <stdexcept>

#include "passes/normalise/normalise.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

struct ListedPass {
  const char* name;
  Pass pass;
};

/// Every pass, in the order in which they run.
const ListedPass all_passes[] = {
    // To one plain form.
    {"expand_integer_operators", expand_integer_operators},
    {"widen_fp16", widen_fp16},
    {"drop_dynamic_quantization", drop_dynamic_quantization},
    {"fold_constants", fold_constants},
    {"drop_identities", drop_identities},
    {"fold_padding", fold_padding},
    {"unify_hard_swish", unify_hard_swish},
    {"fold_affine", fold_affine},
    {"lower_opset", lower_opset},
    // Before quantization, so that it fits what will really run.
    {"widen_conv1d", widen_conv1d},
    {"fold_relu_affine", fold_relu_affine},
    {"fold_focus", fold_focus},
    {"gather_shuffles", gather_shuffles},
    {"dissolve_shuffles", dissolve_shuffles},
    {"split_convolutions", split_convolutions},
    {"pad_channels", pad_channels},
    {"merge_gathers", merge_gathers},
    // After it. They must not change what the weights were fitted to.
    {"gather_upsampling", gather_upsampling},
    {"unroll_softmax", unroll_softmax},
    {"spell_mish", spell_mish},
    {"fold_norm_gains", fold_norm_gains},
    {"part_sums_from_norms", part_sums_from_norms},
    {"drop_rounding_after_moves", drop_rounding_after_moves},
    {"sign_weights", sign_weights},
    {"sign_activations", sign_activations},
    {"widen_weights", widen_weights},
    {"widen_biases", widen_biases},
    {"spell_hard_sigmoids", spell_hard_sigmoids},
    {"widen_depthwise_kernels", widen_depthwise_kernels},
    {"requantize_swish_logits", requantize_swish_logits},
    // For the file that is written.
    {"spell_grid_sample", spell_grid_sample},
    {"spell_layer_norm", spell_layer_norm},
    {"spell_remainders", spell_remainders},
    {"simplify_node_names", simplify_node_names},
};

/// A pass replaces a constant and never writes into one, so the addresses of their values tell them apart.
bool is_unchanged(const Graph& before, const Graph& after) {
  const auto same_node = [](const Node& one, const Node& other) {
    return one.op == other.op && one.inputs == other.inputs && one.outputs == other.outputs;
  };
  const auto same_constant = [](const auto& one, const auto& other) {
    return one.first == other.first && one.second.bytes().data() == other.second.bytes().data();
  };
  return before.opset == after.opset && std::ranges::equal(before.nodes, after.nodes, same_node) &&
         std::ranges::equal(before.constants, after.constants, same_constant);
}

}  // namespace

Names run_passes(Graph& graph, const Passes& passes, const Tensors& sample) {
  for (const Pass& pass : passes) {
    if (std::ranges::count(all_passes, pass, &ListedPass::pass) == 0) throw std::logic_error("a pass is not listed");
  }
  Names fired;
  std::optional<Shapes> shapes;
  for (const auto& [name, pass] : all_passes) {
    if (std::ranges::count(passes, pass) == 0) continue;
    const Graph before = graph;
    if (pass.index() == 0) {
      std::get<0>(pass)(graph);
    } else {
      if (!shapes) shapes = trace_shapes(graph, sample);
      std::get<1>(pass)(graph, *shapes);
    }
    if (is_unchanged(before, graph)) continue;
    fired.emplace_back(name);
    shapes.reset();
  }
  return fired;
}

}  // namespace detquant
