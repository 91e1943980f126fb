#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "diagnose/layers/suspect.hpp"
#include "passes/storage/fp16.hpp"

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
