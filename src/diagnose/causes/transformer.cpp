// What one 8-bit scale does to the tensors that only transformers have.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "detector/queries.hpp"
#include "diagnose/layers/common_form.hpp"
#include "diagnose/layers/suspect.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// A logit that is off by half of this changes its weight by a quarter.
constexpr float coarsest_logit_step = 0.5F;
/// A channel this many times as wide as the median one takes three bits from it.
constexpr float outlier_ratio = 8;
/// With more than one in so many, they are no outliers: the channels merely differ.
constexpr std::size_t channels_for_each_outlier = 16;
constexpr std::size_t most_channels_listed = 4;  ///< As many as the sentence has room for.

/// The coarsest step among the roundings since the last tensors that both models have, or 0.
float coarsest_step(const Suspect& suspect) {
  float step = 0;
  for (const Node* node : suspect.converted_nodes) {
    const auto qparams = node->is("QuantizeLinear") ? qparams_of(*suspect.study.converted, *node) : std::nullopt;
    if (qparams) step = std::max(step, qparams->scale);
  }
  return step;
}

/// A matrix product reads it or has made it, so its channels come last.
bool holds_rows(const Links& links, const std::string& tensor) {
  const auto multiplies = [](const Node* node) {
    return node && node->is_any({"MatMul", "Gemm", "LayerNormalization"});
  };
  const Node* maker = links.producer(tensor);
  const auto is_product = [&](const std::string& input) { return multiplies(links.producer(input)); };
  return std::ranges::any_of(links.readers(tensor), multiplies) || multiplies(maker) ||
         (maker && maker->is("Add") && std::ranges::any_of(maker->inputs, is_product));
}

}  // namespace

std::optional<Explanation> explain_quantized_mask(const Suspect& suspect) {
  const Node* softmax = suspect.source_node({"Softmax"});
  const float step = coarsest_step(suspect);
  if (!softmax || step < coarsest_logit_step) return std::nullopt;
  const Tensor logits = suspect.source_value(softmax->inputs[0], suspect.study.preprocess);
  if (!is_masked(logits)) return std::nullopt;
  return Explanation{
      .cause = "quantized_mask",
      .message = fmt::format("attention's logits in '{}' share one 8-bit scale with a mask of {:.3g}, so they move in "
                             "steps of {:.3g}, and the Softmax no longer tells them apart",
                             softmax->inputs[0], std::ranges::min(logits.values<float>()), step),
      .fix = "Leave the mask's node and the Softmax in float, as `detquant quantize` does",
      .is_rounding = true,
      .more_nodes = suspect.source_nodes};
}

std::optional<Explanation> explain_quantized_positions(const Suspect& suspect) {
  const float step = coarsest_step(suspect);
  const Graph& source = suspect.study.source;
  const NameSet positions = step > 0 ? sampling_positions(source) : NameSet{};
  if (!positions.contains(suspect.deviation.source)) return std::nullopt;
  std::vector<const Node*> nodes;
  for (const Node& node : source.nodes) {
    if (positions.contains(node.output()) || node.is("GridSample")) nodes.push_back(&node);
  }
  return Explanation{
      .cause = "quantized_positions",
      .message = fmt::format("it becomes the positions at which a GridSample reads its features. In 8 bits it moves in "
                             "steps of {:.3g}, so the queries look in the wrong places",
                             step),
      .fix = "Leave all nodes between the linear layers and each GridSample in float, as `detquant quantize` does",
      .is_rounding = true,
      .more_nodes = std::move(nodes)};
}

std::optional<Explanation> explain_outlier_channels(const Suspect& suspect) {
  const float step = coarsest_step(suspect);
  if (step == 0 || !holds_rows(suspect.study.source_links, suspect.deviation.source) ||
      !suspect.study.counterparts.at(suspect.deviation.converted).mapping.channels.empty())
    return std::nullopt;
  const std::span<const float> values = suspect.wanted.values<float>();
  const std::span<const float> got = suspect.got.values<float>();
  std::vector<float> reaches(suspect.wanted.shape().back());
  for (std::size_t at = 0; at < values.size(); ++at) {
    // A larger error is from clipping, or from the weights.
    if (std::abs(got[at] - values[at]) > step) return std::nullopt;
    reaches[at % reaches.size()] = std::max(reaches[at % reaches.size()], std::abs(values[at]));
  }
  std::vector<float> sorted = reaches;
  std::ranges::sort(sorted);
  const float median = sorted[sorted.size() / 2];
  std::vector<std::size_t> outliers;
  for (std::size_t channel = 0; channel < reaches.size(); ++channel) {
    if (reaches[channel] > outlier_ratio * median) outliers.push_back(channel);
  }
  const std::size_t count = outliers.size();
  if (count == 0 || count * channels_for_each_outlier > reaches.size()) return std::nullopt;
  outliers.resize(std::min(count, most_channels_listed));
  return Explanation{
      .cause = "outlier_channels",
      .message =
          fmt::format("{} of its {} channels ({}{}) reach{} {:.3g} and set the one scale. Half of the others stay "
                      "under {:.3g}, which leaves them {:g} levels",
                      count, reaches.size(), fmt::join(outliers, ", "), count > outliers.size() ? ", ..." : "",
                      count == 1 ? "es" : "", sorted.back(), median, std::ceil(2 * median / step)),
      .fix =
          "Move those channels' size into the weights that read them, as SmoothQuant and `detquant quantize` do, or "
          "leave these nodes in float",
      .is_rounding = true};
}

}  // namespace detquant
