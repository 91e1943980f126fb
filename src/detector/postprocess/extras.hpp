#pragma once

#include "data/box.hpp"
#include "detector/postprocess/decoder.hpp"

namespace detquant {

/// Takes what one image's candidates have beyond their boxes back to the pixels of that image.
class ExtraReader {
 public:
  /// The values may be those of a batch, whose rows then count through all its images.
  ExtraReader(const ExtraValues& values, Size image, const Preprocess& preprocess);

  std::optional<OrientedBox> oriented_box(std::size_t row) const;
  /// Gives it the key points and the mask of its row.
  void complete(Detection& detection) const;

 private:
  const ExtraValues& values_;
  Size image_;
  Size input_;
  Box placed_;  ///< The image within the input.
};

}  // namespace detquant
