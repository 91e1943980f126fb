#include "calibrate/kernels/range_error.hpp"

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "calibrate/kernels/range_error.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

float sum_range_error(const WeightedValues& channel, RangeEnd low, RangeEnd high, float scale) {
  const hn::ScalableTag<float> floats;
  const std::size_t lanes = hn::Lanes(floats);
  const std::size_t count = channel.values.size();
  auto total = hn::Zero(floats);
  for (std::size_t at = 0; at < count; at += lanes) {
    const auto load = [&](const std::vector<float>& list) HWY_ATTR {
      return at + lanes <= count ? hn::LoadU(floats, &list[at]) : hn::LoadN(floats, &list[at], count - at);
    };
    const auto value = load(channel.values);
    const auto below = hn::Lt(value, hn::Set(floats, low.value));
    const auto clipped = hn::Or(below, hn::Gt(value, hn::Set(floats, high.value)));
    const auto lost = hn::Sub(load(channel.effects),
                              hn::IfThenElse(below, hn::Set(floats, low.effect), hn::Set(floats, high.effect)));
    // Zero is exact, so a value near it is off by no more than itself.
    const auto rounding = hn::Min(hn::Mul(value, value), hn::Set(floats, scale * scale / 12));
    total =
        hn::MulAdd(load(channel.rounding_weights), rounding,
                   hn::Add(total, hn::IfThenElseZero(clipped, hn::Mul(load(channel.weights), hn::Mul(lost, lost)))));
  }
  return hn::ReduceSum(floats, total);
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(sum_range_error);

float range_error(const WeightedValues& channel, RangeEnd low, RangeEnd high, float scale) {
  return HWY_DYNAMIC_DISPATCH(sum_range_error)(channel, low, high, scale);
}

}  // namespace detquant
#endif
