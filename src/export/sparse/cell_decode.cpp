#include "export/sparse/cell_decode.hpp"

#include <algorithm>

#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Where each distinct value first stands, and for each value, which of those it is.
struct Distinct {
  explicit Distinct(std::span<const std::int64_t> values) {
    std::map<std::int64_t, std::int64_t> seen;
    for (const std::int64_t value : values) {
      const auto [entry, is_new] = seen.emplace(value, std::ssize(firsts));
      if (is_new) firsts.push_back(std::ssize(numbers));
      numbers.push_back(entry->second);
    }
  }

  Ints firsts;
  Ints numbers;
};

}  // namespace

CellTable CellTable::with_columns(const Ints& chosen) const {
  CellTable table{cells};
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    for (const std::int64_t column : chosen) table.places.push_back(row(cell)[column]);
  }
  return table;
}

std::optional<Ints> CellTable::channels() const {
  Ints found;
  for (const std::int64_t place : row(0)) found.push_back(place / cells);
  for (std::int64_t at = 0; at < std::ssize(places); ++at) {
    if (places[at] != found[at % columns()] * cells + at / columns()) return std::nullopt;
  }
  return found;
}

std::string CellDecode::columns_of(const std::string& rows, std::int64_t width, const Ints& chosen) {
  return chosen == arange(0, width) ? rows : build_.gather(rows, 1, chosen);
}

std::string CellDecode::rows(const std::string& tensor, const CellTable& table) {
  if (!traced_.varies(tensor)) return constant_rows(tensor, table);
  const Distinct distinct(table.row(0));
  const CellTable once = table.with_columns(distinct.firsts);
  if (once.with_columns(distinct.numbers).places != table.places) throw StaysDense();
  const std::pair key(tensor, Ints(once.row(0).begin(), once.row(0).end()));
  if (!made_.contains(key)) made_.emplace(key, distinct_rows(tensor, once));
  return columns_of(made_.at(key), once.columns(), distinct.numbers);
}

std::string CellDecode::constant_rows(const std::string& tensor, const CellTable& table) {
  const Tensor& constant = traced_.values.at(tensor);
  const std::vector<float> all = constant.floats();
  std::vector<float> values;
  for (const std::int64_t place : table.places) values.push_back(all[place]);
  const Tensor rows = cast_to(constant.dtype(), Tensor({table.cells, table.columns()}, values), traced_.graph.label);
  if (!std::equal(values.begin() + table.columns(), values.end(), values.begin()))
    return build_.add("Gather", {build_.constant(rows), cells_});
  values.resize(table.columns());
  return build_.constant(cast_to(constant.dtype(), Tensor({1, table.columns()}, values), traced_.graph.label));
}

std::string CellDecode::distinct_rows(const std::string& tensor, const CellTable& table) {
  const Node* node = traced_.links.producer(tensor);
  if (!node) throw StaysDense();
  const std::optional<Ints> channels = traced_.is_map_of(tensor, level_) ? table.channels() : std::nullopt;
  if (traced_.is_in_body(*node) || (is_qdq(*node) && channels)) {
    if (!channels) throw StaysDense();
    return columns_of(build_.reshape(patches_.of(tensor, 0), {0, -1}), traced_.shape(tensor)[1], *channels);
  }
  if (reads_lines(*node)) return node->is("Softmax") ? softmax_rows(*node, table) : reduced_rows(*node, table);
  const std::vector<Operand> operands = traced_.operands(*node, tensor, table.places);
  if (!is_elementwise(*node)) return joined_rows(operands, table.cells);
  Names inputs;
  for (const auto& [input, places] : operands) {
    const bool is_scalar = input.empty() || (traced_.graph.constant(input) && traced_.shape(input).size() <= 1 &&
                                             traced_.values.at(input).size() == 1);
    inputs.push_back(is_scalar ? input : rows(input, {table.cells, places}));
  }
  return build_.add(node->op, inputs, node->attributes);
}

std::string CellDecode::joined_rows(const std::vector<Operand>& parts, std::int64_t cells) {
  Names blocks;
  Ints order;
  for (const auto& [input, places] : parts) {
    const CellTable all{cells, places};
    Ints own = arange(0, all.columns());
    std::erase_if(own, [&](std::int64_t column) { return all.row(0)[column] < 0; });
    const CellTable table = all.with_columns(own);
    if (own.empty() || std::ranges::min(table.places) < 0 || !traced_.varies(input)) throw StaysDense();
    blocks.push_back(rows(input, table));
    order.insert(order.end(), own.begin(), own.end());
  }
  return columns_of(blocks.size() == 1 ? blocks.front() : build_.concat(blocks, 1), std::ssize(order),
                    places_of(order));
}

std::string CellDecode::softmax_rows(const Node& softmax, const CellTable& table) {
  const std::int64_t length = traced_.shape(softmax.output())[line_axis(traced_, softmax)];
  const Ints first_row =
      traced_.operands(softmax, softmax.output(), {table.row(0).begin(), table.row(0).end()})[0].places;
  Ints starts;
  for (std::int64_t column = 0; column < table.columns(); ++column) starts.push_back(first_row[column * length]);
  const Distinct lines(starts);
  Ints chosen;
  for (std::int64_t column = 0; column < table.columns(); ++column) {
    const std::span line = std::span(first_row).subspan(column * length, length);
    chosen.push_back(lines.numbers[column] * length + (std::ranges::find(line, table.row(0)[column]) - line.begin()));
  }
  const Operand whole = traced_.operands(softmax, softmax.output(), table.with_columns(lines.firsts).places)[0];
  const std::string logits = build_.reshape(rows(whole.tensor, {table.cells, whole.places}), {0, -1, length});
  const std::string shares = build_.reshape(build_.add("Softmax", {logits}, {{"axis", -1}}), {0, -1});
  return columns_of(shares, std::ssize(lines.firsts) * length, chosen);
}

std::string CellDecode::reduced_rows(const Node& node, const CellTable& table) {
  const Operand operand = traced_.operands(node, node.output(), table.places)[0];
  std::string lines = build_.reshape(rows(operand.tensor, {table.cells, operand.places}), {0, table.columns(), -1});
  if (node.is("ReduceMax")) return build_.reduce_max(lines, 2, false);
  if (!node.is("ReduceSum")) {
    const Tensor& weights = traced_.values.at(node.inputs[1]);
    lines = build_.add("Mul", {lines, build_.constant(weights.reshaped({weights.size()}))});
  }
  return build_.add("ReduceSum", {lines, build_.integers({2})}, {{"keepdims", 0}});
}

}  // namespace detquant
