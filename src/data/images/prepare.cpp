#include "data/images/prepare.hpp"

#include <hwy/base.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace detquant {
namespace {

/// Where the image lies in the model's input.
struct Placement {
  Size size;
  int left = 0;
  int top = 0;
};

Placement place(Size original, const Preprocess& preprocess) {
  const Size canvas = preprocess.size;
  if (preprocess.fit == Fit::stretch) return {canvas};
  const double gain = std::min(static_cast<double>(canvas.width) / original.width,
                               static_cast<double>(canvas.height) / original.height);
  // Ties round to even, as in the Python that trains these models.
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::lrint(side * gain))); };
  const Size size{scaled(original.width), scaled(original.height)};
  if (preprocess.fit == Fit::corner) return {size};
  return {size, (canvas.width - size.width) / 2, (canvas.height - size.height) / 2};
}

/// Overwrites all three channels with the brightness, by OpenCV's weights.
void make_grey(Image& image) {
  for (std::size_t at = 0; at < image.rgb.size(); at += 3) {
    std::uint8_t* pixel = &image.rgb[at];
    std::fill_n(pixel, 3, (pixel[0] * 9798 + pixel[1] * 19235 + pixel[2] * 3735 + 16384) >> 15);
  }
}

template <typename T>
T stored_as(float value) {
  if constexpr (std::is_same_v<T, hwy::float16_t>) {
    return hwy::F16FromF32(value);
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    return static_cast<T>(std::lrint(std::clamp<float>(value, Limits::min(), Limits::max())));
  } else {
    return value;
  }
}

template <typename T>
Tensor normalise(const Image& fitted, const Placement& at, const Preprocess& preprocess, const PixelFormat& format) {
  const std::int64_t width = preprocess.size.width;
  const std::int64_t height = preprocess.size.height;
  const int channels = format.channels;
  Tensor tensor(format.dtype, format.shape(1, preprocess.size));
  const std::int64_t pixel_step = format.channels_last ? channels : 1;
  const std::int64_t channel_step = format.channels_last ? 1 : width * height;
  for (int channel = 0; channel < channels; ++channel) {
    std::array<T, 256> table{};
    for (int level = 0; level < 256; ++level) {
      const float value = (static_cast<float>(level) - preprocess.mean[channel]) / preprocess.std[channel];
      table[level] = stored_as<T>(format.qparams ? value / format.qparams->scale + format.qparams->zero_point : value);
    }
    T* plane = reinterpret_cast<T*>(tensor.writable_bytes().data()) + channel * channel_step;
    const auto pad = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t pixel = begin; pixel < end; ++pixel) plane[pixel * pixel_step] = table[padding_grey];
    };
    const std::uint8_t* source = fitted.rgb.data() + (preprocess.bgr ? 2 - channel : channel);
    std::int64_t written = 0;
    for (std::int64_t y = 0; y < at.size.height; ++y) {
      const std::int64_t first = (at.top + y) * width + at.left;
      pad(written, first);
      written = first + at.size.width;
      T* row = plane + first * pixel_step;
      const std::uint8_t* levels = source + y * at.size.width * 3;
      for (std::int64_t x = 0; x < at.size.width; ++x) row[x * pixel_step] = table[levels[x * 3]];
    }
    pad(written, width * height);
  }
  return tensor;
}

}  // namespace

Tensor prepare_image(const Image& image, const Preprocess& preprocess, const PixelFormat& format) {
  const Size canvas = preprocess.size;
  if (canvas.width <= 0 || canvas.height <= 0) fail("cannot fit an image to {}x{}", canvas.width, canvas.height);
  if (format.channels != 1 && format.channels != 3) fail("an image input has 1 or 3 channels, not {}", format.channels);
  const Placement at = place({image.width, image.height}, preprocess);
  Image fitted = resize(image, at.size);
  if (format.channels == 1) make_grey(fitted);
  switch (format.dtype) {
    case DType::float32:
      return normalise<float>(fitted, at, preprocess, format);
    case DType::float16:
      return normalise<hwy::float16_t>(fitted, at, preprocess, format);
    case DType::uint8:
      return normalise<std::uint8_t>(fitted, at, preprocess, format);
    case DType::int8:
      return normalise<std::int8_t>(fitted, at, preprocess, format);
    default:
      fail("an image input is float32, float16, uint8 or int8, not {}", name_of(format.dtype));
  }
}

Image fit_image(const Image& image, const Preprocess& preprocess) {
  const Placement at = place({image.width, image.height}, preprocess);
  Image canvas = grey_image(preprocess.size);
  paste(resize(image, at.size), canvas, at.left, at.top);
  return canvas;
}

Image grey_image(Size size) {
  return {size.width, size.height, std::vector(std::size_t{3} * size.width * size.height, padding_grey)};
}

void paste(const Image& image, Image& canvas, int left, int top) {
  const int first = std::max(0, -left);
  const int end = std::min(image.width, canvas.width - left);
  for (std::int64_t row = std::max(0, -top); first < end && row < std::min(image.height, canvas.height - top); ++row) {
    std::copy_n(&image.rgb[3 * (row * image.width + first)], 3 * (end - first),
                &canvas.rgb[3 * ((top + row) * canvas.width + left + first)]);
  }
}

Box place_box(const Box& box, Size original, const Preprocess& preprocess) {
  const Placement at = place(original, preprocess);
  const auto x = [&](double position) { return position * at.size.width / original.width + at.left; };
  const auto y = [&](double position) { return position * at.size.height / original.height + at.top; };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

Box restore_box(const Box& box, Size original, const Preprocess& preprocess) {
  const Placement at = place(original, preprocess);
  const auto restore = [](double position, int offset, int fitted, double side) {
    return std::clamp((position - offset) * (side / fitted), 0.0, side);
  };
  const auto x = [&](double position) { return restore(position, at.left, at.size.width, original.width); };
  const auto y = [&](double position) { return restore(position, at.top, at.size.height, original.height); };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

}  // namespace detquant
