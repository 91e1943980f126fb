#include "runtime/stages.hpp"

#include "graph/links.hpp"

namespace detquant {
namespace {

class StagesBackend : public Backend {
 public:
  StagesBackend(const Graph& graph, SessionOptions options)
      : stages_(std::exchange(options.engine.stages, nullptr)), outputs_(graph.output_names()) {
    for (const Stage& stage : *stages_) {
      options.engine.file = stage.file;
      sessions_.emplace_back(stage.graph, options);
    }
  }

  Tensors run(const Tensors& values) const override {
    Tensors all = values;
    for (auto session = sessions_.begin(); const Stage& stage : *stages_) {
      Tensors inputs;
      for (const Value& input : stage.graph.inputs)
        inputs[input.name] = input_value(all, stage.names.at(input.name), stage.graph.label);
      for (auto& [name, tensor] : session++->run(inputs)) all[stage.names.at(name)] = std::move(tensor);
    }
    std::erase_if(all, [&](const auto& entry) { return std::ranges::count(outputs_, entry.first) == 0; });
    return all;
  }

 private:
  std::shared_ptr<const std::vector<Stage>> stages_;
  Names outputs_;
  std::vector<Session> sessions_;
};

}  // namespace

std::shared_ptr<const Backend> load_stages(const Graph& graph, const SessionOptions& options) {
  if (!options.engine.stages) return nullptr;
  const Names outputs = graph.output_names();
  NameSet lacking(outputs.begin(), outputs.end());
  for (const Stage& stage : *options.engine.stages) {
    for (const Value& output : stage.graph.outputs) lacking.erase(stage.names.at(output.name));
  }
  return lacking.empty() ? std::make_shared<StagesBackend>(graph, options) : nullptr;
}

}  // namespace detquant
