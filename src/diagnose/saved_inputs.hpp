#pragma once

#include "core/draft.hpp"
#include "core/job.hpp"
#include "detector/detector.hpp"
#include "detquant/compare.hpp"

namespace detquant {

/// Writes the model's inputs for the images in Polygraphy's format, and as one raw file each for trtexec.
/// `place` is a folder, or the name of the JSON file. The job says what may be replaced.
SavedInputs save_inputs(const DetectorModel& model, const Preprocess& preprocess, const ImageSet& images,
                        const std::filesystem::path& place, const Job& job, Draft& draft);

}  // namespace detquant
