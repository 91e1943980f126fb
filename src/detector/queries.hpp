#pragma once

#include "graph/links.hpp"

// A DETR such as RT-DETR chooses its queries with a TopK between its layers. The least change to their scores reorders
// them, and then no later tensor can be compared row by row. So a second model is given the first one's choice.
namespace detquant {

/// The indices from each such TopK.
Names query_choices(const Graph& graph);

/// What becomes of the layers that only rank the queries. To keep them, their scores become an output.
enum class Ranking { dropped, kept };

/// Makes those indices inputs of the graph.
void take_queries_as_inputs(Graph& graph, const Names& choices, Ranking ranking);

/// The tensors that become the positions of a GridSample, with no learned layer between.
NameSet sampling_positions(const Graph& graph);

}  // namespace detquant
