#pragma once

#include <optional>

#include "core/fail.hpp"
#include "data/labels.hpp"
#include "detector/head.hpp"
#include "detector/image_input.hpp"
#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// A model, and what its structure says about it.
struct Detector {
  Graph source;  ///< As it was read.
  Graph graph;   ///< Normalised.
  ImageInput input;
  Shapes shapes;  ///< Of `graph`, at the input's size.
  std::optional<Head> head;

  ModelClasses classes() const;
  /// Fails if the head is unknown, with `purpose` saying what it was needed for.
  const Head& known_head(std::string_view purpose) const;
};

Detector make_detector(Graph source, std::optional<Size> size, Warnings& warnings);

}  // namespace detquant
