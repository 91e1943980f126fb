#include "adapt/resize.hpp"

#include <algorithm>
#include <cmath>

#include "adapt/rebuild.hpp"
#include "chain/source.hpp"
#include "core/random.hpp"
#include "detector/description/recorded_decode.hpp"
#include "export/integer/cut.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Two float32 decodes of the same logits differ by less, in pixels.
constexpr float box_tolerance = 0.05F;
/// Low enough that no such cell holds an object.
constexpr float background_logit = -12;

/// The best box where one cell of one level holds an object: the last that both sizes have, which a wrong grid moves
/// most.
std::vector<float> box_at(const Graph& decode, const Graph& other, Size level) {
  Tensors logits = zero_inputs(decode);
  for (std::size_t index = 0; index < decode.inputs.size(); ++index) {
    Tensor& map = logits.at(decode.inputs[index].name);
    std::ranges::fill(map.writable<float>(), background_logit);
    const Shape& own = map.shape();
    const Shape theirs = other.inputs.at(index).sizes();
    if (own.size() != 4) continue;
    const std::int64_t rows = std::min(own[2], theirs[2]);
    const std::int64_t columns = std::min(own[3], theirs[3]);
    Random random(index);
    for (std::int64_t channel = 0; rows == level.height && columns == level.width && channel < own[1]; ++channel)
      map.writable<float>()[(channel * own[2] + rows - 1) * own[3] + columns - 1] =
          static_cast<float>(2 * random.unit());
  }
  const Tensors results = run_once(decode, logits);
  const Tensor& scores = results.at(decode.outputs[1].name);
  const std::int64_t best =
      (std::ranges::max_element(scores.values<float>()) - scores.values<float>().begin()) / scores.shape()[2];
  const std::span box = results.at(decode.outputs[0].name).values<float>().subspan(4 * best, 4);
  return {box.begin(), box.end()};
}

Graph dense_decode(DetectorModel detector) {
  const Decode decode = dense_reading(detector).decode;
  Graph graph = decode_from(detector.graph, separate_ends(detector, nullptr), decode);
  // A rebuild keeps the maps' names, but not the order of the nodes that make them.
  std::ranges::sort(graph.inputs, {}, &Value::name);
  return graph;
}

/// The same logits in the same cell must give the same box in pixels.
bool decodes_alike(const DetectorModel& source, const DetectorModel& resized) {
  if (!resized.head || resized.head->summary.family != source.head->summary.family) return false;
  const Graph before = dense_decode(source);
  const Graph after = dense_decode(resized);
  for (std::size_t index = 0; index < before.inputs.size(); ++index) {
    const Shape one = before.inputs[index].sizes();
    const Shape other = after.inputs.at(index).sizes();
    if (one.size() != 4) continue;
    const Size level{static_cast<int>(std::min(one[3], other[3])), static_cast<int>(std::min(one[2], other[2]))};
    if (!std::ranges::equal(box_at(before, after, level), box_at(after, before, level),
                            [](float old, float now) { return std::abs(old - now) <= box_tolerance; }))
      return false;
  }
  return true;
}

/// Absent unless the model takes pictures of one size alone.
std::optional<Size> fixed_size(const Graph& graph, const DescriptionOptions& description) {
  Warnings said_later;
  const ImageInput input = find_image_input(graph, std::nullopt, description.inputs, said_later);
  if (!input.takes_pixels()) return std::nullopt;
  const Shape shape = std::ranges::find(graph.inputs, input.name, &Value::name)->sizes();
  return shape[input.format.channels_last ? 1 : 2] > 0 && shape[input.format.channels_last ? 2 : 3] > 0
             ? std::optional(input.size)
             : std::nullopt;
}

}  // namespace

bool resize_if_fixed(Graph& graph, std::optional<Size> size, const DescriptionOptions& description) {
  if (!size || fixed_size(graph, description).value_or(*size) == *size) return false;
  const std::string purpose = fmt::format("be resized to {}x{}", size->width, size->height);
  Warnings said_later;
  const DetectorModel source = make_detector(graph, std::nullopt, description, said_later);
  if (has_recorded_decode(graph) || source.withheld)
    fail("{}: it cannot {}, since its decode is not in its graph. Resize the model that it was made from", graph.label,
         purpose);
  Graph plain = spell_out(source.source);
  for (Value& input : plain.inputs)
    input = declare(input.name, input.dtype, source.input.blank().at(input.name).shape());
  fold_constants(plain);

  Graph declared = plain;
  ImageInput input = source.input;
  input.size = *size;
  declare_size(declared, input);
  input = find_image_input(declared, size, description.inputs, said_later);
  Rebuilt rebuilt = rebuild(plain, {.old_inputs = source.input.blank(),
                                    .new_inputs = {{input.name, input.blank().at(input.name)}},
                                    .purpose = purpose});
  if (graph.metadata_value("imgsz"))
    rebuilt.graph.set_metadata("imgsz", fmt::format("[{}, {}]", size->height, size->width));

  if (!source.head && rebuilt.has_new_grids)
    fail("{}: it cannot {}: its decode is not one that we know, so new grids could not be proved", graph.label,
         purpose);
  // Anchors that are only guessed lie outside the graph, so without new grids there is nothing to prove.
  if (source.head && (source.head->summary.guess.empty() || rebuilt.has_new_grids) &&
      !decodes_alike(source, make_detector(rebuilt.graph, size, description, said_later))) {
    fail(
        "{}: it cannot {}: its boxes are measured against the size that it has, and would move. Export it again at "
        "that size",
        graph.label, purpose);
  }
  graph = std::move(rebuilt.graph);
  return true;
}

DetectorModel load_resized(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                           const RunOptions& run, Warnings& warnings) {
  Graph graph = read_source(model, {.size = size}, warnings);
  const bool is_resized = resize_if_fixed(graph, size, description);
  DetectorModel detector = make_detector(std::move(graph), size, description, warnings);
  const Engine engine = engine_for(model, run, warnings);
  detector.run_on(is_resized ? engine.for_other_graph() : engine);
  return detector;
}

}  // namespace detquant
