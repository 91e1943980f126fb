#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "diagnose/layers/suspect.hpp"
#include "fp16/patterns.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Overflow and rounding have the same remedy.
constexpr const char* fp16_fix =
    "Keep this layer in FP32. `detquant quantize --precision fp16` finds such layers and does so";

float largest_of(const Tensor& tensor) {
  float largest = 0;
  for (const float value : tensor.values<float>()) largest = std::fmax(largest, std::abs(value));
  return largest;
}

/// The nodes of the spelled-out normalisation that the tensor is made in, if any.
std::vector<const Node*> norm_around(const Suspect& suspect) {
  const Study& study = suspect.study;
  const Links& links = study.source_links;
  const std::vector<const Node*> all =
      normalisation_nodes(study.source, links, trace_shapes(study.source, suspect.run.source_inputs));
  std::vector<const Node*> norm;
  const auto add = [&](const Node* node) {
    if (std::ranges::count(all, node) > 0 && std::ranges::count(norm, node) == 0) norm.push_back(node);
  };
  add(links.producer(suspect.deviation.source));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (std::size_t next = 0; next < norm.size(); ++next) {
    for (const std::string& input : norm[next]->inputs) add(links.producer(input));
    std::ranges::for_each(links.readers(norm[next]->output()), add);
  }
  return norm;
}

}  // namespace

std::optional<Explanation> explain_overflow(const Suspect& suspect) {
  if (suspect.deviation.error < 0.01) return std::nullopt;
  const auto count = std::ranges::count_if(suspect.got.values<float>(), [](float value) {
    return !std::isfinite(value) || std::abs(value) == largest_fp16;
  });
  const float largest = largest_of(suspect.wanted);
  const bool may_be_fp16 =
      !suspect.study.converted || std::ranges::any_of(suspect.study.converted->nodes, casts_to_fp16);
  if (count == 0 || !may_be_fp16) return std::nullopt;
  if (std::vector<const Node*> norm = norm_around(suspect); !norm.empty()) {
    return Explanation{"fp16_overflow",
                       fmt::format("it is part of a LayerNorm that is written out, whose squares reach {:.3g}. FP16 "
                                   "ends at 65504, so {} of them overflow, and those rows come out as zeros",
                                   largest, count),
                       "Keep all of the norm's nodes in FP32, as `detquant quantize --precision fp16` does, or export "
                       "with opset 17 or later, which makes it one node",
                       true,
                       ValueRange{-largest_fp16, largest_fp16},
                       std::move(norm)};
  }
  const std::string reach =
      largest > largest_fp16 ? fmt::format("its values reach {:.3g}", largest) : "a value inside it is too large";
  return Explanation{
      "fp16_overflow",
      fmt::format("{}, and FP16 ends at 65504, so {} of them overflow. Later layers only inherit the infinities", reach,
                  count),
      fp16_fix, true, ValueRange{-largest_fp16, largest_fp16}};
}

std::optional<Explanation> explain_fp16_rounding(const Suspect& suspect) {
  if (std::ranges::none_of(suspect.converted_nodes, [](const Node* node) { return casts_to_fp16(*node); }))
    return std::nullopt;
  const float largest = largest_of(suspect.wanted);
  return Explanation{"fp16_rounding",
                     fmt::format("its values reach {:.3g}, where FP16 moves in steps of {:.3g}", largest,
                                 std::fmax(0x1p-24, std::exp2(std::floor(std::log2(largest)) - 10))),
                     fp16_fix, true};
}

}  // namespace detquant
