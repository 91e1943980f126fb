#include "export/sparse/patches.hpp"

#include <algorithm>

#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "graph/qdq.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Each further ring of cells costs more than the last, and a box branch has two convolutions of 3x3 or one of 5x5.
constexpr std::int64_t widest_radius = 2;

}  // namespace

std::string cell_rows(Builder& builder, const std::string& map, const Shape& shape) {
  return builder.reshape(builder.transpose(map, to_channels_last), {shape[2] * shape[3], shape[1]});
}

/// How many cells to each side the node reads. Absent unless it does the same at every cell.
std::optional<std::int64_t> CellPatches::reach_of(const Node& node) const {
  const auto is_patchable = [&](const std::string& input) {
    if (input.empty()) return true;
    if (traced_.varies(input)) return traced_.is_map_of(input, level_);
    const Shape& shape = traced_.shape(input);
    return !is_elementwise(node) || is_qdq(node) ||
           element_count({shape.end() - std::min<std::ptrdiff_t>(2, std::ssize(shape)), shape.end()}) == 1;
  };
  if (!std::ranges::all_of(node.inputs, is_patchable) || node.outputs.size() != 1) return std::nullopt;
  if (is_qdq(node))
    return traced_.values.at(node.inputs[1]).size() == 1 || node.axis(1, 4) == 1 ? std::optional(0) : std::nullopt;
  if (is_elementwise(node) || (node.is("Gather") && node.axis(0, 4) == 1)) return 0;
  if (!node.is("Conv") || traced_.varies(node.inputs[1])) return std::nullopt;
  const Shape& weights = traced_.shape(node.inputs[1]);
  const std::int64_t reach = weights[2] / 2;
  const bool is_centred =
      weights[2] == 2 * reach + 1 && weights[3] == weights[2] && node.attribute("pads", Ints(4)) == Ints(4, reach) &&
      node.attribute("strides", Ints{1, 1}) == Ints{1, 1} && node.attribute("dilations", Ints{1, 1}) == Ints{1, 1};
  return is_centred ? std::optional(reach) : std::nullopt;
}

std::string CellPatches::of(const std::string& map, std::int64_t radius) {
  if (const auto found = made_.find({map, radius}); found != made_.end()) return found->second;
  const Node* maker = traced_.links.producer(map);
  // Quantized values are gathered as they are, since the runtime fuses a DQ into what reads it.
  const bool is_free = maker && (!dense_.contains(maker) || maker->is_any({"DequantizeLinear", "Gather"}));
  const std::optional<std::int64_t> reach = is_free ? reach_of(*maker) : std::nullopt;
  if (!reach || radius + *reach > widest_radius) return made_[{map, radius}] = gathered(map, radius);
  Names inputs = maker->inputs;
  for (std::string& input : inputs) {
    if (traced_.varies(input)) input = *reach > 0 ? zero_padded(input, radius + *reach) : of(input, radius);
  }
  Attributes attributes = maker->attributes;
  attributes.erase("pads");
  return made_[{map, radius}] = build_.add(maker->op, inputs, attributes, build_.fresh(map + "_cells"));
}

const CellPatches::Window& CellPatches::window(std::int64_t radius) {
  if (windows_.contains(radius)) return windows_.at(radius);
  const std::int64_t side = 2 * radius + 1;
  const std::string cells = build_.reshape(cells_, {-1, 1, 1});
  if (radius == 0) return windows_[radius] = {cells};
  const std::string rows = build_.add("Div", {cells, build_.integer(level_.width)});
  const std::string columns = build_.add("Sub", {cells, build_.add("Mul", {rows, build_.integer(level_.width)})});
  const auto around = [&](const std::string& centres, const Shape& shape, std::int64_t size) {
    const std::string wanted =
        build_.add("Add", {centres, build_.constant(Tensor(shape, arange(-radius, radius + 1)))});
    const std::string nearest = build_.add("Clip", {wanted, build_.integer(0), build_.integer(size - 1)});
    return Window{nearest, build_.add("Equal", {wanted, nearest})};
  };
  const Window down = around(rows, {side, 1}, level_.height);
  const Window across = around(columns, {1, side}, level_.width);
  return windows_[radius] = {
             build_.add("Add", {build_.add("Mul", {down.places, build_.integer(level_.width)}), across.places}),
             build_.add("And", {down.is_inside, across.is_inside})};
}

std::string CellPatches::gathered(const std::string& map, std::int64_t radius) {
  return build_.transpose(build_.add("Gather", {cell_rows(build_, map, traced_.shape(map)), window(radius).places}),
                          to_channels_first);
}

/// As a convolution's padding would have it. A gathered row of zeros costs less than a Where over every value.
std::string CellPatches::zero_padded(const std::string& map, std::int64_t radius) {
  const Node* maker = traced_.links.producer(map);
  const bool is_quantized = maker && maker->is("DequantizeLinear");
  if (is_quantized && !qparams_of(traced_.graph, *maker)) throw StaysDense();
  const std::string& stored = is_quantized ? maker->inputs[0] : map;
  const std::int64_t channels = traced_.shape(map)[1];
  const std::int64_t side = 2 * radius + 1;
  const float zero = is_quantized ? static_cast<float>(qparams_of(traced_.graph, *maker)->zero_point) : 0;
  const Tensor zeros = cast_to(traced_.values.at(stored).dtype(), Tensor({1, channels}, std::vector(channels, zero)),
                               traced_.graph.label);
  const std::string rows = build_.reshape(build_.transpose(of(stored, radius), to_channels_last), {-1, channels});

  // Each value's own row, counted from 1, or the row of zeros before those.
  const std::string count = build_.add("Gather", {build_.add("Shape", {rows}), build_.integer(0)});
  const std::string own = build_.reshape(
      build_.add("Range", {build_.integer(1), build_.add("Add", {count, build_.integer(1)}), build_.integer(1)}),
      {-1, side, side});
  const std::string places = build_.add("Where", {window(radius).is_inside, own, build_.integer(0)});
  const std::string padded = build_.transpose(
      build_.add("Gather", {build_.concat({build_.constant(zeros), rows}, 0), places}), to_channels_first);
  if (!is_quantized) return padded;
  Names inputs = maker->inputs;
  inputs[0] = padded;
  return add_dequantize(build_, inputs);
}

}  // namespace detquant
