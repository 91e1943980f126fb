#pragma once

#include "detector/detector.hpp"
#include "detquant/convert.hpp"
#include "runtime/engine.hpp"

namespace detquant {

struct Runnable {
  const Graph& graph;
  std::optional<ImageInput> input;  ///< Absent for a part of a model that takes features, such as a tracker's head.
  Preprocess preprocess;
  Engine engine;

  /// Different seeds give inputs that differ only by faint noise.
  Tensors made_up_inputs(std::uint64_t seed = 1) const;
};

/// Runs both on made-up inputs, and compares their outputs in order.
ConvertCheck check_conversion(const Runnable& source, const Runnable& converted);

/// It has quantized or FP16 tensors, which two runtimes may round in different ways.
bool may_round_otherwise(const Graph& graph);

struct DetectionCheck {
  std::optional<double> agreement;  ///< Absent if the source detects too little.
  std::string damage;               ///< What is wrong, or empty.
};

/// Runs each on its own engine, on the images or else on drawn pictures.
DetectionCheck check_detections(const DetectorModel& source, const DetectorModel& converted,
                                const Preprocess& preprocess, const ImageSet& images, const Workers& workers);

}  // namespace detquant
