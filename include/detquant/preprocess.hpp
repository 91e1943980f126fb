#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace detquant {

/// How an image is brought to the size of the model's input.
enum class Fit {
  letterbox,  ///< Keeps the proportions and centres the image on grey (114).
  corner,     ///< Keeps the proportions and puts the image at the top left, on grey.
  stretch,
};

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

/// The model's input is (pixel - mean) / std, with pixels in 0..255 and both lists in the model's channel order.
struct Preprocess {
  bool bgr = false;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{255, 255, 255};
  Fit fit = Fit::letterbox;
  Size size;
  bool operator==(const Preprocess&) const = default;
};

/// What the user knows of the preprocessing. The rest comes from the model's metadata, else from a trial on the images.
struct PreprocessOptions {
  std::vector<float> mean;  ///< One value, or one for each channel.
  std::vector<float> std;   ///< One value, or one for each channel.
  std::optional<bool> bgr;
  std::optional<Fit> fit;
  std::optional<Size> size;
};

/// The preprocessing in use, and where it came from.
struct PreprocessChoice {
  Preprocess preprocess;
  /// "flags", "description", "metadata", "trial", "family" where nothing could be tried, or "none" with no images.
  std::string source;
  bool close_call = false;  ///< The trial could not tell this convention from another.
  std::string evidence;     ///< One phrase for people.
};

}  // namespace detquant
