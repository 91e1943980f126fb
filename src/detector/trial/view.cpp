#include "detector/trial/view.hpp"

#include <algorithm>
#include <cmath>

#include "data/images/prepare.hpp"

namespace detquant {
namespace {

int pixels_of(double share, int side) { return static_cast<int>(std::lround(share * side)); }

Size copy_size(const View& view, Size input) {
  return {std::max(1, pixels_of(view.scale, input.width)), std::max(1, pixels_of(view.scale, input.height))};
}

}  // namespace

Image View::of(const Image& input) const {
  const Size size{input.width, input.height};
  const Image copy = resize(input, copy_size(*this, size));
  Image canvas = grey_image(size);
  paste(mirror ? mirrored(copy) : copy, canvas, pixels_of(left, size.width), pixels_of(top, size.height));
  return canvas;
}

Box View::restore(const Box& box, Size input) const {
  const Size copy = copy_size(*this, input);
  const auto x = [&](double place) { return (place - pixels_of(left, input.width)) * input.width / copy.width; };
  const auto y = [&](double place) { return (place - pixels_of(top, input.height)) * input.height / copy.height; };
  if (mirror) return {input.width - x(box.right), y(box.top), input.width - x(box.left), y(box.bottom)};
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

}  // namespace detquant
