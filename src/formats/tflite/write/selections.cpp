// Operators that reduce an axis, or pick from it.
#include <numeric>

#include "formats/tflite/schema.hpp"
#include "formats/tflite/write/writer.hpp"
#include "graph/padded_nms.hpp"

namespace detquant::tflite {
namespace {

const Type index_type{DType::int32};

const std::map<std::string, std::string> reducers{{"GlobalAveragePool", "MEAN"}, {"GlobalMaxPool", "REDUCE_MAX"},
                                                  {"ReduceMean", "MEAN"},        {"ReduceMax", "REDUCE_MAX"},
                                                  {"ReduceMin", "REDUCE_MIN"},   {"ReduceSum", "SUM"}};

Held reduce_axes(Writer& writer, const Node& node) {
  const Held input = writer.operand(node, 0);
  const std::size_t rank = input.order.size();
  Ints axes = node.has_input(1) ? writer.fixed(node, 1).integers() : node.attribute("axes", Ints{});
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) != 0) return input;
  if (axes.empty()) axes = plain_order(rank);
  if (node.op.starts_with("Global")) axes.erase(axes.begin(), axes.begin() + 2);
  for (std::int64_t& axis : axes) axis += axis < 0 ? std::ssize(input.order) : 0;
  Ints places = permuted(places_of(input.order), axes);
  std::ranges::sort(places);
  const bool keeps = node.integer("keepdims", 1) != 0;
  return writer.out.add(reducers.at(node.op), {input.array, writer.out.integers(places)}, writer.result,
                        writer.shape(node.output()), keeps ? input.order : after_dropping(input.order, axes),
                        {{"keep_dims", keeps}});
}

Held index_of_extreme(Writer& writer, const Node& node) {
  if (node.integer("select_last_index", 0) != 0) writer.refuse(node, "it takes the last of equal values");
  Assembler& out = writer.out;
  const Held input = writer.operand(node, 0);
  const std::int64_t axis = node.axis(0, input.order.size());
  Shape shape = out.shape(input);
  shape.erase(shape.begin() + axis);
  const Held indices =
      out.add(node.is("ArgMax") ? "ARG_MAX" : "ARG_MIN", {input.array, out.integers({places_of(input.order)[axis]})},
              index_type, shape, after_dropping(input.order, {axis}), {{"output_type", tensor_type_of(DType::int32)}});
  return out.reshaped(indices, writer.shape(node.output()));
}

Held take_largest(Writer& writer, const Node& node) {
  if (node.integer("largest", 1) == 0) writer.refuse(node, "it takes the smallest");
  Assembler& out = writer.out;
  const Held input = writer.operand(node, 0);
  const Order order = with_last(input.order, node.axis(-1, input.order.size()));
  const Shape& shape = writer.shape(node.output());
  const Held count = out.as(out.constant(writer.fixed(node, 1).reshaped({})), index_type);
  const Held values = out.add("TOPK_V2", {out.arranged(input, order).array, count.array}, writer.result, shape, order);
  const Held indices = out.variable(index_type, shape, order);
  out.model.operators.back().outputs.push_back(indices.array);
  writer.hold(node.outputs[1], indices);
  return values;
}

Held in_plain_order(Assembler& out, const Held& held) { return out.arranged(held, plain_order(held.order.size())); }

/// TFLite fails on negative indices, so constant ones are made to count from the front.
Held indices_into(Writer& writer, const Node& node, std::int64_t length) {
  if (!writer.is_fixed(node.inputs[1])) return writer.held(node.inputs[1]);
  Ints indices = writer.value(node.inputs[1]).integers();
  for (std::int64_t& index : indices) index += index < 0 ? length : 0;
  return writer.out.as(writer.out.constant({writer.shape(node.inputs[1]), indices}), index_type);
}

Held gather_parts(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  Held input = writer.operand(node, 0);
  const std::int64_t axis = node.axis(0, input.order.size());
  const Shape& shape = writer.shape(node.output());
  Shape picked = out.shape(input);
  const Held indices = in_plain_order(out, indices_into(writer, node, picked[axis]));
  picked[axis] = element_count(out.shape(indices));
  if (const std::optional<Tensor>& fixed = out[indices].data) {
    const std::int64_t first = fixed->integers().front();
    Ints begin(picked.size());
    begin[axis] = first;
    if (arange(first, first + picked[axis]) == fixed->integers())
      return out.reshaped(out.sliced(input, begin, picked), shape);
  }
  const Held gathered = out.add("GATHER", {input.array, out.reshaped(indices, {picked[axis]}).array}, writer.result,
                                picked, input.order, {{"axis", places_of(input.order)[axis]}});
  return out.reshaped(gathered, shape);
}

/// Gathers from the flattened input, where each element lies at a fixed offset plus a multiple of its index.
Held gather_elements(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Held input = writer.operand(node, 0);
  const Shape whole = out.shape(input);
  const Shape& shape = writer.shape(node.output());
  const std::int64_t axis = node.axis(0, shape.size());
  Ints strides = permuted(whole, input.order);
  std::exclusive_scan(strides.rbegin(), strides.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies<>());
  strides = permuted(strides, places_of(input.order));
  Ints offsets(element_count(shape));
  for (std::int64_t at = 0; at < std::ssize(offsets); ++at) {
    for (std::int64_t rest = at, each = std::ssize(shape) - 1; each >= 0; rest /= shape[each--])
      offsets[at] += each == axis ? 0 : rest % shape[each] * strides[each];
  }
  const auto fixed = [&](const Tensor& numbers) { return out.as(out.constant(numbers), index_type); };
  const Held steps = out.elementwise(
      "MUL", {indices_into(writer, node, whole[axis]), fixed(Tensor::scalar(strides[axis]))}, index_type);
  const Held places = out.elementwise("ADD", {steps, fixed({shape, offsets})}, index_type);
  const Held flat = out.reshaped({input.array, plain_order(whole.size())}, {element_count(whole)});
  return out.add("GATHER", {flat.array, places.array}, writer.result, shape, places.order);
}

Held gather_by_coordinates(Writer& writer, const Node& node) {
  if (node.integer("batch_dims", 0) != 0) writer.refuse(node, "it has batch dimensions");
  Assembler& out = writer.out;
  const Shape& shape = writer.shape(node.output());
  return out.add(
      "GATHER_ND",
      {in_plain_order(out, writer.operand(node, 0)).array, in_plain_order(out, writer.held(node.inputs[1])).array},
      writer.result, shape, plain_order(shape.size()));
}

/// Writes all the nodes of a padded NMS.
Held suppress_overlaps(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const PaddedNms results = find_padded_nms(writer.graph, writer.links, node).value_or(PaddedNms{});
  const std::int64_t count = writer.shape(node.inputs[0])[1];
  if (writer.value(node.inputs[1]).size() != count || !node.has_input(3) || !node.has_input(4))
    writer.refuse(node, "it must take one image and one class, and have both thresholds");
  const auto operand = [&](std::size_t index, const Shape& shape) {
    return in_plain_order(out, out.reshaped(writer.operand(node, index), shape)).array;
  };
  const Held indices =
      out.add("NON_MAX_SUPPRESSION_V4",
              {operand(0, {count, 4}), operand(1, {count}), operand(2, {}), operand(3, {}), operand(4, {})}, index_type,
              writer.shape(results.indices), {0});
  const Held survivors = out.variable(index_type, {}, {});
  out.model.operators.back().outputs.push_back(survivors.array);
  for (const Node* padding : writer.links.ancestors({results.indices}, {node.output()}))
    writer.hold(padding->output(), indices);
  writer.hold(results.count, out.reshaped(survivors, {1}));
  return indices;
}

}  // namespace

WriteRules selection_writers() {
  using enum WriteRule::Kind;
  WriteRules rules{{"ArgMax", {moves, index_of_extreme}},
                   {"ArgMin", {moves, index_of_extreme}},
                   {"TopK", {moves, take_largest}},
                   {"Gather", {moves, gather_parts}},
                   {"GatherElements", {moves, gather_elements}},
                   {"NonMaxSuppression", {floats, suppress_overlaps}},
                   {"GatherND", {moves, gather_by_coordinates}}};
  for (const auto& [op, builtin] : reducers)
    rules[op] = {builtin.starts_with("REDUCE") ? moves : computes, reduce_axes};
  return rules;
}

}  // namespace detquant::tflite
