#include "detector/heads/rows.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/fail.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// The axis of the columns: the last, unless that runs over the cells.
std::size_t column_axis(const Tail& tail, const std::string& tensor, const std::vector<Size>& levels) {
  const Shape& shape = tail.shape(tensor);
  const std::size_t last = shape.size() - 1;
  const std::int64_t cells = cell_count(levels);
  if (cells == 0 || shape.size() == 2) return last;
  if (shape.size() == 3) {
    const bool rows_first = shape[1] % cells == 0 || (shape[2] % cells != 0 && shape[1] >= shape[2]);
    return rows_first ? 2 : 1;
  }
  const auto is_grid = [&](std::size_t axis) {
    return shape[axis] == levels[0].height && shape[axis + 1] == levels[0].width;
  };
  if (levels.size() > 1 || !is_grid(last - 1)) return last;
  // A map with as many channels as columns fits both layouts, so a Transpose decides.
  const std::vector<const Node*> nodes = tail.nodes_behind(tensor);
  const bool moved = std::ranges::any_of(nodes, [](const Node* node) { return node->is("Transpose"); });
  return is_grid(last - 2) && moved ? last : last - 2;
}

std::optional<Rows> as_rows(const Tail& tail, const std::string& tensor) {
  const auto& [dtype, shape] = tail.type(tensor);
  Rows rows{.tensor = tensor,
            .shape = shape,
            .qparams = edge_qparams(tail.graph(), tail.links(), {tensor, dtype}),
            .batch = static_cast<std::int64_t>(tail.input().batch),
            .levels = tail.levels_behind(tensor)};
  const bool holds_numbers = dtype == DType::float32 || dtype == DType::float16 || rows.qparams;
  if (!holds_numbers || shape.size() < 2 || element_count(shape) == 0) return std::nullopt;
  if (shape.size() == 2 ? shape[0] % rows.batch != 0 : shape[0] != rows.batch) return std::nullopt;

  const std::size_t axis = column_axis(tail, tensor, rows.levels);
  rows.transposed = axis + 1 < shape.size();
  const std::vector<Column> columns = tail.columns(tensor, axis);
  const std::int64_t repeats = rows.transposed ? element_count({shape.begin() + 1, shape.begin() + axis}) : 1;
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat)
    std::ranges::copy(columns, std::back_inserter(rows.columns));
  rows.count = element_count(shape) / rows.batch / rows.width();
  const std::int64_t cells = cell_count(rows.levels);
  rows.anchors = cells > 0 && rows.count % cells == 0 ? rows.count / cells : 0;
  rows.values = dtype == DType::float32 ? tail.blank(tensor) : Tensor(shape, tail.blank(tensor).floats());
  return rows;
}

}  // namespace

float Rows::blank(std::int64_t row, std::int64_t column) const {
  const std::int64_t place =
      transposed ? (row % split * width() + column) * (count / split) + row / split : row * width() + column;
  const float value = values.values<float>()[place];
  return qparams ? (value - static_cast<float>(qparams->zero_point)) * qparams->scale : value;
}

double Rows::blank_mean(std::int64_t column) const {
  // The step is a prime, so that it visits every anchor and every column of the grid.
  const std::int64_t step = count > 1000 ? 37 : 1;
  double total = 0;
  int taken = 0;
  for (std::int64_t row = 0; row < count; row += step, ++taken) total += blank(row, column);
  return total / taken;
}

double Rows::blank_logit(std::int64_t column) const {
  const double mean = blank_mean(column);
  return columns[column].kind == Column::Kind::sigmoid ? std::log(mean / (1 - mean)) : mean;
}

Rows Rows::split_into(std::int64_t parts) const {
  Rows rows = *this;
  rows.split *= parts;
  rows.count *= parts;
  rows.anchors *= parts;
  rows.columns.resize(width() / parts);
  return rows;
}

std::optional<ExtraColumns> Rows::extra_from(std::int64_t first) const {
  if (first >= width() || split > 1 || (transposed && shape[1] != width())) return std::nullopt;
  return ExtraColumns{tensor, transposed ? 1U : shape.size() - 1, first};
}

std::string Rows::read(Decoder& decoder) const {
  Builder& build = decoder.build;
  std::string rows = decoder.floats(tensor, qparams);
  if (transposed)
    rows = build.transpose(shape.size() == 3 ? rows : build.reshape(rows, {0, width() * split, -1}), {0, 2, 1});
  const bool is_flat = split == 1 && (transposed || shape.size() == 3);
  return is_flat ? rows : build.reshape(rows, {-1, count, width()});
}

std::vector<Rows> rows_of(const Tail& tail) {
  std::vector<Rows> all;
  for (const std::string& output : tail.outputs) {
    if (auto rows = as_rows(tail, output)) all.push_back(std::move(*rows));
  }
  return all;
}

std::int64_t Stack::count() const {
  std::int64_t total = 0;
  for (const Rows& part : parts) total += part.count;
  return total;
}

std::vector<Size> Stack::levels() const {
  std::vector<Size> all;
  for (const Rows& part : parts) all.insert(all.end(), part.levels.begin(), part.levels.end());
  return all;
}

std::string Stack::read(Decoder& decoder) const {
  Names names;
  for (const Rows& part : parts) names.push_back(part.read(decoder));
  return names.size() == 1 ? names.front() : decoder.build.concat(names, 1);
}

Stack stack_of(const std::vector<Rows>& all, const std::function<bool(const Rows&)>& test, std::size_t skip) {
  Stack stack;
  std::vector<Size> seen;
  for (const Rows& rows : all) {
    if (rows.levels.empty() || !test(rows) || (!stack.empty() && rows.width() != stack.front().width())) continue;
    if (static_cast<std::size_t>(std::ranges::count(seen, rows.levels.front())) == skip) stack.parts.push_back(rows);
    seen.insert(seen.end(), rows.levels.begin(), rows.levels.end());
  }
  return stack;
}

Stack aligned(const Stack& stack, const Stack& other) {
  Stack result;
  for (const Rows& wanted : other.parts) {
    const auto found = std::ranges::find_if(
        stack.parts, [&](const Rows& rows) { return rows.levels == wanted.levels && rows.count == wanted.count; });
    if (found == stack.parts.end()) return {};
    result.parts.push_back(*found);
  }
  return result.parts.size() == stack.parts.size() ? result : Stack{};
}

Grid grid_of(const Tail& tail, const Stack& stack) {
  Grid grid = Grid::of(stack.levels(), tail.input().size);
  for (Grid::Level& level : grid.levels) level.anchors.resize(stack.front().anchors);
  const std::vector<float>& strides = tail.description().head.strides;
  if (strides.empty() || strides == grid.strides()) return grid;
  if (strides.size() != grid.levels.size()) {
    fail("{}: it has {} strides, but {} has {} levels", tail.description().label, strides.size(), tail.graph().label,
         grid.levels.size());
  }
  for (auto stride = strides.begin(); const std::size_t level : grid.by_stride())
    grid.levels[level].stride.fill(*stride++);
  return grid;
}

std::optional<Grid> uneven_grid_of(const Tail& tail, const Stack& stack) {
  Grid grid = grid_of(tail, stack);
  std::vector<Shape> maps;
  for (const Rows& part : stack.parts) std::ranges::copy(tail.maps_behind(part.tensor), std::back_inserter(maps));
  if (maps.size() != grid.levels.size()) return std::nullopt;
  std::int64_t values = 0;
  for (const Shape& map : maps) values += map[1] * map[2] * map[3];
  // A layer may make more for each anchor than this stack takes from it.
  const std::int64_t channels_an_anchor = values / stack.count();
  if (values % stack.count() != 0 || channels_an_anchor < stack.front().width()) return std::nullopt;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    if (maps[index][1] % channels_an_anchor != 0) return std::nullopt;
    grid.levels[index].anchors.resize(maps[index][1] / channels_an_anchor);
  }
  return grid;
}

Grid evenly_spaced(Grid grid, Size input) {
  for (Grid::Level& level : grid.levels) {
    level.stride = {static_cast<float>(input.width) / level.cells.width,
                    static_cast<float>(input.height) / level.cells.height};
  }
  return grid;
}

std::vector<int> settle_class_columns(const Tail& tail, std::vector<int> usual, int lowest, std::int64_t width) {
  const std::vector<int>& said = tail.description().head.class_columns;
  if (said.empty()) return usual;
  if (said[0] < lowest || said[1] > width) {
    fail("{}: `class_columns` must lie within [{}, {}] for {}", tail.description().label, lowest, width,
         tail.graph().label);
  }
  return said;
}

Anchors settle_anchors(const Tail& tail, Grid& grid, const Anchors& assumed) {
  const Anchors& said = tail.description().head.anchors;
  if (!said.empty() && !grid.takes(said)) {
    std::vector<std::size_t> counts;
    for (const std::size_t level : grid.by_stride()) counts.push_back(grid.levels[level].anchors.size());
    fail("{}: its anchors do not fit {}, whose levels have {} anchors", tail.description().label, tail.graph().label,
         fmt::join(counts, ", "));
  }
  const Anchors& used = said.empty() ? assumed : said;
  for (auto sides = used.begin(); const std::size_t level : grid.by_stride()) {
    for (auto side = (sides++)->begin(); Grid::Pair& anchor : grid.levels[level].anchors) anchor = {*side++, *side++};
  }
  return used;
}

}  // namespace detquant
