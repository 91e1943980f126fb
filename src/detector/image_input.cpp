#include "detector/image_input.hpp"

#include <fmt/ranges.h>

#include "detector/metadata.hpp"

namespace detquant {
namespace {

constexpr int usual_side = 640;
constexpr int longest_side = 16384;

const Value& only_input(const Graph& graph) {
  if (graph.inputs.size() == 1) return graph.inputs.front();
  Names names;
  for (const Value& input : graph.inputs) names.push_back(input.name);
  fail("{}: expected one input, an image, but it has {}: {}", graph.label, names.size(), names);
}

}  // namespace

Tensors ImageInput::feed(std::span<const Image> images, const Preprocess& preprocess) const {
  Tensor first = prepare_image(images.front(), preprocess, format);
  if (batch == 1) return {{name, std::move(first)}};
  Shape shape = first.shape();
  shape[0] = static_cast<std::int64_t>(batch);
  Tensor all(first.dtype(), shape);
  for (std::size_t index = 0; index < batch; ++index) {
    const Tensor one = prepare_image(images[std::min(index, images.size() - 1)], preprocess, format);
    std::ranges::copy(one.bytes(), all.writable_bytes().subspan(index * one.bytes().size()).begin());
  }
  return {{name, std::move(all)}};
}

Tensors ImageInput::blank() const {
  const Image grey{1, 1, {114, 114, 114}};
  return feed({&grey, 1}, {.fit = Fit::stretch, .size = size});
}

std::vector<Image> ImageInput::load_batch(const ImageSet& images, std::size_t index) const {
  std::vector<Image> loaded;
  for (std::size_t image = index * batch; image < std::min(images.size(), (index + 1) * batch); ++image) {
    loaded.push_back(load_image(images[image]));
  }
  return loaded;
}

ImageInput find_image_input(const Graph& graph, std::optional<Size> size, Warnings& warnings) {
  const Value& value = only_input(graph);
  Shape shape;
  for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>{})) shape.push_back(dimension.size);
  const auto is_colours = [&](std::size_t axis) { return shape[axis] == 3 || shape[axis] == 1; };
  if (shape.size() != 4 || !(is_colours(1) || is_colours(3) || shape[1] < 0)) {
    fail("{}: its input '{}' is no image: expected [N,3,H,W] or [N,H,W,3], got {}", graph.label, value.name, shape);
  }
  const bool last = !is_colours(1) && is_colours(3);
  ImageInput input{value.name,
                   {value.dtype, last, shape[last ? 3 : 1] == 1 ? 1 : 3},
                   static_cast<std::size_t>(std::max<std::int64_t>(1, shape[0]))};
  const std::int64_t height = shape[last ? 1 : 2];
  const std::int64_t width = shape[last ? 2 : 3];

  const std::optional<Size> wanted = size ? size : stored_size(graph);
  input.size = wanted.value_or(Size{usual_side, usual_side});
  if (width > 0) input.size.width = static_cast<int>(std::min<std::int64_t>(width, longest_side + 1));
  if (height > 0) input.size.height = static_cast<int>(std::min<std::int64_t>(height, longest_side + 1));
  if (size && *size != input.size) {
    fail("{}: --size is {}x{}, but the model takes only {}x{}", graph.label, size->width, size->height,
         input.size.width, input.size.height);
  }
  if (std::min(input.size.width, input.size.height) < 1 ||
      std::max(input.size.width, input.size.height) > longest_side) {
    fail("{}: each side of the input must be 1 to {} pixels", graph.label, longest_side);
  }
  if (!wanted && (height <= 0 || width <= 0)) {
    warnings.push_back(fmt::format("{}: its input size is dynamic, and {}x{} was used; --size sets another",
                                   graph.label, input.size.width, input.size.height));
  }
  return input;
}

}  // namespace detquant
