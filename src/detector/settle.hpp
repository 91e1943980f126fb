#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"

namespace detquant {

constexpr std::size_t most_trial_images = 32;  ///< A trial holds all in memory, and runs each many times.

/// A random sample of the images for a trial. Empty if there are no sources.
ImageSet images_to_try(const std::vector<ImageSource>& sources, const Workers& workers, Warnings& warnings);

/// Whether images could change the head or the preprocessing.
bool needs_trial(const DetectorModel& detector, const PreprocessOptions& typed);

/// Settles how the model is read and how it is fed. The head becomes the reading that behaves like a detector on the
/// images. It is dropped if it fails there, or if it rests on a guess that they do not confirm; there may be none.
PreprocessChoice settle(DetectorModel& detector, const PreprocessOptions& typed, const ImageSet& images,
                        const Workers& workers, Warnings& warnings);

/// For a conversion of a settled model, which may be too broken for a trial of its own. Returns whether its outputs
/// have the same form, and so got the same reading.
bool read_like(DetectorModel& conversion, const DetectorModel& settled);

/// Whether such a conversion takes the settled model's preprocessing: its graph and metadata imply no other.
bool is_fed_like(const DetectorModel& conversion, const PreprocessChoice& own, const DetectorModel& settled,
                 const PreprocessChoice& settled_choice);

}  // namespace detquant
