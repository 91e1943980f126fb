#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "data/image_set.hpp"
#include "data/prepare.hpp"
#include "graph/graph.hpp"

namespace detquant {

using GivenInputs = std::map<std::string, std::vector<double>>;

/// The input of a model that takes pictures.
struct ImageInput {
  std::string name;
  PixelFormat format;
  std::size_t batch = 1;  ///< The images of one run: 1, unless the model fixes more.
  Size size;              ///< Where the model leaves it open, the one that we run it at.
  Tensors extras;         ///< The other inputs, which are the same in every run.

  /// One run's inputs. A batch that is not full repeats its last image.
  Tensors feed(std::span<const Image> images, const Preprocess& preprocess) const;
  /// One run's inputs, all grey.
  Tensors blank() const;

  std::size_t batches(const ImageSet& images) const { return (images.size() + batch - 1) / batch; }
  std::vector<Image> load_batch(const ImageSet& images, std::size_t index) const;
};

bool takes_image(const Graph& graph);

/// Fails unless one of the model's inputs is an image. A dynamic size comes from `size`, else from the metadata, else
/// it is 640.
ImageInput find_image_input(const Graph& graph, std::optional<Size> size, const GivenInputs& given, Warnings& warnings);

}  // namespace detquant
