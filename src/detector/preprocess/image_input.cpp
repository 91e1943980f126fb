#include "detector/preprocess/image_input.hpp"

#include <functional>

#include <fmt/ranges.h>

#include "detector/description/metadata.hpp"
#include "detector/preprocess/extra_inputs.hpp"
#include "detector/preprocess/input_data.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr int usual_side = 640;      // What most YOLO models are trained at.
constexpr int longest_side = 16384;  // A float32 square of this side takes 3 GiB, near the limit of a tensor.

bool is_colours(std::int64_t size) { return size == 3 || size == 1; }

/// The first image input that --input gives no data, else the first that it does not make a constant.
const Value* image_among_inputs(const Graph& graph, const GivenInputs& given) {
  if (graph.inputs.empty()) fail("{}: it has no input", graph.label);
  const Value* first = nullptr;
  for (const Value& input : graph.inputs) {
    const auto said = given.find(input.name);
    if (!pixel_format(graph, input) || (said != given.end() && !said->second.constant.empty())) continue;
    if (said == given.end() || (said->second.data.empty() && said->second.npy.empty())) return &input;
    if (!first) first = &input;
  }
  return first;
}

Tensor stacked(const std::function<Tensor(std::size_t)>& sample, std::size_t batch) {
  Tensor first = sample(0);
  if (batch == 1) return first;
  Shape shape = first.shape();
  shape[0] = static_cast<std::int64_t>(batch);
  Tensor all(first.dtype(), shape);
  for (std::size_t index = 0; index < batch; ++index) {
    const Tensor one = index == 0 ? first : sample(index);
    std::ranges::copy(one.bytes(), all.writable_bytes().subspan(index * one.bytes().size()).begin());
  }
  return all;
}

ImageInput size_image_input(const Graph& graph, const Value& value, std::optional<Size> size, const GivenInputs& given,
                            Warnings& warnings) {
  const Shape shape = value.sizes();
  ImageInput input{value.name, pixel_format(graph, value).value_or(PixelFormat{}),
                   static_cast<std::size_t>(std::max<std::int64_t>(1, shape[0]))};
  const bool last = input.format.channels_last;
  const std::int64_t height = shape[last ? 1 : 2];
  const std::int64_t width = shape[last ? 2 : 3];

  std::optional<Size> wanted = size;
  if (!wanted && (height <= 0 || width <= 0) && given.contains(value.name)) {
    if (const auto slot = slot_for_data(graph, value, input.batch, given.at(value.name))) wanted = slot->size();
  }
  if (!wanted) wanted = stored_description(graph).preprocess.size;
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
  return input;
}

}  // namespace

std::vector<Slot> ImageInput::slots() const {
  std::vector<Slot> all = others;
  if (takes_pixels())
    all.insert(all.begin(), {name, format.shape(static_cast<std::int64_t>(batch), size), batch, format});
  return all;
}

const Feed* ImageInput::feed_of(const Slot& slot) const {
  return data ? data->feed(slot.name == name ? "" : slot.name) : nullptr;
}

bool ImageInput::is_constant(const std::string& input) const {
  return extras.contains(input) && std::ranges::count(others, input, &Slot::name) == 0;
}

Tensors ImageInput::feed(std::span<const NumberedImage> images, const Preprocess& preprocess) const {
  Tensors inputs = extras;
  for (const Slot& slot : slots()) {
    const bool is_picture = slot.name == name && (!data || data->has_pictures());
    if (!is_picture && !data) continue;
    const auto sample = [&](std::size_t index) {
      const NumberedImage& image = images[std::min(index, images.size() - 1)];
      return is_picture ? prepare_image(image, preprocess, format)
                        : feed_of(slot)->value(image.number, slot, preprocess);
    };
    inputs[slot.name] = stacked(sample, slot.batch);
  }
  return inputs;
}

Tensors ImageInput::blank() const {
  const Image grey{1, 1, {padding_grey, padding_grey, padding_grey}};
  Tensors inputs = extras;
  const auto sample = [&](std::size_t) { return prepare_image(grey, {.fit = Fit::stretch, .size = size}, format); };
  if (takes_pixels()) inputs[name] = stacked(sample, batch);
  return inputs;
}

NumberedImage ImageInput::load(const ImageRef& image) const {
  return {load_image(image), data ? data->number_of(image) : 0};
}

std::vector<NumberedImage> ImageInput::load_batch(const ImageSet& images, std::size_t index) const {
  std::vector<NumberedImage> loaded;
  for (std::size_t image = index * batch; image < std::min(images.size(), (index + 1) * batch); ++image)
    loaded.push_back(load(images[image]));
  return loaded;
}

std::optional<PixelFormat> pixel_format(const Graph& graph, const Value& input) {
  const Shape shape = input.sizes();
  if (shape.size() != 4) return std::nullopt;
  const Links links(graph);
  const bool last = arrives_channels_last(links, input.name) || (!is_colours(shape[1]) && is_colours(shape[3]));
  const std::int64_t channels = shape[last ? 3 : 1];
  if (!is_colours(channels) && channels >= 0) return std::nullopt;
  return PixelFormat{input.dtype, last, channels == 1 ? 1 : 3, edge_qparams(graph, links, input)};
}

void declare_size(Graph& graph, const ImageInput& input) {
  if (!input.takes_pixels()) fail("{}: it takes no image, so --size has no use", graph.label);
  auto& shape = std::ranges::find(graph.inputs, input.name, &Value::name)->shape;
  const std::size_t rows = input.format.channels_last ? 1 : 2;
  if (shape)
    std::tie(shape->at(rows), shape->at(rows + 1)) =
        std::pair(Dimension{input.size.height}, Dimension{input.size.width});
}

bool takes_image(const Graph& graph) {
  return std::ranges::any_of(graph.inputs, [&](const Value& input) { return pixel_format(graph, input).has_value(); });
}

ImageInput find_image_input(const Graph& graph, std::optional<Size> size, const GivenInputs& given,
                            Warnings& warnings) {
  const Value* image = image_among_inputs(graph, given);
  ImageInput input = image ? size_image_input(graph, *image, size, given, warnings) : ImageInput{};
  fill_extra_inputs(graph, input, given);
  if (input.slots().empty()) fail("{}: all its inputs are constants, so there is nothing to feed it", graph.label);
  return input;
}

}  // namespace detquant
