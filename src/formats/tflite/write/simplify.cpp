#include <ranges>
#include <utility>

#include "formats/tflite/model.hpp"
#include "graph/links.hpp"

namespace detquant::tflite {
namespace {

void fuse_activations(Model& model) {
  const std::map<std::string, Activation> fusable{{"RELU", relu}, {"RELU_N1_TO_1", relu_n1_to_1}, {"RELU6", relu6}};
  const NameSet hosts{"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "SUB", "MUL"};
  std::map<int, int> readers;
  for (const int output : model.outputs) ++readers[output];
  for (const Operator& step : model.operators) {
    for (const int input : step.inputs) ++readers[input];
  }
  std::map<int, Operator*> open;
  for (Operator& step : model.operators) {
    if (hosts.contains(step.op)) open[step.outputs[0]] = &step;
    if (!fusable.contains(step.op) || !open.contains(step.inputs[0]) || readers[step.inputs[0]] > 1) continue;
    Operator& host = *open.at(step.inputs[0]);
    host.options["fused_activation_function"] = fusable.at(step.op);
    host.outputs = std::exchange(step.outputs, {});
  }
}

void drop_unneeded(Model& model) {
  std::set<int> needed(model.outputs.begin(), model.outputs.end());
  std::vector<Operator> kept;
  for (Operator& step : std::views::reverse(model.operators)) {
    if (std::ranges::none_of(step.outputs, [&](int output) { return needed.contains(output); })) continue;
    needed.insert(step.inputs.begin(), step.inputs.end());
    kept.push_back(std::move(step));
  }
  std::ranges::reverse(kept);
  model.operators = std::move(kept);

  std::deque<Array> arrays;
  std::map<int, int> numbers;
  const auto renumber = [&](std::vector<int>& indices) {
    for (int& index : indices) {
      const auto [place, is_new] = numbers.emplace(index, arrays.size());
      if (is_new) arrays.push_back(model.arrays[index]);
      index = place->second;
    }
  };
  renumber(model.inputs);
  for (Operator& step : model.operators) {
    renumber(step.inputs);
    renumber(step.outputs);
  }
  renumber(model.outputs);
  model.arrays = std::move(arrays);
}

}  // namespace

void simplify(Model& model) {
  drop_unneeded(model);
  fuse_activations(model);
  drop_unneeded(model);
}

}  // namespace detquant::tflite
