#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detquant/preprocess.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Saves it under our own key, so that later runs need no trial.
void store_preprocess(Graph& graph, const Preprocess& preprocess);
std::optional<Preprocess> stored_preprocess(const Graph& graph);

/// From our own key, else from Ultralytics'.
std::optional<Size> stored_size(const Graph& graph);

/// Ultralytics' exporter wrote it, and so it takes RGB in 0..1, letterboxed.
bool is_ultralytics_export(const Graph& graph);

/// By class index. Empty unless the metadata names exactly `classes` of them.
std::vector<std::string> stored_class_names(const Graph& graph, int classes);

}  // namespace detquant
