#include "detector/preprocess/extra_inputs.hpp"

#include <fmt/ranges.h>

#include "detector/preprocess/feed.hpp"
#include "detquant/options.hpp"
#include "graph/operators.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// An operand of a node that does more than move an input's numbers.
struct Use {
  const Node* node = nullptr;
  std::size_t operand = 0;
  std::optional<std::int64_t> element;  ///< Where only one of the numbers gets there.
};

void collect_uses(const Graph& graph, const Links& links, const std::string& tensor,
                  std::optional<std::int64_t> element, std::vector<Use>& uses) {
  for (const Node* reader : links.readers(tensor)) {
    const auto operand = static_cast<std::size_t>(std::ranges::find(reader->inputs, tensor) - reader->inputs.begin());
    if (reader->is("Shape")) continue;
    if (!reader->is("Concat") && !(operand == 0 && (rearranges(*reader) || restates(*reader)))) {
      uses.push_back({reader, operand, element});
      continue;
    }
    const auto first = reader->is_any({"Slice", "Gather"}) ? graph.scalar_input(*reader, 1) : std::nullopt;
    for (std::size_t part = 0; part < reader->outputs.size(); ++part) {
      std::optional<std::int64_t> picked = element;
      if (!picked && (first || reader->is("Split"))) picked = first ? static_cast<std::int64_t>(*first) : part;
      collect_uses(graph, links, reader->outputs[part], picked, uses);
    }
  }
}

/// Default NMS settings, which let nearly everything through. Absent unless each number of the input is one.
std::optional<std::vector<double>> nms_settings(const std::vector<Use>& uses, std::int64_t count) {
  const DetectionOptions usual;
  const std::map<std::size_t, double> by_operand{{2, usual.max_det}, {3, usual.iou}, {4, usual.conf}};
  std::map<std::int64_t, double> found;
  for (const Use& use : uses) {
    if (use.node->is("NonMaxSuppression") && by_operand.contains(use.operand))
      found[count == 1 ? 0 : use.element.value_or(0)] = by_operand.at(use.operand);
  }
  std::vector<double> values;
  for (std::int64_t index = 0; index < count && found.contains(index); ++index) values.push_back(found.at(index));
  return std::ssize(values) == count ? std::optional(values) : std::nullopt;
}

std::optional<std::vector<double>> values_implied_by_use(const Graph& graph, const Value& input, const Shape& shape,
                                                         Size image) {
  const Links links(graph);
  std::vector<Use> uses;
  collect_uses(graph, links, input.name, std::nullopt, uses);
  if (uses.empty()) return std::vector<double>{0};
  if (auto settings = nms_settings(uses, element_count(shape))) return settings;
  const auto divides = [](const Use& use) { return use.node->is("Div") && use.operand == 1; };
  const bool is_mask = shape.size() == 3 && input.dtype == DType::int64;
  if (is_mask || (shape.size() <= 2 && std::ranges::all_of(uses, divides))) return std::vector<double>{1};
  const auto scales_boxes = [](const Use& use) { return use.node->is_any({"Mul", "Div", "Min", "Clip"}); };
  if (shape.empty() || shape.size() > 2 || shape.back() != 2 || std::ranges::none_of(uses, scales_boxes))
    return std::nullopt;
  // RT-DETR and D-FINE take whole numbers, width first. PaddleDetection takes floats, height first.
  const std::vector<double> size{static_cast<double>(image.width), static_cast<double>(image.height)};
  return input.dtype == DType::float32 ? std::vector(size.rbegin(), size.rend()) : size;
}

Shape shape_for(const Value& input, const ImageInput& image, std::size_t given) {
  Shape shape;
  for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>(1))) shape.push_back(dimension.size);
  Shape usual(shape.size(), static_cast<std::int64_t>(given));
  if (shape.size() > 1) usual.front() = static_cast<std::int64_t>(image.batch);
  if (shape.size() > 2) std::tie(usual.rbegin()[1], usual.back()) = std::pair(image.size.height, image.size.width);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] < 0 ? usual[axis] : shape[axis];
  return shape;
}

/// The numbers repeat to fill it.
Tensor filled(const Graph& graph, const Value& input, const Shape& shape, const std::vector<double>& numbers) {
  if (numbers.empty() || element_count(shape) % std::ssize(numbers) != 0)
    fail("{}: its input '{}' has the shape {}, which {} numbers do not fill", graph.label, input.name, shape,
         numbers.size());
  std::vector<double> all(element_count(shape));
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = numbers[index % numbers.size()];
  return cast_to(input.dtype, Tensor(shape, all), graph.label);
}

/// With the sizes that the model declares, but for the batch.
Slot declared_slot(const Graph& graph, const Value& input, std::size_t batch) {
  const Links links(graph);
  const PixelFormat features{input.dtype, arrives_channels_last(links, input.name), 0,
                             edge_qparams(graph, links, input)};
  Slot slot{input.name, input.sizes(), 1, pixel_format(graph, input).value_or(features)};
  if (slot.shape.size() > 1 && slot.shape[0] < 0) slot.shape[0] = static_cast<std::int64_t>(batch);
  if (!slot.shape.empty() && std::cmp_equal(slot.shape[0], batch)) slot.batch = batch;
  return slot;
}

bool has_open_size(const Shape& shape) { return !shape.empty() && std::ranges::min(shape) < 0; }

/// For an input that nothing was said of, and that is plainly no setting.
std::optional<Slot> slot_without_data(const Graph& graph, const Value& input, const ImageInput& image) {
  Slot slot = declared_slot(graph, input, image.batch);
  if (image.takes_pixels() && slot.shape.size() < 3) return std::nullopt;
  if (image.takes_pixels() && slot.takes_pixels()) {
    const Shape usual = slot.format.shape(static_cast<std::int64_t>(image.batch), image.size);
    std::ranges::transform(slot.shape, usual, slot.shape.begin(),
                           [](std::int64_t size, std::int64_t fallback) { return size < 0 ? fallback : size; });
  }
  if (has_open_size(slot.shape) || !input.shape) {
    fail("{}: {}its input '{}' has no fixed shape. Give it a sample with --input NAME=SOURCE", graph.label,
         image.takes_pixels() ? "" : "it holds no detector, since it takes no image, and ", input.name);
  }
  return slot;
}

}  // namespace

std::optional<Slot> slot_for_data(const Graph& graph, const Value& input, std::size_t batch,
                                  const InputSource& source) {
  if (source.data.empty() && source.npy.empty()) return std::nullopt;
  if (!input.shape) fail("{}: it does not say how many dimensions its input '{}' has", graph.label, input.name);
  Slot slot = declared_slot(graph, input, batch);
  if (!has_open_size(slot.shape)) return slot;
  Shape sample;
  if (const std::optional<ArraySamples> arrays = arrays_in(source.npy, source.data, slot.sample())) {
    sample = arrays->at(0).shape();
  } else if (slot.takes_pixels()) {
    const Image first = load_image(images_in_order(source.data).front());
    sample = slot.format.shape(1, {first.width, first.height});
  } else {
    fail("{}: its input '{}' is no image: give it .npy or .npz arrays", graph.label, input.name);
  }
  for (std::size_t axis = 0; axis < sample.size(); ++axis) {
    if (slot.shape[axis] < 0) slot.shape[axis] = sample[axis];
  }
  return slot;
}

void fill_extra_inputs(const Graph& graph, ImageInput& image, const GivenInputs& given) {
  for (const Value& input : graph.inputs) {
    if (input.name == image.name) continue;
    const InputSource nothing;
    const InputSource& source = given.contains(input.name) ? given.at(input.name) : nothing;
    std::optional<Slot> slot = slot_for_data(graph, input, image.batch, source);
    const Shape shape = shape_for(input, image, std::max<std::size_t>(1, source.constant.size()));
    std::optional<std::vector<double>> numbers;
    if (!source.constant.empty()) numbers = source.constant;
    if (!slot && !numbers && image.takes_pixels()) numbers = values_implied_by_use(graph, input, shape, image.size);
    if (!slot && !numbers) slot = slot_without_data(graph, input, image);
    if (!slot && !numbers) {
      fail("{}: we cannot tell what its input '{}' ({} {}) is for. Set it with --input NAME=VALUE", graph.label,
           input.name, name_of(input.dtype), shape);
    }
    image.extras[input.name] = slot ? Tensor(input.dtype, slot->shape) : filled(graph, input, shape, *numbers);
    if (slot) image.others.push_back(*slot);
  }
}

}  // namespace detquant
