#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"

namespace detquant {

constexpr std::size_t most_trial_images = 32;

/// A draw of enough for a trial. There need be no sources.
ImageSet images_to_try(const std::vector<ImageSource>& sources, const Workers& workers, Warnings& warnings);

/// Each setting comes from the flags, else the description, else the metadata, else a trial on the images, which
/// starts from what the head's family is usually trained with. With no images, or an unknown head, there is no trial.
PreprocessChoice choose_preprocess(const Detector& detector, const PreprocessOptions& typed, const ImageSet& images,
                                   const Workers& workers, Warnings& warnings);

}  // namespace detquant
