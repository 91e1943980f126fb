// Operators that reduce an axis, or pick from it.
#include <set>

#include "formats/tflite/read/reader.hpp"
#include "graph/padded_nms.hpp"

namespace detquant::tflite {
namespace {

const std::map<std::string, std::string> reductions{
    {"MEAN", "ReduceMean"}, {"REDUCE_MAX", "ReduceMax"}, {"REDUCE_MIN", "ReduceMin"}, {"SUM", "ReduceSum"}};

Stored read_reduction(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const auto [tensor, order] = reader.operand(op, 0);
  std::set<std::int64_t> unique;
  for (const std::int64_t axis : reader.fixed(op, 1))
    unique.insert(reader.axis(op, static_cast<double>(axis), order.size()));
  const Ints axes(unique.begin(), unique.end());
  const Ints places = permuted(places_of(order), axes);
  const bool keeps = op.option("keep_dims") != 0;
  if (op.is("MEAN") && keeps && order.size() == 4 && places == Ints{2, 3})
    return {build.add("GlobalAveragePool", {tensor}), order};
  Node node{reductions.at(op.op), {tensor}, {}, {{"keepdims", std::int64_t{keeps ? 1 : 0}}}};
  if (node.is("ReduceSum")) {
    node.inputs.push_back(build.integers(places));
  } else {
    node.attributes["axes"] = places;
  }
  return {build.add(node.op, node.inputs, node.attributes), keeps ? order : after_dropping(order, axes)};
}

Stored read_index_of_extreme(Reader& reader, const Operator& op) {
  const auto [tensor, order] = reader.operand(op, 0);
  const std::int64_t axis = reader.axis(op, static_cast<double>(reader.fixed(op, 1).at(0)), order.size());
  const std::string indices = reader.build.add(op.is("ARG_MAX") ? "ArgMax" : "ArgMin", {tensor},
                                               {{"axis", places_of(order)[axis]}, {"keepdims", std::int64_t{0}}});
  return {reader.build.cast(indices, reader.output(op).dtype), after_dropping(order, {axis})};
}

Stored read_largest(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const auto [tensor, order] = reader.operand(op, 0);
  const Names outputs{build.fresh("largest"), build.fresh("largest_indices")};
  build.add({"TopK",
             {tensor, build.integers({reader.fixed(op, 1).at(0)})},
             outputs,
             {{"axis", places_of(order).at(order.size() - 1)}}});
  reader.give(op, 1, {build.cast(outputs[1], reader.output(op, 1).dtype), order});
  return {outputs[0], order};
}

std::string plain_operand(Reader& reader, const Operator& op, std::size_t index) {
  return reader.operand(op, index, plain_order(reader.input(op, index).shape.size()));
}

Stored read_gather(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const std::int64_t axis = reader.axis(op, op.option("axis"), reader.input(op, 0).shape.size());
  const std::string indices = plain_operand(reader, op, 1);
  const Order plain = plain_order(reader.output(op).shape.size());
  if (op.option("batch_dims") != 0) {
    if (op.option("batch_dims") != static_cast<double>(axis))
      reader.refuse(op, "its axis does not follow its batch dimensions");
    const std::string places = build.add("Unsqueeze", {build.cast(indices, DType::int64), build.integers({-1})});
    return {build.add("GatherND", {plain_operand(reader, op, 0), places}, {{"batch_dims", axis}}), plain};
  }
  if (reader.input(op, 1).shape.size() != 1)
    return {build.add("Gather", {plain_operand(reader, op, 0), indices}, {{"axis", axis}}), plain};
  const auto [tensor, order] = reader.operand(op, 0);
  return {build.add("Gather", {tensor, indices}, {{"axis", places_of(order)[axis]}}), order};
}

Stored read_gather_by_coordinates(Reader& reader, const Operator& op) {
  const std::string places = reader.build.cast(plain_operand(reader, op, 1), DType::int64);
  return {reader.build.add("GatherND", {plain_operand(reader, op, 0), places}),
          plain_order(reader.output(op).shape.size())};
}

Stored read_suppression(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const auto setting = [&](std::size_t index) { return reader.fixed_values(op, index).floats().at(0); };
  const bool gives_scores = op.is("NON_MAX_SUPPRESSION_V5");
  if (gives_scores && setting(5) != 0) reader.refuse(op, "it is soft");
  const std::int64_t most = reader.fixed(op, 2).at(0);
  if (most < 1 || most > UINT16_MAX) reader.refuse(op, "its limit is out of range");
  reader.budget.spend(2 * most * sizeof(std::int64_t));
  const std::string scores = plain_operand(reader, op, 1);
  const PaddedNms nms = add_padded_nms(build, build.reshape(plain_operand(reader, op, 0), {1, -1, 4}),
                                       build.reshape(scores, {1, 1, -1}), most, setting(3), setting(4));
  if (gives_scores)
    reader.give(op, 1,
                {build.add("Mul", {build.add("Gather", {scores, nms.indices}), survivor_mask(build, nms, most)}), {0}});
  reader.give(op, gives_scores ? 2 : 1, {build.reshape(build.cast(nms.count, DType::int32), {}), {}});
  return {build.cast(nms.indices, DType::int32), {0}};
}

}  // namespace

ReadRules selection_readers() {
  ReadRules rules{{"ARG_MAX", read_index_of_extreme},
                  {"ARG_MIN", read_index_of_extreme},
                  {"TOPK_V2", read_largest},
                  {"GATHER", read_gather},
                  {"NON_MAX_SUPPRESSION_V4", read_suppression},
                  {"NON_MAX_SUPPRESSION_V5", read_suppression},
                  {"GATHER_ND", read_gather_by_coordinates}};
  for (const auto& [builtin, op] : reductions) rules[builtin] = read_reduction;
  return rules;
}

}  // namespace detquant::tflite
