#pragma once

#include "data/labels/labels.hpp"
#include "detector/detector.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// Which images serve which purpose. None that gives a reported figure is used to fit the model.
struct ImageRoles {
  ImageSet calibration;
  ImageSet validation;
  ImageSet training;      ///< All but those that validate or report, if the model may be trained.
  LabelledImages search;  ///< Steers --max-drop, and chooses among the trained models.
  LabelledImages report;  ///< Gives the mAP lost.
};

inline bool may_train(const QuantizeOptions& options) { return options.effort == Effort::thorough || options.max_drop; }

/// All the images that were given, before it is known how the model's classes are labelled.
struct ImagePool {
  ImageSet images;
  ImageSet labelled;  ///< Those of --val.

  /// For a trial, which like calibration must not see the images that a loss is reported on.
  ImageSet to_try(const Workers& workers) const;
};

ImagePool gather_images(const QuantizeOptions& options, const std::vector<ImageSource>& sources, Warnings& warnings);

ImageRoles assign_images(const QuantizeOptions& options, ImagePool pool, const DetectorModel& detector,
                         const Workers& workers, Warnings& warnings);

}  // namespace detquant
