#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace detquant {

/// An input or output of a model.
struct Port {
  std::string name;
  std::string dtype;
  std::vector<std::variant<std::int64_t, std::string>> shape;  ///< A dynamic dimension has its name, or "?".
  std::optional<double> scale;                                 ///< For 8-bit values.
  std::optional<int> zero_point;
  std::optional<std::string> layout;  ///< "NCHW" or "NHWC", for an image or a feature map.
  std::vector<double> value;          ///< What an input other than the image is fed: one number if all are alike.
  std::optional<std::string> source;  ///< For an input of a chain's part: the "PART.OUTPUT" that feeds it.
};

}  // namespace detquant
