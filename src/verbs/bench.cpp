#include "detquant/bench.hpp"

#include "detector/image_input.hpp"
#include "formats/model_file.hpp"
#include "runtime/session.hpp"
#include "runtime/timing.hpp"

namespace detquant {

BenchResult bench(const BenchOptions& options) {
  if (options.models.empty()) fail("bench needs a model");
  if (options.rounds < 1) fail("--rounds must be 1 or more");
  const Workers workers(options.run);
  std::vector<Graph> graphs(options.models.size());
  std::ranges::transform(options.models, graphs.begin(), read_model);
  BenchResult result{runtime_name(), std::max(1, options.run.threads)};
  std::vector<TimedModel> models;
  models.reserve(graphs.size());
  for (const Graph& graph : graphs)
    models.push_back({graph, find_image_input(graph, options.size, result.warnings).blank()});

  const std::vector<double> times = time_in_turns(models, result.threads, options.rounds, workers);
  for (std::size_t index = 0; index < models.size(); ++index) {
    result.models.push_back({graphs[index].label, times[index], times.front() / times[index],
                             time_by_operator(models[index], result.threads)});
  }
  return result;
}

}  // namespace detquant
