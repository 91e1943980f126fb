#pragma once

#include <optional>
#include <string>

#include "data/images/prepare.hpp"
#include "data/sources/arrays.hpp"
#include "detquant/description.hpp"

namespace detquant {

/// An input that gets a new value for each sample.
struct Slot {
  std::string name;
  Shape shape;            ///< In one run.
  std::size_t batch = 1;  ///< The samples of one run.
  PixelFormat format;     ///< Its `channels` are 0 unless it could take a picture.

  bool takes_pixels() const { return format.channels > 0; }
  Size size() const {
    const std::size_t rows = format.channels_last ? 1 : 2;
    return {static_cast<int>(shape.at(rows + 1)), static_cast<int>(shape.at(rows))};
  }
  SampleShape sample() const {
    SampleShape one{name, shape, format.channels_last};
    if (batch > 1) one.shape[0] = 1;
    return one;
  }
};

using GivenInputs = std::map<std::string, InputSource>;

/// An image, with its place among the samples of a model that has several inputs.
struct NumberedImage : Image {
  std::size_t number = 0;
};

}  // namespace detquant
