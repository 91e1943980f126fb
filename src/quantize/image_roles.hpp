#pragma once

#include "data/labels.hpp"
#include "detector/detector.hpp"
#include "detquant/quantize.hpp"
#include "execute/samples.hpp"

namespace detquant {

/// Which images serve which purpose. None that gives a reported figure is used to make the model.
struct ImageRoles {
  ImageSet calibration;
  ImageSet check;
  LabelledImages search;  ///< Steers --max-drop.
  LabelledImages report;  ///< Gives the mAP lost.
};

ImageRoles assign_images(const QuantizeOptions& options, const std::vector<ImageSource>& images,
                         const Detector& detector, const Workers& workers, Warnings& warnings);

/// The images as the model's inputs. If there are few, their mirror images follow.
Samples calibration_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                            Effort effort);

}  // namespace detquant
