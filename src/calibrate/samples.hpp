#pragma once

#include <vector>

#include "core/workers.hpp"
#include "data/sources/image_set.hpp"
#include "detector/preprocess/image_input.hpp"
#include "execute/samples.hpp"

namespace detquant {

/// The images as the model's inputs, with augmented pictures among them.
Samples calibration_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                            bool may_augment);

/// For training: nearly all are new augmented pictures, without end.
Samples training_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                         bool may_augment);

/// The images, and then copies of them with other framing.
Samples held_out_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess);

/// Augmented pictures for validation, half as many as there are images. None for a model that takes more than a
/// picture.
std::vector<Image> varied_copies(const ImageSet& images, const ImageInput& input, const Workers& workers);

}  // namespace detquant
