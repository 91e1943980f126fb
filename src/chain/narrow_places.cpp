#include "chain/cuts.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// One cut for each tenth of the work keeps the list short.
constexpr int work_bands = 10;
/// The user must name each in --at. This still allows a cut across a feature pyramid.
constexpr std::size_t most_tensors_in_cut = 4;

}  // namespace

std::vector<Cut> narrow_places(const Cuttable& model, const Shapes& shapes) {
  const Graph& graph = model.graph();
  const Links links(graph);
  double all_work = 0;
  for (const Node& node : graph.nodes) all_work += multiply_adds(node, shapes);

  std::map<int, Cut> best;
  Names crossing;
  double work = 0;
  for (const Node& node : graph.nodes) {
    work += multiply_adds(node, shapes);
    std::ranges::copy_if(node.outputs, std::back_inserter(crossing),
                         [&](const auto& name) { return model.varies(name); });
    std::erase_if(crossing, [&](const std::string& name) {
      return links.readers(name).empty() || links.readers(name).back() <= &node;
    });
    if (work == 0 || crossing.empty() || crossing.size() > most_tensors_in_cut) continue;
    Cut cut{crossing, 0, work / all_work};
    for (const std::string& name : crossing) cut.elements += element_count(shapes.at(name).shape);
    // On a tie the later cut wins, as it follows the activation. In the last band the first wins, before the decode.
    const int band = static_cast<int>(cut.share_before * work_bands);
    const auto width = [](const Cut& one) { return std::pair(one.tensors.size(), one.elements); };
    const auto [entry, is_new] = best.emplace(band, cut);
    if (band < work_bands && width(cut) <= width(entry->second)) entry->second = cut;
  }
  std::vector<Cut> cuts;
  for (const auto& [band, cut] : best) cuts.push_back(cut);
  return cuts;
}

}  // namespace detquant
