#include "detquant/bench.hpp"

#include <fmt/ranges.h>

#include "chain/source.hpp"
#include "detector/load.hpp"
#include "detector/preprocess/input_data.hpp"
#include "passes/write_model.hpp"
#include "runtime/qnn.hpp"
#include "runtime/timing.hpp"

namespace detquant {

BenchResult bench(const BenchOptions& options) {
  if (options.models.empty()) fail("bench needs a model");
  if (options.rounds < 1) fail("--rounds must be 1 or more");
  const Workers workers(options.run);
  BenchResult result{.threads = std::max(1, options.run.threads)};
  std::vector<DetectorModel> opened;
  Names runtimes;
  for (const ModelSource& source : options.models) {
    DetectorModel& model = opened.emplace_back(open_model(read_source(source, {.size = options.size}, result.warnings),
                                                          options.size, options.description, result.warnings));
    model.engine = engine_for(source, options.run, result.warnings);
    if (model.engine.runtime == Runtime::litert && !model.engine.file && !model.engine.stages)
      model.source = suited_to_tflite(model.source, model.input.blank());
    if (model.engine.runtime == Runtime::qnn && simulates_npu && runtimes.empty())
      result.warnings.emplace_back("these are the times of QNN's simulator, and say nothing of a real NPU");
    if (std::ranges::count(runtimes, runtime_name(model.engine)) == 0) runtimes.push_back(runtime_name(model.engine));
  }
  result.runtime = fmt::format("{}", fmt::join(runtimes, " and "));
  check_given_inputs(options.description.inputs, opened);
  std::vector<TimedModel> models;
  for (const DetectorModel& model : opened) models.push_back({model.source, model.input.blank(), model.engine});

  const std::vector<double> times = time_in_turns(models, result.threads, options.rounds, workers);
  for (std::size_t index = 0; index < models.size(); ++index) {
    result.models.push_back({opened[index].source.label, times[index], times.front() / times[index],
                             time_by_operator(models[index], result.threads)});
  }
  return result;
}

}  // namespace detquant
