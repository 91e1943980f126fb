#include "algorithms/gptq/kernels/patches.hpp"

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/gptq/kernels/patches.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void gather_centred(std::span<const std::uint8_t> quantized, std::size_t first, std::span<const std::int32_t> offsets,
                    int zero_point, std::int16_t* out) {
  const hn::ScalableTag<std::int32_t> words;
  const hn::Rebind<std::int16_t, decltype(words)> shorts;
  const std::size_t lanes = hn::Lanes(words);
  const std::uint8_t* plane = &quantized[first];
  // A gather reads four bytes, so the last three quantized are left to the plain loop.
  const auto last_word = hn::Set(words, static_cast<std::int32_t>(quantized.size() - first) - 4);
  std::size_t at = 0;
  for (; at + lanes <= offsets.size(); at += lanes) {
    const auto offset = hn::LoadU(words, &offsets[at]);
    // Not ZeroIfNegative: with g++ 12 and Highway 1.4 on AVX2, it clears single bytes that are over 127.
    const auto inside = hn::Max(offset, hn::Zero(words));
    if (!hn::AllFalse(words, hn::Gt(inside, last_word))) break;
    const auto value =
        hn::And(hn::GatherOffset(words, reinterpret_cast<const std::int32_t*>(plane), inside), hn::Set(words, 0xFF));
    hn::StoreU(
        hn::DemoteTo(shorts, hn::IfThenElseZero(hn::Eq(offset, inside), hn::Sub(value, hn::Set(words, zero_point)))),
        shorts, out + at);
  }
  for (; at < offsets.size(); ++at)
    out[at] = static_cast<std::int16_t>(offsets[at] < 0 ? 0 : plane[offsets[at]] - zero_point);
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(gather_centred);

void gather_centred(std::span<const std::uint8_t> quantized, std::size_t first, std::span<const std::int32_t> offsets,
                    int zero_point, std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(gather_centred)(quantized, first, offsets, zero_point, out);
}

}  // namespace detquant
#endif
