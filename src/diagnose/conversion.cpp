#include "diagnose/conversion.hpp"

#include <cmath>

#include "core/random.hpp"
#include "data/augment/drawn_scene.hpp"
#include "detector/postprocess/predictor.hpp"
#include "graph/operators.hpp"
#include "graph/output_values.hpp"
#include "metrics/agreement.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

constexpr double float_limit = 0.002;   ///< Float kernels differ only in the order of their sums.
constexpr double rounded_limit = 0.02;  ///< Quantized and FP16 kernels may also round differently.
/// Two runtimes round a few quantized values differently, and that spreads through later layers. So outputs may
/// differ by a small multiple of what noise in the pixels' lowest bit does.
constexpr double noise_multiple = 2;
constexpr double highest_limit = 0.5;       ///< A larger difference fails, however sensitive the model is.
constexpr std::size_t drawn_pictures = 16;  ///< Drawn scenes give few detections each.
/// How many labels an agreement needs to mean something.
constexpr std::size_t fewest_compared = 8;
/// Two sound 8-bit forms of one model agree on photos at 68 (FastestDet, with the same mAP) to 95. What they see in
/// drawn pictures is fainter.
constexpr double least_photo_agreement = 60;
constexpr double least_drawn_agreement = 50;

/// Patches of colour, so that channels, rows and columns all differ. Each seed gives its pixels a different lowest bit.
Image patchwork(Size size, std::uint64_t seed) {
  constexpr int patch = 24;  // In pixels: larger than a kernel, so that patches survive the first layers.
  Image image{size.width, size.height};
  Random colours(0);
  Random noise(seed);
  std::vector<std::size_t> band(size.width / patch * 3 + 3);
  for (int row = 0; row < size.height; ++row) {
    if (row % patch == 0) std::ranges::generate(band, [&] { return colours.below(UINT8_MAX); });
    for (int at = 0; at < size.width * 3; ++at)
      image.rgb.push_back(static_cast<std::uint8_t>(band[at / 3 / patch * 3 + at % 3] + noise.below(2)));
  }
  return image;
}

Tensor made_up_features(const Graph& graph, const Value& input, std::uint64_t seed) {
  Shape shape;
  for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>{}))
    shape.push_back(shape.empty() && dimension.size < 0 ? 1 : dimension.size);
  if (!input.shape || size_of(input.dtype) == 0 ||
      std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; }))
    fail("{}: it takes no image, and its input '{}' has no fixed shape", graph.label, input.name);
  Tensor features(input.dtype, shape);
  if (input.dtype != DType::float32) return features;
  Random values(0);
  Random noise(seed);
  for (float& value : features.writable<float>()) value = static_cast<float>(values.unit() + noise.unit() / UINT8_MAX);
  return features;
}

bool selects(const Graph& graph) {
  const NameSet selections{"TopK", "NonMaxSuppression", "ArgMax"};
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return selections.contains(node.op); });
}

using RealOutputs = std::vector<std::vector<float>>;

RealOutputs real_outputs(const Runnable& model, const Session& session, std::uint64_t seed) {
  const Tensors results = OutputValues(model.graph).of(session.run(model.made_up_inputs(seed)));
  RealOutputs outputs;
  for (const Value& output : model.graph.outputs) {
    std::vector<float>& values = outputs.emplace_back();
    if (results.contains(output.name)) values = results.at(output.name).floats();
    if (selects(model.graph))
      std::ranges::sort(values, [](float one, float other) { return std::is_lt(std::strong_order(one, other)); });
  }
  return outputs;
}

/// The larger of two measures: one is led by the large values, such as boxes, and one by the many, such as scores.
double relative_difference(const std::vector<float>& right, const std::vector<float>& given) {
  constexpr double negligible = 0.01;  // Keeps values near 0 from ruling the ratios.
  if (right.size() != given.size()) return 1;
  double error = 0;
  double size = 0;
  double shares = 0;
  for (std::size_t index = 0; index < right.size(); ++index) {
    if (!std::isfinite(right[index])) continue;
    if (!std::isfinite(given[index])) return 1;
    const double gap = std::abs(right[index] - given[index]);
    const double larger = std::max(std::abs(right[index]), std::abs(given[index])) + negligible;
    error += gap;
    size += larger;
    shares += gap / larger / static_cast<double>(right.size());
  }
  return size == 0 ? 0 : std::max(error / size, shares);
}

double largest_difference(const RealOutputs& right, const RealOutputs& given) {
  double largest = 0;
  for (std::size_t index = 0; index < right.size(); ++index)
    largest = std::max(largest, relative_difference(right[index], given.at(index)));
  return largest;
}

}  // namespace

Tensors Runnable::made_up_inputs(std::uint64_t seed) const {
  if (input) {
    const NumberedImage image{patchwork(input->size, seed)};
    Tensors inputs = input->feed({&image, 1}, preprocess);
    for (const Slot& slot : input->data ? std::vector<Slot>{} : input->others) {
      Preprocess own = preprocess;
      if (slot.takes_pixels()) own.size = slot.size();
      inputs[slot.name] = slot.takes_pixels() && slot.batch == 1
                              ? prepare_image(image, own, slot.format)
                              : made_up_features(graph, declare(slot.name, slot.format.dtype, slot.shape), seed);
    }
    return inputs;
  }
  Tensors inputs;
  for (const Value& value : graph.inputs) inputs[value.name] = made_up_features(graph, value, seed);
  return inputs;
}

bool may_round_otherwise(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, is_qdq) ||
         std::ranges::any_of(graph.constants, [](const auto& entry) { return entry.second.dtype() == DType::float16; });
}

DetectionCheck check_detections(const DetectorModel& source, const DetectorModel& converted,
                                const Preprocess& preprocess, const ImageSet& images, const Workers& workers) {
  if (!converted.head) return {0, "the converted model's outputs are no longer those of a detector"};
  std::vector<Image> drawn(images.empty() ? drawn_pictures : 0);
  ImageSet shown = images;
  for (Image& picture : drawn) shown.emplace_back(&(picture = drawn_scene(source.input.size, shown.size())));
  const auto detect = [&](const DetectorModel& model) {
    return Predictor(model).detect_all(shown, preprocess, {.conf = 0.01F}, workers, "Checking");
  };
  const std::vector<Detections> reference = detect(source);
  if (count_changes(reference, reference, least_confident).reference < fewest_compared) return {};
  const double agreed = agreement(reference, detect(converted)).value_or(0);
  const double least = images.empty() ? least_drawn_agreement : least_photo_agreement;
  if (agreed >= least) return {agreed};
  return {agreed, fmt::format("the converted model's detections agree with its source's at only {:.1f}, and need {}",
                              agreed, least)};
}

ConvertCheck check_conversion(const Runnable& source, const Runnable& converted) {
  // ONNX Runtime's fused kernels can overflow where LiteRT's do not, which is no fault of the conversion.
  const Session original(source.graph,
                         {.engine = source.engine, .optimise = converted.engine.runtime != Runtime::litert});
  const RealOutputs right = real_outputs(source, original, 1);
  const RealOutputs given = real_outputs(converted, Session(converted.graph, {.engine = converted.engine}), 1);
  ConvertCheck check{runtime_name(source.engine), runtime_name(converted.engine), largest_difference(right, given),
                     float_limit};
  // Near ties in a selection can fall either way.
  if (selects(source.graph) || may_round_otherwise(source.graph))
    check.limit = std::min(
        highest_limit, rounded_limit + noise_multiple * largest_difference(right, real_outputs(source, original, 2)));
  return check;
}

}  // namespace detquant
