#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detector/description/description.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Saves it under our own key, so that later runs need no trial and no flags.
void store_description(Graph& graph, const std::optional<Preprocess>& preprocess, const HeadDescription& head = {},
                       const Names& classes = {});

void forget_description(Graph& graph);

/// Lists the scales and zero points of the quantized inputs and outputs, for readers that cannot see the nodes.
void store_scales(Graph& graph);

void erase_metadata(Graph& graph, std::string_view key);

/// From our own key. The size and the classes come from Ultralytics' keys where ours lacks them.
Description stored_description(const Graph& graph);

/// Ultralytics' exporter wrote it, and so it takes RGB in 0..1.
bool is_ultralytics_export(const Graph& graph);

/// From Ultralytics' metadata: how many key points a detection has, and how many numbers each. Else zeros.
std::array<int, 2> key_point_shape(const Graph& graph);

}  // namespace detquant
