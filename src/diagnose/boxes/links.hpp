#pragma once

#include <array>
#include <cmath>

#include "diagnose/boxes/sighting.hpp"

namespace detquant {

struct Centred {
  double x, y, width, height;

  explicit Centred(const Box& box)
      : x((box.left + box.right) / 2),
        y((box.top + box.bottom) / 2),
        width(box.right - box.left),
        height(box.bottom - box.top) {}
  double distance(const Centred& other) const { return std::hypot(x - other.x, y - other.y); }
};

/// A reported box, and the source's candidates that have its class and score.
struct BoxLink {
  Size image;
  Box reported;              ///< On the image.
  Centred got;               ///< In the model's input, as are the rest.
  bool is_clipped = false;   ///< It ends at the image's border, so its true centre and size are lost.
  std::vector<Box> options;  ///< Nearest first.

  Centred wanted() const { return Centred(options.front()); }
  std::array<double, 2> ratios() const { return {got.width / wanted().width, got.height / wanted().height}; }

  /// One of the options becomes the reported box when it goes back to the image in this way.
  bool matches(const std::function<Box(const Box&)>& restore) const;
};

using BoxLinks = std::vector<BoxLink>;

BoxLinks link_by_score(const std::vector<Sighting>& sightings, const Scorer& scorer, const Preprocess& preprocess);

}  // namespace detquant
