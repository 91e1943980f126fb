#pragma once

#include "data/labels/labels.hpp"
#include "diagnose/side.hpp"

namespace detquant {

/// Two sides, on the same images.
struct Comparison {
  Side source;
  Side converted;
  LabelledImages data;
  float conf = 0;

  // From `observe_sides`.
  std::vector<Detections> source_found;  ///< Both are empty for an unknown head.
  std::vector<Detections> converted_found;
  std::vector<double> distances;  ///< For each image: how much the sides differ.
  bool drop_in = false;           ///< The converted side's outputs mean what the source's do.

  /// The side that is a model, and the source if both are.
  const Side& model_side() const { return source.detector ? source : converted; }
  const DetectorModel& model() const { return *model_side().detector; }
  DetectorModel& model() { return source.detector ? *source.detector : *converted.detector; }

  /// The images by `distances`, worst first.
  std::vector<std::size_t> worst_images() const;
};

// The steps of a comparison, a file each.

/// Picks the images that both sides can be seen on.
void choose_images(Comparison& comparison, const CompareOptions& options, const std::vector<ImageSource>& sources,
                   const Workers& workers, Warnings& warnings);

void observe_sides(Comparison& comparison, const Workers& workers, Warnings& warnings);

/// Fills in the figures, and returns what is wrong with the detections, if anything.
std::string judge(const Comparison& comparison, const Workers& workers, CompareResult& result);

/// Fills in the layers, the findings and the stages.
void investigate(const Comparison& comparison, bool damaged, const Workers& workers, CompareResult& result);

/// In place of them all: with no model, tensors are all that there is to compare.
void compare_dumps(const Dump& source, const Dump& converted, CompareResult& result);

}  // namespace detquant
