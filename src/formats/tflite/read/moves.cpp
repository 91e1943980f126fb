// Operators that rearrange elements in a way that is the same in every run.
#include "formats/tflite/read/reader.hpp"

namespace detquant::tflite {
namespace {

Stored read_reshape(Reader& reader, const Operator& op) { return reader.reshaped(op, 0, reader.output(op).shape); }

Stored read_transpose(Reader& reader, const Operator& op) {
  const Stored input = reader.operand(op, 0);
  Ints permutation = reader.fixed(op, 1);
  for (std::int64_t& axis : permutation) axis = reader.axis(op, static_cast<double>(axis), input.order.size());
  if (!std::ranges::is_permutation(permutation, input.order)) reader.refuse(op, "it does not name each axis once");
  return {input.tensor, after_transposing(input.order, permutation)};
}

struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t stride = 1;
};

/// Only the axes that are not taken whole are named.
std::string take_spans(Builder& build, const Stored& input, const Shape& shape, const std::vector<Span>& spans) {
  std::array<Ints, 4> operands;
  for (std::int64_t place = 0; place < std::ssize(input.order); ++place) {
    const auto [begin, end, stride] = spans.at(input.order[place]);
    if (begin == 0 && end >= shape.at(input.order[place]) && stride == 1) continue;
    for (std::size_t index = 0; const std::int64_t value : {begin, end, place, stride})
      operands[index++].push_back(value);
  }
  if (operands[0].empty()) return input.tensor;
  Names inputs{input.tensor};
  for (const Ints& values : operands) inputs.push_back(build.integers(values));
  return build.add("Slice", inputs);
}

std::vector<Span> whole_spans(const Shape& shape) {
  std::vector<Span> spans;
  for (const std::int64_t size : shape) spans.push_back({0, size});
  return spans;
}

Stored read_slice(Reader& reader, const Operator& op) {
  const Stored input = reader.operand(op, 0);
  std::vector<Span> spans;
  for (const std::int64_t begin : reader.fixed(op, 1))
    spans.push_back({begin, begin + reader.output(op).shape.at(spans.size())});
  return {take_spans(reader.build, input, reader.input(op, 0).shape, spans), input.order};
}

/// For an operator whose output lacks these axes of size 1.
Stored without_axes(Reader& reader, const Operator& op, const Stored& stored, const Ints& axes) {
  if (axes.empty()) return stored;
  const std::string squeezed =
      reader.build.add("Squeeze", {reader.rounded(stored.tensor, reader.input(op, 0)),
                                   reader.build.integers(permuted(places_of(stored.order), axes))});
  return {squeezed, after_dropping(stored.order, axes)};
}

Stored read_strided_slice(Reader& reader, const Operator& op) {
  if (op.option("ellipsis_mask") != 0 || op.option("new_axis_mask") != 0 || op.option("offset") != 0)
    reader.refuse(op, "it has an ellipsis, a new axis or an offset");
  const Stored input = reader.operand(op, 0);
  const Shape& shape = reader.input(op, 0).shape;
  const Ints begins = reader.fixed(op, 1);
  std::vector<Span> spans = whole_spans(shape);
  Ints dropped;
  for (std::int64_t axis = 0; axis < std::ssize(begins); ++axis) {
    Span& span = spans.at(axis) = {begins[axis], reader.fixed(op, 2).at(axis), reader.fixed(op, 3).at(axis)};
    const auto is_set = [&](const char* mask) { return (static_cast<std::int64_t>(op.option(mask)) >> axis & 1) != 0; };
    if (is_set("begin_mask")) span.begin = span.stride > 0 ? 0 : -1;
    if (is_set("end_mask")) span.end = span.stride > 0 ? shape[axis] : -shape[axis] - 1;
    if (!is_set("shrink_axis_mask")) continue;
    span = {span.begin, span.begin == -1 ? shape[axis] : span.begin + 1};
    dropped.push_back(axis);
  }
  return without_axes(reader, op, {take_spans(reader.build, input, shape, spans), input.order}, dropped);
}

Stored read_split(Reader& reader, const Operator& op) {
  const std::size_t data = op.is("SPLIT") ? 1 : 0;
  const Stored input = reader.operand(op, data);
  const Shape& shape = reader.input(op, data).shape;
  const bool unpacks = op.is("UNPACK");
  const std::int64_t axis = reader.axis(
      op, unpacks ? op.option("axis") : static_cast<double>(reader.fixed(op, data == 1 ? 0 : 2).at(0)), shape.size());
  std::vector<Span> spans = whole_spans(shape);
  spans[axis].end = 0;
  std::vector<Stored> parts;
  for (std::size_t index = 0; index < op.outputs.size(); ++index) {
    const Array& output = reader.output(op, index);
    spans[axis] = {spans[axis].end, spans[axis].end + (unpacks ? 1 : output.shape.at(axis))};
    const Stored part{take_spans(reader.build, input, shape, spans), input.order};
    parts.push_back(unpacks ? without_axes(reader, op, part, {axis}) : part);
    if (index > 0) reader.give(op, index, parts.back());
  }
  return parts.at(0);
}

Stored read_concatenation(Reader& reader, const Operator& op) {
  const Order order = reader.common_order(op);
  Names parts;
  for (std::size_t index = 0; index < op.inputs.size(); ++index) parts.push_back(reader.operand(op, index, order));
  return {reader.build.concat(parts, places_of(order)[reader.axis(op, op.option("axis"), order.size())]), order};
}

Stored read_pack(Reader& reader, const Operator& op) {
  const std::size_t rank = reader.input(op, 0).shape.size();
  const std::int64_t axis = reader.axis(op, op.option("axis"), rank + 1);
  Names parts;
  for (std::size_t index = 0; index < op.inputs.size(); ++index) {
    const std::string part =
        reader.build.add("Unsqueeze", {reader.operand(op, index, plain_order(rank)), reader.build.integers({axis})});
    parts.push_back(reader.rounded(part, reader.input(op, index)));
  }
  return {reader.build.concat(parts, axis), plain_order(rank + 1)};
}

Stored read_padding(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const Ints pairs = reader.fixed(op, 1);
  // Only pictures are padded on their middle axes, and the convolution that follows wants their channels first.
  const bool is_picture = pairs.size() == 8 && pairs[0] == 0 && pairs[1] == 0 && pairs[6] == 0 && pairs[7] == 0;
  const Order order = is_picture ? channels_first : reader.operand(op, 0).order;
  Ints pads;
  for (const std::int64_t end : {0, 1}) {
    for (const std::int64_t axis : order) pads.push_back(pairs.at(2 * axis + end));
  }
  Names inputs{reader.operand(op, 0, order), build.integers(pads)};
  if (Reader::has_input(op, 2)) inputs.push_back(build.reshape(reader.operand(op, 2).tensor, {}));
  const bool repeats_edge = op.option("mode") != 0;
  if (repeats_edge && std::ranges::any_of(pads, [](std::int64_t pad) { return pad > 1; }))
    reader.refuse(op, "it mirrors the edge too");
  const std::string mode = !op.is("MIRROR_PAD") ? "constant" : repeats_edge ? "edge" : "reflect";
  const std::string padded = reader.rounded(build.add("Pad", inputs, {{"mode", mode}}), reader.output(op));
  if (op.is("PAD") && pads.size() == 8 && pads == Ints{0, 0, pads[2], pads[3], 0, 0, pads[6], pads[7]})
    reader.borders[padded] = {inputs[0], {pads[2], pads[3], pads[6], pads[7]}};
  return {padded, order};
}

Stored read_repetition(Reader& reader, const Operator& op) {
  const Order order = reader.common_order(op);
  const bool tiles = op.is("TILE");
  const Ints sizes = permuted(tiles ? reader.fixed(op, 1) : reader.output(op).shape, order);
  return {reader.build.add(tiles ? "Tile" : "Expand", {reader.operand(op, 0, order), reader.build.integers(sizes)}),
          order};
}

}  // namespace

ReadRules move_readers() {
  return {{"RESHAPE", read_reshape},     {"SQUEEZE", read_reshape},
          {"EXPAND_DIMS", read_reshape}, {"TRANSPOSE", read_transpose},
          {"SLICE", read_slice},         {"STRIDED_SLICE", read_strided_slice},
          {"SPLIT", read_split},         {"SPLIT_V", read_split},
          {"UNPACK", read_split},        {"CONCATENATION", read_concatenation},
          {"PACK", read_pack},           {"PAD", read_padding},
          {"PADV2", read_padding},       {"MIRROR_PAD", read_padding},
          {"TILE", read_repetition},     {"BROADCAST_TO", read_repetition}};
}

}  // namespace detquant::tflite
