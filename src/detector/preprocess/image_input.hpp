#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "data/sources/image_set.hpp"
#include "detector/preprocess/slot.hpp"
#include "graph/graph.hpp"

namespace detquant {

class Feed;
class InputData;

/// How a model is fed: its input that takes pictures, and those beside it.
struct ImageInput {
  std::string name;  ///< Empty if the model takes features alone.
  PixelFormat format;
  std::size_t batch = 1;  ///< The images of one run: 1, unless the model fixes more.
  Size size{1, 1};        ///< Where the model leaves it open, the one that we run it at.
  Tensors extras;         ///< The other inputs: constants, and blanks for those in `others`.
  std::vector<Slot> others;
  std::shared_ptr<const InputData> data;  ///< Null if a sample is only a picture.

  bool takes_pixels() const { return !name.empty(); }
  /// The image input, if there is one, and then the others.
  std::vector<Slot> slots() const;
  /// Null if it has none, or is fed only the verb's own pictures.
  const Feed* feed_of(const Slot& slot) const;
  bool is_constant(const std::string& input) const;

  /// One run's inputs. A batch that is not full repeats its last sample.
  Tensors feed(std::span<const NumberedImage> images, const Preprocess& preprocess) const;
  /// One run's inputs, all grey.
  Tensors blank() const;

  std::size_t batches(const ImageSet& images) const { return (images.size() + batch - 1) / batch; }
  NumberedImage load(const ImageRef& image) const;
  std::vector<NumberedImage> load_batch(const ImageSet& images, std::size_t index) const;
};

/// For an input of four dimensions that has one or three channels.
std::optional<PixelFormat> pixel_format(const Graph& graph, const Value& input);

/// Makes the graph declare the input's size.
void declare_size(Graph& graph, const ImageInput& input);

bool takes_image(const Graph& graph);

/// A dynamic size comes from `size`, else from the input's own data, else from the metadata, else it is 640.
ImageInput find_image_input(const Graph& graph, std::optional<Size> size, const GivenInputs& given, Warnings& warnings);

}  // namespace detquant
