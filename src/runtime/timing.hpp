#pragma once

#include <vector>

#include "core/workers.hpp"
#include "detquant/bench.hpp"
#include "graph/graph.hpp"
#include "runtime/engine.hpp"

namespace detquant {

struct TimedModel {
  const Graph& graph;
  Tensors inputs;
  Engine engine;
};

/// Each model's median time in milliseconds. They run in turns, so that a busy machine slows them alike.
std::vector<double> time_in_turns(const std::vector<TimedModel>& models, int threads, int rounds,
                                  const Workers& workers);

/// Each model's best time on one thread, without the time in which other programs had the CPU. Unlike a
/// median, it is stable after a few rounds on a busy machine.
std::vector<double> best_times(const std::vector<TimedModel>& models, int rounds, const Workers& workers);

/// Where one run's time goes, by the runtime's own profiler. Slowest first.
std::vector<OperatorTime> time_by_operator(const TimedModel& model, int threads);

}  // namespace detquant
