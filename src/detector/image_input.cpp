#include "detector/image_input.hpp"

#include <fmt/ranges.h>

#include "detector/extra_inputs.hpp"
#include "detector/metadata.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr int usual_side = 640;
constexpr int longest_side = 16384;

Shape declared_shape(const Value& value) {
  Shape shape;
  for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>{})) shape.push_back(dimension.size);
  return shape;
}

bool is_colours(std::int64_t size) { return size == 3 || size == 1; }

bool is_image(const Value& input) {
  const Shape shape = declared_shape(input);
  return shape.size() == 4 && (is_colours(shape[1]) || is_colours(shape[3]) || shape[1] < 0);
}

const Value& image_among_inputs(const Graph& graph) {
  if (graph.inputs.empty()) fail("{}: it has no input", graph.label);
  const auto image = std::ranges::find_if(graph.inputs, is_image);
  if (image != graph.inputs.end()) return *image;
  fail("{}: it holds no detector, since it takes no image: expected [N,3,H,W] or [N,H,W,3], but its input '{}' is {}",
       graph.label, graph.inputs.front().name, declared_shape(graph.inputs.front()));
}

}  // namespace

Tensors ImageInput::feed(std::span<const Image> images, const Preprocess& preprocess) const {
  const Tensor first = prepare_image(images.front(), preprocess, format);
  Tensors inputs = extras;
  Tensor& all = inputs[name] = first;
  if (batch == 1) return inputs;
  Shape shape = first.shape();
  shape[0] = static_cast<std::int64_t>(batch);
  all = Tensor(first.dtype(), shape);
  for (std::size_t index = 0; index < batch; ++index) {
    const Tensor one = prepare_image(images[std::min(index, images.size() - 1)], preprocess, format);
    std::ranges::copy(one.bytes(), all.writable_bytes().subspan(index * one.bytes().size()).begin());
  }
  return inputs;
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

bool takes_image(const Graph& graph) { return std::ranges::any_of(graph.inputs, is_image); }

ImageInput find_image_input(const Graph& graph, std::optional<Size> size, const GivenInputs& given,
                            Warnings& warnings) {
  const Value& value = image_among_inputs(graph);
  const Shape shape = declared_shape(value);
  const bool last = !is_colours(shape[1]) && is_colours(shape[3]);
  ImageInput input{value.name,
                   {value.dtype, last, shape[last ? 3 : 1] == 1 ? 1 : 3, edge_coding(graph, Links(graph), value)},
                   static_cast<std::size_t>(std::max<std::int64_t>(1, shape[0]))};
  const std::int64_t height = shape[last ? 1 : 2];
  const std::int64_t width = shape[last ? 2 : 3];

  const std::optional<Size> wanted = size ? size : stored_description(graph).preprocess.size;
  input.size = wanted.value_or(Size{usual_side, usual_side});
  if (width > 0) input.size.width = static_cast<int>(std::min<std::int64_t>(width, longest_side + 1));
  if (height > 0) input.size.height = static_cast<int>(std::min<std::int64_t>(height, longest_side + 1));
  if (size && *size != input.size) {
    fail("{}: the size asked for is {}x{}, but the model takes only {}x{}", graph.label, size->width, size->height,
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
  input.extras = fill_extra_inputs(graph, input, given);
  return input;
}

}  // namespace detquant
