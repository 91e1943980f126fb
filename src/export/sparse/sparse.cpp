// A sparse head computes the scores that rank the cells on whole maps, and all else only at the cells that could pass
// the threshold: the box branch on their neighbourhoods, then the decode and the sigmoids. It is exact for those cells.
#include "export/sparse/sparse.hpp"

#include <algorithm>
#include <cmath>

#include "export/integer/cut.hpp"
#include "export/sparse/selection.hpp"
#include "formats/dense_form.hpp"
#include "graph/operators.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// Float kernels for a batch of small maps add in another order, which moves a value by less of its size.
constexpr float sparse_tolerance = 1e-3F;

/// One level's chosen cells, and each part of their candidates as [cells, candidates of a cell * columns].
struct SparseLevel {
  HeadLevel level;
  std::string cells;
  Names rows;
};

/// With the runtime's fusions, since integer kernels are exact only there. The second of the parts is the scores.
bool agrees_with_dense(const Graph& graph, const Tensors& inputs, const Names& parts,
                       const std::vector<SparseLevel>& levels) {
  Names shown = parts;
  for (const SparseLevel& sparse : levels) {
    shown.push_back(sparse.cells);
    shown.insert(shown.end(), sparse.rows.begin(), sparse.rows.end());
  }
  const Tensors results = Session(slice(graph, graph.inputs, shown)).run(inputs);
  const auto agrees = [&](const SparseLevel& sparse, const std::string& rows, const std::string& whole) {
    const Tensor& all = results.at(whole);
    const CellTable table = sparse.level.table(all.shape().back());
    const float* got = results.at(rows).values<float>().data();
    return std::ranges::all_of(results.at(sparse.cells).integers(), [&](std::int64_t cell) {
      return std::ranges::all_of(table.row(cell), [&](std::int64_t place) {
        const float right = all.values<float>()[place];
        return std::abs(*got++ - right) <= sparse_tolerance * (std::abs(right) + (whole == parts[1] ? 1e-3F : 10.F));
      });
    });
  };
  return std::ranges::all_of(levels, [&](const SparseLevel& sparse) {
    return std::ranges::equal(sparse.rows, parts,
                              [&](const auto& rows, const auto& whole) { return agrees(sparse, rows, whole); });
  });
}

std::vector<SparseLevel> add_sparse_levels(const TracedGraph& traced, Builder& builder, const Names& parts,
                                           const std::string& ranks, float least_rank, std::int64_t most) {
  std::vector<SparseLevel> levels;
  Names ranking_maps;
  for (HeadLevel& level : find_levels(traced, parts.front())) {
    const RankingMap map = find_ranking_map(traced, ranks, level);
    ranking_maps.push_back(map.tensor);
    levels.push_back({std::move(level), add_best_cells(traced, builder, map, least_rank, most)});
  }
  const std::vector<const Node*> needed = traced.links.ancestors(ranking_maps);
  const std::set<const Node*> dense(needed.begin(), needed.end());
  for (SparseLevel& sparse : levels) {
    CellDecode decode(traced, builder, sparse.level.size, sparse.cells, dense);
    for (const std::string& part : parts)
      sparse.rows.push_back(decode.rows(part, sparse.level.table(traced.shape(part).back())));
  }
  return levels;
}

/// [1, chosen candidates, width] of one part.
std::string joined(Builder& builder, const std::vector<SparseLevel>& levels, std::size_t part, std::int64_t width) {
  Names rows;
  for (const SparseLevel& sparse : levels) rows.push_back(builder.reshape(sparse.rows[part], {1, -1, width}));
  return builder.concat(rows, 1);
}

}  // namespace

std::optional<Graph> with_sparse_head(const DetectorModel& detector, const Graph& dense, Nms format,
                                      const DetectionOptions& options) try {
  const Reading reading = dense_reading(detector);
  const auto takes_one = [](const Value& input) {
    return input.is_static() && !input.sizes().empty() && input.sizes().front() == 1;
  };
  if (!reading.rank_power || !std::ranges::all_of(dense.inputs, takes_one) || has_fp16(dense)) return std::nullopt;
  // Rotated NMS needs a known number of candidates.
  if (detector.head->summary.oriented) return std::nullopt;

  // Both forms stand in one graph until the end, so that no name means two things.
  Graph graph = dense;
  Builder decode_builder(graph);
  Decoder decoder(decode_builder);
  const Decoded decoded = reading.decode(decoder);
  CarriedColumns carried = add_extra_columns(decoder, detector, reading).first;
  Names parts{decoded.boxes, decoded.scores, carried.rows};
  std::erase(parts, "");
  for (const std::string& part : parts) graph.outputs.push_back({part});
  graph.outputs.push_back({decoder.ranked_by});
  decode_builder.finish();
  Warnings said_already;
  const Tensors blank = find_image_input(dense, std::nullopt, {}, said_already).blank();
  const TracedGraph traced(graph, blank);

  Builder builder(graph);
  const std::vector<SparseLevel> levels =
      add_sparse_levels(traced, builder, parts, decoder.ranked_by, std::pow(options.conf, 1 / *reading.rank_power),
                        candidates_for_nms(options));
  Decoder of_nms(builder);
  const Decoded chosen{joined(builder, levels, 0, 4), joined(builder, levels, 1, traced.shape(decoded.scores).back())};
  if (!carried.rows.empty()) carried.rows = joined(builder, levels, 2, carried.width());
  const std::vector<NewOutput> outputs = add_standard_nms({graph, of_nms, chosen, detector, format, options, carried});
  for (const NewOutput& output : outputs) graph.outputs.push_back({output.tensor});
  builder.finish();
  if (!agrees_with_dense(graph, blank, parts, levels)) return std::nullopt;

  Builder names(graph);
  for (const NewOutput& output : outputs) names.add("Identity", {output.tensor}, {}, output.name);
  graph.outputs = dense.outputs;
  names.finish();
  record_dense_form(graph, dense);
  return graph;
} catch (const StaysDense&) {
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // The decode reads tensors that this graph lacks, or the runtime lacks a kernel.
}

}  // namespace detquant
