// Operators that rearrange elements in a way that is the same in every run.
#include "formats/tflite/write/writer.hpp"

namespace detquant::tflite {
namespace {

Held reshape_elements(Writer& writer, const Node& node) {
  return writer.out.reshaped(writer.operand(node, 0), writer.shape(node.output()));
}

Held transpose_axes(Writer& writer, const Node& node) {
  const Held input = writer.operand(node, 0);
  Ints reversed = plain_order(input.order.size());
  std::ranges::reverse(reversed);
  return {input.array, after_transposing(input.order, node.attribute("perm", reversed))};
}

/// The axes that an optional input names, or else the first `count`.
Ints named_axes(const Writer& writer, const Node& node, std::size_t index, std::size_t count) {
  Ints axes = node.has_input(index) ? writer.fixed(node, index).integers() : plain_order(count);
  for (std::int64_t& axis : axes) axis += axis < 0 ? std::ssize(writer.shape(node.inputs[0])) : 0;
  return axes;
}

Held slice_part(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Held input = writer.operand(node, 0);
  const Shape whole = out.shape(input);
  const Shape& shape = writer.shape(node.output());
  const Ints starts = writer.fixed(node, 1).integers();
  writer.fixed(node, 2);
  const Ints axes = named_axes(writer, node, 3, starts.size());
  const Ints steps = node.has_input(4) ? writer.fixed(node, 4).integers() : Ints(starts.size(), 1);
  Ints begin(whole.size());
  Ints end = whole;
  Ints strides(whole.size(), 1);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t axis = axes[index];
    begin[axis] = std::clamp<std::int64_t>(starts[index] + (starts[index] < 0 ? whole[axis] : 0), 0, whole[axis] - 1);
    strides[axis] = shape[axis] == 1 ? 1 : steps[index];
    end[axis] = begin[axis] + (shape[axis] - 1) * strides[axis] + (strides[axis] > 0 ? 1 : -1);
    // An end of -1 would count from the back.
    if (end[axis] < 0) end[axis] -= whole[axis];
  }
  if (strides == Ints(whole.size(), 1)) return out.sliced(input, begin, shape);
  const auto stored = [&](const Ints& values) { return out.integers(permuted(values, input.order)); };
  return out.add("STRIDED_SLICE", {input.array, stored(begin), stored(end), stored(strides)}, writer.result, shape,
                 input.order);
}

Held split_parts(Writer& writer, const Node& node) {
  const Held input = writer.operand(node, 0);
  const std::int64_t axis = node.axis(0, input.order.size());
  if (node.has_input(1)) writer.fixed(node, 1);
  Ints begin(input.order.size());
  for (const std::string& output : node.outputs) {
    writer.hold(output, writer.out.sliced(input, begin, writer.shape(output)));
    begin[axis] += writer.shape(output)[axis];
  }
  return writer.held(node.output());
}

Held concatenate(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Shape& shape = writer.shape(node.output());
  const bool joins_integers = size_of(writer.value(node.output()).dtype()) == 1;
  const std::optional<QParams> qparams = writer.result.qparams;
  std::vector<Held> inputs;
  bool rescales = false;
  for (const std::string& name : node.inputs) {
    if (writer.value(name).size() == 0) continue;
    const Held input = qparams && joins_integers ? with_qparams(writer, name, *qparams) : writer.held(name);
    rescales = rescales || (qparams && !out[input].data && out.type(input) != writer.result);
    inputs.push_back(out.as(input, writer.result));
  }
  if (rescales) writer.departures.rescaled.push_back(node.name);
  if (inputs.size() == 1) return inputs.front();
  const Order order = out.common_order(inputs);
  std::vector<int> arrays;
  for (const Held& input : inputs) arrays.push_back(out.arranged(input, order).array);
  return out.add("CONCATENATION", arrays, writer.result, shape, order,
                 {{"axis", places_of(order)[node.axis(0, shape.size())]}});
}

Held pad_edges(Writer& writer, const Node& node) {
  const Held input = writer.operand(node, 0);
  const std::size_t rank = input.order.size();
  const Ints amounts = writer.fixed(node, 1).integers();
  const Ints axes = named_axes(writer, node, 3, rank);
  Ints pads(2 * rank);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    pads[axes[index]] = amounts[index];
    pads[axes[index] + rank] = amounts[index + axes.size()];
  }
  const std::string mode = node.text("mode", "constant");
  if (std::ranges::min(pads) < 0) writer.refuse(node, "it crops");
  if (mode == "constant") return writer.out.padded(input, pads, real_operand(writer, node, 2, 0));
  // A mirror that repeats the edge gives the same for one cell.
  if (mode != "reflect" && (mode != "edge" || std::ranges::max(pads) > 1)) writer.refuse(node, "its mode is " + mode);
  const auto [table, shape] = writer.out.padding(input, pads);
  return writer.out.add("MIRROR_PAD", {input.array, table}, writer.result, shape, input.order,
                        {{"mode", mode == "edge"}});
}

Held repeat_elements(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  writer.fixed(node, 1);
  const Shape& shape = writer.shape(node.output());
  Shape wide = writer.shape(node.inputs[0]);
  wide.insert(wide.begin(), shape.size() - wide.size(), 1);
  const Held input = out.reshaped(writer.operand(node, 0), wide);
  if (wide == shape) return input;
  Ints repeats(shape.size());
  std::ranges::transform(shape, wide, repeats.begin(), std::divides<>());
  return out.add("TILE", {input.array, out.integers(permuted(repeats, input.order))}, writer.result, shape,
                 input.order);
}

}  // namespace

WriteRules move_writers() {
  using enum WriteRule::Kind;
  WriteRules rules{
      {"Transpose", {moves, transpose_axes}}, {"Slice", {moves, slice_part}}, {"Split", {moves, split_parts}},
      {"Concat", {computes, concatenate}},    {"Pad", {moves, pad_edges}},    {"Tile", {moves, repeat_elements}},
      {"Expand", {moves, repeat_elements}}};
  for (const char* op : {"Identity", "Dropout", "Reshape", "Flatten", "Squeeze", "Unsqueeze"})
    rules[op] = {moves, reshape_elements};
  return rules;
}

}  // namespace detquant::tflite
