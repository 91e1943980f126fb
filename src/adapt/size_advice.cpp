#include "adapt/size_advice.hpp"

#include <algorithm>
#include <cmath>

namespace detquant {
namespace {

/// Less is not worth giving up a drop-in input for.
constexpr double least_saving = 0.2;

}  // namespace

void advise_on_size(const DetectorModel& detector, const Preprocess& preprocess, const ImageSet& images,
                    Warnings& warnings) {
  if (!detector.head || detector.head->summary.strides.empty() || detector.head->summary.normalised == true ||
      preprocess.fit == Fit::stretch || detector.input.data)
    return;
  const Size input = detector.input.size;
  const double stride = std::ranges::max(detector.head->summary.strides);
  const auto saving = [&](Size size) {
    return 1 - static_cast<double>(size.width) * size.height / input.width / input.height;
  };
  Size needed{0, 0};
  for (const ImageRef& reference : images) {
    const Image image = load_image(reference);
    const double gain =
        std::min(static_cast<double>(input.width) / image.width, static_cast<double>(input.height) / image.height);
    const auto side = [&](int pixels) {
      return static_cast<int>(stride * std::ceil(std::round(pixels * gain) / stride));
    };
    needed = {std::max(needed.width, side(image.width)), std::max(needed.height, side(image.height))};
    if (saving(needed) < least_saving) return;
  }
  warnings.push_back(fmt::format("for these photos {:.0f}% of the input is padding. --size {}x{} would save that work",
                                 100 * saving(needed), needed.width, needed.height));
}

}  // namespace detquant
