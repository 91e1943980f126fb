#pragma once

#include "data/box.hpp"
#include "detquant/compare.hpp"

namespace detquant {

struct ShownImage {
  std::string name;
  Image pixels;
  Detections source;
  Detections converted;
};

/// One page that needs no other file and runs no script. `preface` is plain text, and may be empty.
std::string to_html(const CompareResult& result, const std::vector<ShownImage>& images, const std::string& preface);

}  // namespace detquant
