// OpenCV's fixed-point arithmetic, step for step: weights of 11 bits, rows first, and the same truncations.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/fail.hpp"
#include "data/images/prepare.hpp"

namespace detquant {
namespace {

/// The two source pixels around one pixel of the result.
struct Tap {
  int first = 0;
  int second = 0;
  std::int16_t first_weight = 0;
  std::int16_t second_weight = 0;
};

std::vector<Tap> taps_for(int from, int to) {
  const auto fixed_point = [](float weight) { return static_cast<std::int16_t>(std::lrint(weight * 2048)); };
  const double step = 1 / (static_cast<double>(to) / from);
  std::vector<Tap> taps;
  for (int index = 0; index < to; ++index) {
    const auto position = static_cast<float>((index + 0.5) * step - 0.5);
    const auto before = static_cast<int>(std::floor(position));
    const float part = position - static_cast<float>(before);
    taps.push_back({std::clamp(before, 0, from - 1), std::clamp(before + 1, 0, from - 1), fixed_point(1 - part),
                    fixed_point(part)});
  }
  return taps;
}

/// One source row at the new width, with 7 fractional bits.
struct ScaledRow {
  int source = -1;
  std::vector<std::int16_t> values;
};

void scale_row(const Image& image, int y, std::span<const Tap> columns, ScaledRow& row) {
  if (std::exchange(row.source, y) == y) return;
  row.values.resize(columns.size() * 3);
  const std::uint8_t* pixels = &image.rgb[std::size_t{3} * image.width * y];
  std::int16_t* out = row.values.data();
  for (const Tap tap : columns) {
    const std::uint8_t* left = pixels + std::size_t{3} * tap.first;
    const std::uint8_t* right = pixels + std::size_t{3} * tap.second;
    for (int channel = 0; channel < 3; ++channel) {
      *out++ = static_cast<std::int16_t>((left[channel] * tap.first_weight + right[channel] * tap.second_weight) >> 4);
    }
  }
}

void blend_rows(std::span<const std::int16_t> upper, std::span<const std::int16_t> lower, Tap tap, std::uint8_t* out) {
  for (std::size_t index = 0; index < upper.size(); ++index) {
    out[index] = ((upper[index] * tap.first_weight >> 16) + (lower[index] * tap.second_weight >> 16) + 2) >> 2;
  }
}

}  // namespace

Image resize(const Image& image, Size size) {
  if (size.width <= 0 || size.height <= 0) fail("cannot resize an image to {}x{}", size.width, size.height);
  if (size == Size{image.width, image.height}) return image;
  const std::size_t row_size = std::size_t{3} * size.width;
  Image result{size.width, size.height, std::vector<std::uint8_t>(row_size * size.height)};
  const std::vector<Tap> columns = taps_for(image.width, size.width);
  ScaledRow upper;
  ScaledRow lower;
  std::uint8_t* out = result.rgb.data();
  for (const Tap& tap : taps_for(image.height, size.height)) {
    if (lower.source == tap.first) std::swap(upper, lower);
    scale_row(image, tap.first, columns, upper);
    scale_row(image, tap.second, columns, lower);
    blend_rows(upper.values, lower.values, tap, out);
    out += row_size;
  }
  return result;
}

}  // namespace detquant
