#include "autograd/kernels/adam.hpp"

#include <algorithm>
#include <cmath>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "autograd/kernels/adam.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void move_values(AdamState state, std::span<const float> gradients, std::size_t step, float rate, float floor) {
  // The usual decays. The long one matters here: clipping gives rare, large gradients, which must keep their weight.
  constexpr float mean_decay = 0.9F;
  constexpr float square_decay = 0.999F;
  const hn::ScalableTag<float> floats;
  const auto steps = static_cast<float>(step);
  const auto mean_gain = hn::Set(floats, rate / (1 - std::pow(mean_decay, steps)));
  const auto square_gain = hn::Set(floats, 1 / (1 - std::pow(square_decay, steps)));
  for (std::size_t at = 0; at < gradients.size(); at += hn::Lanes(floats)) {
    const std::size_t left = gradients.size() - at;
    const auto gradient = hn::LoadN(floats, &gradients[at], left);
    const auto running = [&](float* place, auto sample, float decay) HWY_ATTR {
      const auto mean = hn::MulAdd(hn::Sub(hn::LoadN(floats, place, left), sample), hn::Set(floats, decay), sample);
      hn::StoreN(mean, floats, place, left);
      return mean;
    };
    const auto mean = running(&state.means[at], gradient, mean_decay);
    const auto square = running(&state.squares[at], hn::Mul(gradient, gradient), square_decay);
    const auto move = hn::Div(mean, hn::Add(hn::Sqrt(hn::Mul(square, square_gain)), hn::Set(floats, floor)));
    hn::StoreN(hn::NegMulAdd(move, mean_gain, hn::LoadN(floats, &state.values[at], left)), floats, &state.values[at],
               left);
  }
}

std::vector<std::size_t> find_nonzero(std::span<const float> values) {
  const hn::ScalableTag<float> floats;
  std::vector<std::size_t> places;
  for (std::size_t first = 0; first < values.size(); first += hn::Lanes(floats)) {
    const std::size_t count = std::min(hn::Lanes(floats), values.size() - first);
    if (hn::AllFalse(floats, hn::Gt(hn::Abs(hn::LoadN(floats, &values[first], count)), hn::Set(floats, 0.5F))))
      continue;
    for (std::size_t at = first; at < first + count; ++at) {
      if (std::abs(values[at]) > 0.5F) places.push_back(at);
    }
  }
  return places;
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(move_values);
HWY_EXPORT(find_nonzero);

void adam_step(AdamState state, std::span<const float> gradients, std::size_t step, float rate, float floor) {
  HWY_DYNAMIC_DISPATCH(move_values)(state, gradients, step, rate, std::max(floor, 0x1p-60F));
}

std::vector<std::size_t> nonzero_when_rounded(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(find_nonzero)(values);
}

}  // namespace detquant
#endif
