#include "runtime/timing.hpp"

#include <algorithm>
#include <chrono>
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

}  // namespace

std::vector<double> time_in_turns(const std::vector<TimedModel>& models, int threads, int rounds,
                                  const Workers& workers) {
  std::vector<Session> sessions;
  sessions.reserve(models.size());
  for (const TimedModel& model : models)
    sessions.emplace_back(model.graph, SessionOptions{.engine = model.engine, .threads = threads});
  std::vector<std::vector<double>> times(models.size());
  for (int round = 0; round < rounds + warm_up_rounds; ++round) {
    for (std::size_t index = 0; index < models.size(); ++index) {
      const auto start = std::chrono::steady_clock::now();
      sessions[index].run(models[index].inputs);
      times[index].push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    workers.report("Timing", round + 1, rounds + warm_up_rounds);
  }
  std::vector<double> medians(models.size());
  std::ranges::transform(times, medians.begin(), median_after_warm_up);
  return medians;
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
