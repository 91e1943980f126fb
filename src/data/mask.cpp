#include "data/mask.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace detquant {
namespace {

// In the text of an RLE, each letter from '0' on holds five bits of a signed number, the lowest first.
constexpr int rle_bits = 5;
constexpr int rle_sign = 1 << (rle_bits - 1);  ///< In the last letter.
constexpr int rle_more = 1 << rle_bits;        ///< Another letter follows.
/// From this one on, a length is stored as its difference from the one two before.
constexpr std::size_t first_rle_difference = 3;
constexpr int most_rle_bits = 40;  ///< More than any image has pixels.

std::int64_t pixels_in(Size size) { return std::int64_t{size.width} * size.height; }

/// The first pixel whose middle is not before this coordinate.
std::int64_t pixel_from(double coordinate, int side) {
  return static_cast<std::int64_t>(std::clamp<double>(std::ceil(coordinate - 0.5), 0, side));
}

}  // namespace

void Mask::add(std::int64_t begin, std::int64_t end) {
  if (begin >= end) return;
  if (!runs.empty() && begin <= runs.back().end) {
    runs.back().end = std::max(runs.back().end, end);
  } else {
    runs.push_back({begin, end});
  }
}

double Mask::area() const {
  std::int64_t total = 0;
  for (const auto& [begin, end] : runs) total += end - begin;
  return static_cast<double>(total);
}

double intersection(const Mask& first, const Mask& second) {
  std::int64_t total = 0;
  auto one = first.runs.begin();
  auto other = second.runs.begin();
  while (one != first.runs.end() && other != second.runs.end()) {
    total += std::max<std::int64_t>(0, std::min(one->end, other->end) - std::max(one->begin, other->begin));
    ++(one->end < other->end ? one : other);
  }
  return static_cast<double>(total);
}

Mask mask_of(std::span<const Polygon> polygons, Size size) {
  std::vector<Mask::Run> runs;
  for (const Polygon& corners : polygons) {
    // Each column is crossed an even number of times, so in order the crossings pair up.
    std::vector<std::int64_t> crossings;
    for (std::size_t at = 0; at + 1 < corners.size(); at += 2) {
      const std::size_t next = at + 3 < corners.size() ? at + 2 : 0;
      const auto [left, right] = std::minmax(corners[at], corners[next]);
      for (std::int64_t x = pixel_from(left, size.width); x < pixel_from(right, size.width); ++x) {
        const double share = (static_cast<double>(x) + 0.5 - corners[at]) / (corners[next] - corners[at]);
        crossings.push_back(x * size.height +
                            pixel_from(std::lerp(corners[at + 1], corners[next + 1], share), size.height));
      }
    }
    std::ranges::sort(crossings);
    for (std::size_t at = 0; at + 1 < crossings.size(); at += 2) runs.push_back({crossings[at], crossings[at + 1]});
  }
  std::ranges::sort(runs, {}, &Mask::Run::begin);
  Mask mask{size};
  for (const auto& [begin, end] : runs) mask.add(begin, end);
  return mask;
}

Mask mask_of(std::span<const std::int64_t> lengths, Size size) {
  Mask mask{size};
  std::int64_t place = 0;
  for (std::size_t index = 0; index < lengths.size(); place += lengths[index++]) {
    if (lengths[index] < 0 || lengths[index] > pixels_in(size) - place)
      fail("the runs of its mask do not fit its size of {}x{}", size.width, size.height);
    if (index % 2 == 1) mask.add(place, place + lengths[index]);
  }
  return mask;
}

Mask resized(const Mask& mask, Size size) {
  if (mask.size == size) return mask;
  const std::int64_t height = mask.size.height;
  const auto row = [&](std::int64_t old) {
    return pixel_from(static_cast<double>(old * size.height) / height, size.height);
  };
  Mask result{size};
  for (std::int64_t x = 0; x < size.width; ++x) {
    const std::int64_t top = (2 * x + 1) * mask.size.width / (2 * std::int64_t{size.width}) * height;
    auto run = std::ranges::upper_bound(mask.runs, top, {}, &Mask::Run::end);
    for (; run != mask.runs.end() && run->begin < top + height; ++run)
      result.add(x * size.height + row(std::max(run->begin, top) - top),
                 x * size.height + row(std::min(run->end - top, height)));
  }
  return result;
}

std::string to_rle_text(const Mask& mask) {
  std::vector<std::int64_t> lengths;
  std::int64_t place = 0;
  for (const auto& [begin, end] : mask.runs) {
    lengths.insert(lengths.end(), {begin - place, end - begin});
    place = end;
  }
  if (place < pixels_in(mask.size)) lengths.push_back(pixels_in(mask.size) - place);
  std::string text;
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    std::int64_t rest = lengths[index] - (index >= first_rle_difference ? lengths[index - 2] : 0);
    for (bool is_last = false; !is_last; rest >>= rle_bits) {
      is_last = rest >= -rle_sign && rest < rle_sign;
      text += static_cast<char>('0' + (rest & (rle_more - 1)) + (is_last ? 0 : rle_more));
    }
  }
  return text;
}

std::vector<std::int64_t> read_rle_text(std::string_view text) {
  std::vector<std::int64_t> lengths;
  std::int64_t number = 0;
  int bits = 0;
  for (const char letter : text) {
    const int part = letter - '0';
    if (part < 0 || part >= 2 * rle_more || bits >= most_rle_bits) fail("the \"counts\" of its mask are damaged");
    number += std::int64_t{part % rle_more} << bits;
    bits += rle_bits;
    if (part >= rle_more) continue;
    if (part >= rle_sign) number -= std::int64_t{1} << bits;
    if (lengths.size() >= first_rle_difference) number += lengths[lengths.size() - 2];
    if (number < 0 || number >> most_rle_bits > 0) fail("the \"counts\" of its mask are damaged");
    lengths.push_back(number);
    number = bits = 0;
  }
  return lengths;
}

}  // namespace detquant
