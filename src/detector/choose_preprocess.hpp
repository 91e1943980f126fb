#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"

namespace detquant {

/// Each setting comes from the flags, else from the metadata, else from a trial on the images, which starts from what
/// the head's family is usually trained with. With no images, or an unknown head, there is no trial.
PreprocessChoice choose_preprocess(const Detector& detector, const PreprocessOptions& flags, const ImageSet& images,
                                   const Workers& workers, Warnings& warnings);

}  // namespace detquant
