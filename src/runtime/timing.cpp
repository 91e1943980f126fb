#include "runtime/timing.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "runtime/openvino.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// The first runs allocate and plan memory.
constexpr int warm_up_rounds = 2;

double median_after_warm_up(std::vector<double> times) {
  times.erase(times.begin(), times.begin() + std::min<std::ptrdiff_t>(warm_up_rounds, std::ssize(times) - 1));
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

/// Enough for a median that ignores two disturbed rounds.
constexpr int profiled_rounds = 5 + warm_up_rounds;

/// Each node's milliseconds, under its operator.
using NodeTimes = std::multimap<std::string, double>;

NodeTimes time_onnxruntime_nodes(const TimedModel& model, int threads) {
  const ScratchFolder scratch;
  // The profile is JSON with the nodes' names in it, and a model's own names may not be valid there.
  Graph numbered = model.graph;
  for (std::size_t index = 0; index < numbered.nodes.size(); ++index)
    numbered.nodes[index].name = std::to_string(index);
  const Session session(
      numbered,
      {.engine = model.engine.for_other_graph(), .threads = threads, .profile_prefix = scratch.path() / "profile"});
  for (int round = 0; round < profiled_rounds; ++round) session.run(model.inputs);

  std::map<std::pair<std::string, std::string>, std::vector<double>> rounds;
  for (const auto& event : nlohmann::json::parse(read_file(session.finish_profile()), nullptr, false)) {
    if (!event.is_object() || event.value("cat", "") != "Node") continue;
    rounds[{event.at("args").at("op_name"), event.at("name")}].push_back(event.at("dur").get<double>() / 1000);
  }
  NodeTimes nodes;
  for (const auto& [node, times] : rounds) nodes.emplace(node.first, median_after_warm_up(times));
  return nodes;
}

NodeTimes time_nodes(const TimedModel& model, int threads) {
  if (model.engine.runtime == Runtime::ort) return time_onnxruntime_nodes(model, threads);
  NodeTimes nodes;
  if (model.engine.runtime == Runtime::openvino) {
    for (const OpenVinoNode& node : profile_on_openvino(model.graph, model.inputs, threads, profiled_rounds))
      nodes.emplace(node.integer ? node.op + " (INT8)" : node.op, node.ms);
  }
  return nodes;
}

/// In milliseconds, for each model and then each round.
struct Timings {
  std::vector<std::vector<double>> elapsed;
  std::vector<std::vector<double>> on_cpu;  ///< Of all the program's threads together.
};

Timings run_in_turns(const std::vector<TimedModel>& models, int threads, int rounds, const Workers& workers) {
  std::vector<Session> sessions;
  for (const TimedModel& model : models)
    sessions.emplace_back(model.graph, SessionOptions{.engine = model.engine, .threads = threads});
  Timings times{std::vector<std::vector<double>>(models.size()), std::vector<std::vector<double>>(models.size())};
  for (int round = 0; round < rounds + warm_up_rounds; ++round) {
    for (std::size_t index = 0; index < models.size(); ++index) {
      const std::clock_t ticks = std::clock();
      const auto start = std::chrono::steady_clock::now();
      sessions[index].run(models[index].inputs);
      times.elapsed[index].push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
      times.on_cpu[index].push_back(1000.0 * static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC);
    }
    workers.report("Timing", round + 1, rounds + warm_up_rounds);
  }
  return times;
}

}  // namespace

std::vector<double> time_in_turns(const std::vector<TimedModel>& models, int threads, int rounds,
                                  const Workers& workers) {
  std::vector<double> medians(models.size());
  std::ranges::transform(run_in_turns(models, threads, rounds, workers).elapsed, medians.begin(), median_after_warm_up);
  return medians;
}

std::vector<double> best_times(const std::vector<TimedModel>& models, int rounds, const Workers& workers) {
  const Timings times = run_in_turns(models, 1, rounds, workers);
  std::vector<double> best;
  for (const TimedModel& model : models) {
    const double elapsed = std::ranges::min(times.elapsed[best.size()]);
    const double on_cpu = std::ranges::min(times.on_cpu[best.size()]);
    // A provider's work is not done on the CPU, and a coarse clock may not have ticked.
    best.push_back(model.engine.provider.empty() && on_cpu > 0 ? std::min(elapsed, on_cpu) : elapsed);
  }
  return best;
}

std::vector<OperatorTime> time_by_operator(const TimedModel& model, int threads) {
  std::vector<OperatorTime> operators;
  for (const auto& [op, ms] : time_nodes(model, threads)) {
    if (operators.empty() || operators.back().op != op) operators.push_back({op});
    operators.back().nodes += 1;
    operators.back().ms += ms;
  }
  std::ranges::stable_sort(operators, std::greater<>(), &OperatorTime::ms);
  return operators;
}

}  // namespace detquant
