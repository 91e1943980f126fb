#include "calibrate/kernels/histogram.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "calibrate/kernels/histogram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A float's exponent and first three bits of mantissa are its bin; this is that number for 2^-20.
constexpr int first_bin = (127 - 20) * 8;
constexpr int dropped_bits = 20;

bool add_to_histogram(Histogram& histogram, std::span<const float> values, std::span<const float> gradients) {
  // Bins are computed for this many values at once, in a buffer on the stack, and then counted one by one.
  constexpr std::size_t block = 256;
  constexpr int side = Histogram::side_bins;
  const hn::CappedTag<float, 16> floats;
  const hn::RebindToSigned<decltype(floats)> integers;
  const std::size_t lanes = hn::Lanes(floats);
  auto low = hn::Set(floats, histogram.low);
  auto high = hn::Set(floats, histogram.high);
  auto largest = hn::Zero(integers);
  std::array<std::int32_t, block> bins{};
  // Neighbours often share a bin. Taking turns among tallies keeps each increment from waiting for the last.
  constexpr std::size_t tallies = 4;
  std::array<std::array<std::uint32_t, Histogram::bins>, tallies> counts;  // NOLINT(*-member-init): see below
  // Clearing and summing them takes longer than counting a small plane does.
  const bool is_small = values.size() < Histogram::bins;
  if (!is_small) counts = {};
  for (std::size_t first = 0; first < values.size(); first += block) {
    const std::size_t count = std::min(block, values.size() - first);
    for (std::size_t at = 0; at < count; at += lanes) {
      const float* source = &values[first + at];
      const auto value = at + lanes <= count ? hn::LoadU(floats, source) : hn::LoadN(floats, source, count - at);
      low = hn::Min(low, value);
      high = hn::Max(high, value);
      const auto magnitude = hn::BitCast(integers, hn::Abs(value));
      largest = hn::Max(largest, magnitude);
      const auto rank = hn::Clamp(hn::Sub(hn::ShiftRight<dropped_bits>(magnitude), hn::Set(integers, first_bin)),
                                  hn::Zero(integers), hn::Set(integers, side - 1));
      const auto signed_rank = hn::Xor(rank, hn::BroadcastSignBit(hn::BitCast(integers, value)));
      hn::StoreU(hn::Add(signed_rank, hn::Set(integers, side)), integers, &bins[at]);
    }
    std::size_t at = 0;
    for (; is_small && at < count; ++at) ++histogram.counts[bins[at]];
    for (; at + tallies <= count; at += tallies) {
      ++counts[0][bins[at]];
      ++counts[1][bins[at + 1]];
      ++counts[2][bins[at + 2]];
      ++counts[3][bins[at + 3]];
    }
    for (; at < count; ++at) ++counts[0][bins[at]];
    if (gradients.empty()) continue;
    for (at = 0; at < count; ++at) histogram.weights[bins[at]] += gradients[first + at] * gradients[first + at];
  }
  for (std::size_t bin = 0; !is_small && bin < Histogram::bins; bin += lanes) {
    auto sum = hn::Zero(integers);
    for (const auto& tally : counts)
      sum = hn::Add(sum, hn::LoadU(integers, reinterpret_cast<const std::int32_t*>(&tally[bin])));
    hn::StoreU(hn::Add(hn::LoadU(floats, &histogram.counts[bin]), hn::ConvertTo(floats, sum)), floats,
               &histogram.counts[bin]);
  }
  histogram.low = hn::ReduceMin(floats, low);
  histogram.high = hn::ReduceMax(floats, high);
  return hn::ReduceMax(integers, largest) < std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(add_to_histogram);

bool Histogram::add(std::span<const float> values, std::span<const float> gradients) {
  return HWY_DYNAMIC_DISPATCH(add_to_histogram)(*this, values, gradients);
}

float Histogram::centre(std::size_t bin) const {
  const bool negative = bin < side_bins;
  const auto rank = static_cast<std::uint32_t>(negative ? side_bins - 1 - bin : bin - side_bins);
  if (rank == 0) return 0;
  if (rank == side_bins - 1) return negative ? low : high;
  const auto middle =
      std::bit_cast<float>((2 * (rank + HWY_NAMESPACE::first_bin) + 1) << (HWY_NAMESPACE::dropped_bits - 1));
  return std::clamp(negative ? -middle : middle, low, high);
}

}  // namespace detquant
#endif
