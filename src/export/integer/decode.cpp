#include "export/integer/decode.hpp"

#include <cmath>

#include "core/random.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// A bin's number is a weight, and two neighbouring weights must not overflow x86's 16-bit sums.
constexpr std::int64_t most_bins = 64;

[[noreturn]] void refuse_to_keep(const DetectorModel& detector, std::string_view cause) {
  fail("{}: --keep-decode cannot keep the decode of its {} head: {}. Leave it out, to cut the model before the decode",
       detector.source.label, detector.head->summary.title, cause);
}

/// Several checks refuse for this reason.
constexpr std::string_view other_formula = "only YOLOv5's formula and YOLOv8's can be written in 8 bits";

}  // namespace

IntegerDecode::IntegerDecode(DetectorModel detector, const std::vector<End>& ends) {
  const Head& head = detector.known_head("keep its decode");
  if (head.summary.selection != "none") refuse_to_keep(detector, "it chooses among its boxes, which needs floats");
  if (!head.summary.boxes) refuse_to_keep(detector, "the graph holds none");
  outputs_ = outputs_as_ends(detector);
  if (head.summary.oriented) refuse_to_keep(detector, other_formula);
  if (head.extra && head.candidates.extras) part_extras(detector, ends);
  if ((head.extra && further_.empty()) || std::ranges::count(outputs_, Role::neither, &End::role) > 0)
    refuse_to_keep(detector, "it gives more than boxes and scores");
  corners_ = head.summary.boxes == "xyxy";
  find_levels(detector, ends);
  if (head.summary.family == "yolov5") measure_anchors(detector, ends);
  std::int64_t candidates = 0;
  for (const Level& level : levels_)
    candidates += level.boxes.shape[2] * level.boxes.shape[3] * std::max<std::int64_t>(1, std::ssize(level.anchors));
  transposed_ = outputs_.front().shape.at(1) != candidates;
  write_record(detector);
  if (!matches(detector, ends)) refuse_to_keep(detector, other_formula);
}

/// Where the last Concat appends them to the boxes and scores, those two get a Concat of their own to be the output.
void IntegerDecode::part_extras(DetectorModel& detector, const std::vector<End>& ends) {
  const ExtraColumns& extra = *detector.head->extra;
  End kept = *std::ranges::find(outputs_, extra.tensor, &End::tensor);
  const Node* maker = Links(detector.graph).producer(extra.tensor);
  if (!maker->is("Concat") ||
      detector.shapes.at(maker->inputs.back()).shape[extra.axis] != kept.shape[extra.axis] - extra.first)
    return;
  Builder builder(detector.graph);
  const auto axis = static_cast<std::int64_t>(extra.axis);
  kept.tensor = builder.concat({maker->inputs.begin(), maker->inputs.end() - 1}, axis);
  kept.shape[extra.axis] = extra.first;
  builder.add("Concat", {kept.tensor, maker->inputs.back()}, {{"axis", axis}}, extra.tensor);
  builder.finish();
  outputs_ = {kept};
  const auto is_further = [](const End& end) { return end.role == Role::neither; };
  std::ranges::copy_if(ends, std::back_inserter(further_), is_further);
}

void IntegerDecode::find_levels(const DetectorModel& detector, const std::vector<End>& ends) {
  const std::vector<float>& strides = detector.head->summary.strides;
  for (const End& boxes : ends) {
    const auto scores = std::ranges::find_if(ends, [&](const End& end) {
      return end.role == Role::scores && end.shape.size() == 4 && boxes.shape.size() == 4 &&
             end.shape[2] == boxes.shape[2] && end.shape[3] == boxes.shape[3];
    });
    if (boxes.role == Role::boxes && scores != ends.end() && boxes.shape[1] % 4 == 0 && boxes.shape[1] <= 4 * most_bins)
      levels_.push_back({boxes, *scores});
  }
  if (2 * levels_.size() + further_.size() != ends.size() || levels_.size() != strides.size())
    refuse_to_keep(detector, other_formula);
  std::ranges::stable_sort(levels_, std::greater<>(), [](const Level& level) { return level.boxes.shape[2]; });
  const Size input = detector.input.size;
  for (auto stride = strides.begin(); Level& level : levels_) {
    level.cell = {*stride / input.width, *stride / input.height};
    ++stride;
  }
}

/// Logits of 0 give each box the size of its anchor.
void IntegerDecode::measure_anchors(const DetectorModel& detector, const std::vector<End>& ends) {
  const Graph decode = decode_from(detector.graph, ends, detector.head->candidates.decode);
  const std::vector<float> boxes = run_once(decode, zero_inputs(decode)).at(decode.outputs[0].name).floats();
  const Size input = detector.input.size;
  for (std::size_t first = 0; Level& level : levels_) {
    const Shape& shape = level.boxes.shape;
    for (std::int64_t anchor = 0; anchor < shape[1] / 4; ++anchor, first += 4 * shape[2] * shape[3]) {
      if (first >= boxes.size()) refuse_to_keep(detector, other_formula);
      level.anchors.push_back(
          {(boxes[first + 2] - boxes[first]) / input.width, (boxes[first + 3] - boxes[first + 1]) / input.height});
    }
  }
}

/// The source's own decode, after its coordinates are brought back to pixels.
void IntegerDecode::write_record(const DetectorModel& detector) {
  const Head& head = *detector.head;
  std::vector<End> leaving = outputs_;
  leaving.insert(leaving.end(), further_.begin(), further_.end());
  record_ = record_from(detector.graph, leaving, head.candidates);
  record_.head = head.summary;
  if (head.summary.normalised == true) return;
  Graph& graph = record_.graph;
  const End& boxes = *std::ranges::find_if(outputs_, [](const End& end) { return end.role != Role::scores; });
  const auto width = static_cast<float>(detector.input.size.width);
  const auto height = static_cast<float>(detector.input.size.height);
  std::vector<float> factors{width, height, width, height};
  factors.resize(transposed_ ? boxes.shape[1] : boxes.shape.back(), 1);
  Builder builder(graph);
  const std::string pixels = builder.fresh("pixels");
  for (Node& node : graph.nodes) std::ranges::replace(node.inputs, boxes.tensor, pixels);
  const Shape shape = transposed_ ? Shape{std::ssize(factors), 1} : Shape{std::ssize(factors)};
  builder.add("Mul", {boxes.tensor, builder.constant(Tensor(shape, factors))}, {}, pixels);
  builder.finish();
}

/// Without rounding, it gives the model's boxes and scores for random logits.
bool IntegerDecode::matches(const DetectorModel& detector, const std::vector<End>& ends) const try {
  const Graph theirs = decode_from(detector.graph, ends, detector.head->candidates.decode);
  Graph ours{.inputs = theirs.inputs};
  Builder builder(ours);
  std::map<std::string, QParams> end_qparams;
  for (const End& end : ends) end_qparams[end.tensor] = {};
  for (const std::string& name : add(IntegerBuilder(builder, DType::float32), end_qparams))
    ours.outputs.push_back({name});
  builder.finish();

  Random random(0);
  Tensors logits = zero_inputs(theirs);
  for (auto& [name, tensor] : logits)
    std::ranges::generate(tensor.writable<float>(), [&] { return static_cast<float>(6 * random.unit() - 3); });
  const Tensors results = run_once(ours, logits);
  Tensors outputs = logits;
  for (std::size_t index = 0; index < outputs_.size(); ++index)
    outputs[outputs_[index].tensor] = results.at(ours.outputs[index].name);
  const Tensors right = run_once(theirs, logits);
  const Tensors got = run_once(record_.graph, outputs);
  const auto agree = [&](std::size_t index, float tolerance) {
    return std::ranges::equal(right.at(theirs.outputs[index].name).values<float>(),
                              got.at(record_.graph.outputs[index].name).values<float>(),
                              [&](float one, float other) { return std::abs(one - other) <= tolerance; });
  };
  // Another formula is off by half a cell or more. Bins and grids that a quantizer has rounded are off by less.
  return agree(0, detector.head->summary.strides.back() / 4) && agree(1, 0.001F);
} catch (const Error&) {
  return false;  // The runtime refused the shapes.
}

Names IntegerDecode::add(const IntegerBuilder& qdq, const std::map<std::string, QParams>& end_qparams) const {
  Builder& build = qdq.build;
  const auto rounded = [&](const std::string& tensor) { return qdq.round(tensor, unit_qparams); };
  std::map<Role, Names> blocks;
  const auto add_block = [&](Names columns, const std::string& scores) {
    blocks[Role::scores].push_back(scores);
    if (outputs_.size() == 1) columns.push_back(scores);
    blocks[outputs_.size() == 1 ? Role::both : Role::boxes].push_back(rounded(build.concat(columns, 2)));
  };
  for (const Level& level : levels_) {
    const std::string scores = integer_sigmoid(qdq, level.scores);
    if (level.anchors.empty()) {
      add_block(boxes_from_distances(qdq, level.boxes, end_qparams.at(level.boxes.tensor), level.cell, corners_),
                scores);
      continue;
    }
    const std::int64_t width = level.scores.shape[1] / std::ssize(level.anchors);
    for (std::int64_t first = 0; const Names& box : boxes_from_anchors(qdq, level.boxes, level.cell, level.anchors)) {
      add_block(box, rounded(build.slice(scores, 2, first, first + width)));
      first += width;
    }
  }
  Names tensors;
  for (const End& output : outputs_) {
    const std::string rows = build.concat(blocks[output.role], 1);
    tensors.push_back(transposed_ ? build.transpose(rounded(rows), {0, 2, 1}) : rows);
  }
  return tensors;
}

}  // namespace detquant
