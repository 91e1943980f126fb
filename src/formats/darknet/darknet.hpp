#pragma once

#include <filesystem>
#include <optional>

#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"
#include "graph/graph.hpp"

namespace detquant {

struct DarknetOptions {
  bool raw = false;          ///< The outputs are what the [yolo] layers read.
  std::optional<Size> size;  ///< In place of the cfg file's.
};

/// The file that was named, else NAME.weights beside the cfg file.
std::filesystem::path darknet_weights(const ModelSource& source);

/// The network of a cfg file, as AlexeyAB's Darknet runs it, with its preprocessing and its head in the metadata.
Graph read_darknet(const ModelSource& source, const DarknetOptions& options = {});

}  // namespace detquant
