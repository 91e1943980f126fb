#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/links.hpp"
#include "graph/shapes.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// One of several graphs that run one after the other, so that only one's results need memory at a time.
struct Part {
  Graph graph;
  Names reads;  ///< What it needs from before it: its inputs, and those of its results that are made already.
};

/// Each part computes one list of `results`, from the tensors in `given` and from what the parts before it have made.
/// Those in `recomputed` are not handed on: each part that needs one makes it again.
std::vector<Part> cut_into_parts(const Graph& graph, const Shapes& shapes, const std::vector<Names>& results,
                                 NameSet given, const NameSet& recomputed);

/// Parts that are loaded into ONNX Runtime. Several threads may run them at once.
class PartSessions {
 public:
  PartSessions() = default;
  PartSessions(std::vector<Part> parts, const SessionOptions& options);

  /// Runs the first `count` parts. Each drops the `values` that are read no more, adds its results, and calls `after`.
  void run(Tensors& values, std::size_t count, const std::function<void(std::size_t part)>& after) const;

 private:
  std::vector<std::optional<Session>> sessions_;  ///< None for a part with nothing left to compute.
  std::vector<NameSet> reads_;
};

}  // namespace detquant
