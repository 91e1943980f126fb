#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// Says which --size to ask for, if all the photos have one shape and much of the input is padding for them.
void advise_on_size(const DetectorModel& detector, const Preprocess& preprocess, const ImageSet& images,
                    Warnings& warnings);

}  // namespace detquant
