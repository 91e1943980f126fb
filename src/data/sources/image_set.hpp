#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "core/workers.hpp"
#include "detquant/sources.hpp"

namespace detquant {

class ScratchFolder;

/// A frame of a video, kept on disk for as long as any set holds one.
struct StoredFrame {
  std::filesystem::path file;
  std::shared_ptr<const ScratchFolder> folder;
};

/// Single images, each a file, pixels that the caller's sources own, or a frame. A file is decoded each time it is
/// loaded.
using ImageRef = std::variant<std::filesystem::path, const Image*, StoredFrame>;
using ImageSet = std::vector<ImageRef>;

/// Which images of a data.yaml. Where it has no `train`, that is its `val`.
enum class Split { train, val };

/// What to take from sources that offer a choice. The defaults suit a trial of the preprocessing.
struct ImageNeed {
  Split split = Split::train;
  std::size_t frames = 32;  ///< From all videos together.
  bool labelled = false;    ///< Frames have no labels, so videos beside images are left out.
};

/// Fails unless the size fits the bytes. `index` is its place among the sources.
void check_pixels(const Image& image, std::size_t index);

/// Files in order of name and with none twice, then frames, then images in memory. Fails if there is no image.
ImageSet find_images(const std::vector<ImageSource>& sources, const ImageNeed& need, Warnings& warnings);

/// Up to `count` images that decode, in a seeded random order. Warns of those it skips, and fails if none is left.
ImageSet draw_images(const ImageSet& images, std::size_t count, const Workers& workers, Warnings& warnings);

/// The images that decode, in their order. Warns of the others, and fails if none is left.
ImageSet readable_images(const ImageSet& images, const Workers& workers, Warnings& warnings);

Image load_image(const ImageRef& image);

}  // namespace detquant
