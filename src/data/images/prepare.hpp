#pragma once

#include <optional>

#include "core/qparams.hpp"
#include "core/tensor.hpp"
#include "data/box.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// How a model stores its image input.
struct PixelFormat {
  DType dtype = DType::float32;  ///< float32, float16, uint8 or int8. Integers are rounded and saturate.
  bool channels_last = false;
  int channels = 3;                ///< 3, or 1 for grey.
  std::optional<QParams> qparams;  ///< The input's scale and zero point, if the model has them.

  /// A scale of 1 only turns bytes into floats, and the model scales them after that.
  bool takes_bytes() const { return size_of(dtype) == 1 && qparams.value_or(QParams{}) == QParams{}; }
  Shape shape(std::int64_t batch, Size size) const {
    return channels_last ? Shape{batch, size.height, size.width, channels}
                         : Shape{batch, channels, size.height, size.width};
  }
};

/// The model's input for one image, with a batch dimension of 1.
Tensor prepare_image(const Image& image, const Preprocess& preprocess, const PixelFormat& format);

/// The letterbox padding, with the value that YOLO's trainers use.
constexpr std::uint8_t padding_grey = 114;

/// The image as it lies in the model's input, before any scaling of its values.
Image fit_image(const Image& image, const Preprocess& preprocess);

Image grey_image(Size size);

/// Copies `image` onto `canvas` with its top left corner there. What falls outside is cut off.
void paste(const Image& image, Image& canvas, int left, int top);

/// Maps a box from the model's input back onto an image of size `original`, and clips it to that image.
Box restore_box(const Box& box, Size original, const Preprocess& preprocess);

/// The other way, and with no clipping.
Box place_box(const Box& box, Size original, const Preprocess& preprocess);

/// Bilinear, with the results of OpenCV's INTER_LINEAR, which is what most detectors were trained with.
Image resize(const Image& image, Size size);

Image mirrored(const Image& image);

}  // namespace detquant
