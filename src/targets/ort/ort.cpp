// ONNX Runtime's CPU provider: uint8 activations, and int8 weights that are symmetric and scaled for each filter.

#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "runtime/trace.hpp"
#include "targets/target.hpp"

namespace detquant {
namespace {

NameSet fused_weights(const Graph& graph, const Tensors& /*sample*/) {
  NameSet weights;
  for (const Node& node : as_optimised(graph).nodes) {
    if (node.op == "QLinearConv" || node.op == "QGemm") weights.insert(node.inputs[3]);
  }
  return weights;
}

/// Measured on one AVX2 core.
constexpr Costs ort_costs{.integer = {.dense = 1. / 60, .depthwise = 1. / 10, .swish = 0.65, .other = 0.3},
                          .floating = {.dense = 1. / 35, .depthwise = 1. / 15, .swish = 0.75, .other = 0.3},
                          .gate = 0.4,
                          .conversion = 0.75,
                          .sigmoid = 0.33};

/// An accelerator's compiler takes each operator between a DQ and a Q, and trusts every scale that it reads. ONNX
/// Runtime stands in for it here, so its limits and times hold too.
Recipe for_accelerators(Recipe recipe) {
  recipe.rules.placement = QdqPlacement::around_all;
  recipe.rules.asymmetric_weights = recipe.rules.has_weight_only = false;
  recipe.rules.costs.sigmoid = 0;  // An accelerator looks up any activation function in the same time.
  recipe.float_passes = {widen_conv1d,    fold_relu_affine,  fold_focus,
                         gather_shuffles, dissolve_shuffles, split_convolutions};
  recipe.final_passes = {};
  return recipe;
}

}  // namespace

TargetSpec ort_target() {
  const Recipe recipe{
      .rules = {.float_ops = {"ConvTranspose"},
                .has_weight_only = true,
                .asymmetric_weights = true,
                .fewest_input_channels = 4,
                .pairs = {safe_pair_sum},
                .costs = ort_costs},
      .float_passes = {widen_conv1d, fold_relu_affine, fold_focus, gather_shuffles, split_convolutions, pad_channels,
                       merge_gathers},
      .final_passes = {gather_upsampling, unroll_softmax, spell_mish, fold_norm_gains, part_sums_from_norms},
      .integer_layers = fused_weights,
  };
  return {.id = Target::ort,
          .title = "ONNX Runtime",
          .recipe = recipe,
          .accelerator_recipe = for_accelerators(recipe),
          .exporting = {.has_sparse_heads = true}};
}

}  // namespace detquant
