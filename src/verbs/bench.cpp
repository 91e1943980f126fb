#include "detquant/bench.hpp"

#include "detector/detector.hpp"
#include "formats/model_file.hpp"
#include "runtime/session.hpp"
#include "runtime/timing.hpp"

namespace detquant {

BenchResult bench(const BenchOptions& options) {
  if (options.models.empty()) fail("bench needs a model");
  if (options.rounds < 1) fail("--rounds must be 1 or more");
  const Workers workers(options.run);
  const Engine engine{options.run.runtime.value_or(Runtime::ort), options.run.provider};
  BenchResult result{runtime_name(engine), std::max(1, options.run.threads)};
  std::vector<Detector> opened;
  for (const ModelSource& model : options.models)
    opened.push_back(open_model(read_model(model), options.size, options.description, result.warnings));
  check_given_inputs(options.description.inputs, opened);
  std::vector<TimedModel> models;
  for (const Detector& model : opened) models.push_back({model.source, model.input.blank(), engine});

  const std::vector<double> times = time_in_turns(models, result.threads, options.rounds, workers);
  for (std::size_t index = 0; index < models.size(); ++index) {
    result.models.push_back({opened[index].source.label, times[index], times.front() / times[index],
                             time_by_operator(models[index], result.threads)});
  }
  return result;
}

}  // namespace detquant
