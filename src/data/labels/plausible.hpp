#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "data/box.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct SizedLabels {
  std::size_t index = 0;
  std::filesystem::path file;
  Size size;
  std::optional<Size> labelled_size;
  GroundTruths ground_truths;
};

/// Scales the boxes of images that were resized after labelling, and leaves out a few that have another shape. Fails if
/// many have, or if the boxes cannot be pixels of these images.
void fit_labels_to_images(std::vector<SizedLabels>& images, const std::filesystem::path& labels, Warnings& warnings);

}  // namespace detquant
