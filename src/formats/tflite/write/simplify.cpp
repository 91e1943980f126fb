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
  for (const Operator& op : model.operators) {
    for (const int input : op.inputs) ++readers[input];
  }
  std::map<int, Operator*> open;
  for (Operator& op : model.operators) {
    if (hosts.contains(op.op)) open[op.outputs[0]] = &op;
    if (!fusable.contains(op.op) || !open.contains(op.inputs[0]) || readers[op.inputs[0]] > 1) continue;
    Operator& host = *open.at(op.inputs[0]);
    host.options["fused_activation_function"] = fusable.at(op.op);
    host.outputs = std::exchange(op.outputs, {});
  }
}

void drop_unneeded(Model& model) {
  std::set<int> needed(model.outputs.begin(), model.outputs.end());
  std::vector<Operator> kept;
  for (Operator& op : std::views::reverse(model.operators)) {
    if (std::ranges::none_of(op.outputs, [&](int output) { return needed.contains(output); })) continue;
    needed.insert(op.inputs.begin(), op.inputs.end());
    kept.push_back(std::move(op));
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
  for (Operator& op : model.operators) {
    renumber(op.inputs);
    renumber(op.outputs);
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
