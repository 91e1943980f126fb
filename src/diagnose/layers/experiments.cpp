#include "diagnose/layers/experiments.hpp"

#include <algorithm>
#include <map>

#include "graph/edit.hpp"

namespace detquant {
namespace {

using SizesByName = std::map<std::string, Shape>;

SizesByName sizes_of(const Tensors& tensors) {
  SizesByName sizes;
  for (const auto& [name, tensor] : tensors) sizes[name] = tensor.shape();
  return sizes;
}

}  // namespace

Experiments::Experiments(const Study& study, const DetectorModel* converted, const Workers& workers)
    : study_(study), workers_(workers), readout_(study.detector, Readout::Stage::candidates) {
  Graph graph = slice(study.source, study.source.inputs, readout_.reads());
  Builder builder(graph);
  for (const Value& input : graph.inputs) inputs_[input.name] = input.name;
  for (const Deviation& deviation : study.deviations) {
    const std::string clean = builder.fresh(deviation.source + "_clean");
    bool found = false;
    for (Node& node : graph.nodes) {
      if (std::ranges::count(node.outputs, deviation.source) == 0) continue;
      std::ranges::replace(node.outputs, deviation.source, clean);
      found = true;
    }
    for (Value& input : graph.inputs) {
      if (input.name != deviation.source) continue;
      input.name = inputs_[deviation.source] = clean;
      found = true;
    }
    error_inputs_.push_back(found ? builder.fresh(deviation.source + "_error") : "");
    if (!found) continue;
    // With no declared shape, a single zero can stand for no error.
    graph.inputs.push_back({error_inputs_.back(), DType::float32});
    graph.nodes.push_back({"Add", {clean, error_inputs_.back()}, {deviation.source}, {}, builder.fresh("Add")});
  }
  builder.finish();
  disturbed_.emplace(graph);

  if (!study.converted) return;
  for (const std::string& read : readout_.reads()) {
    const auto is_read = [&](const LayerError& layer) {
      return layer.source_tensor == read && study.counterparts.at(layer.converted_tensor).mapping.channels.empty();
    };
    const auto last = std::find_if(study.layers.rbegin(), study.layers.rend(), is_read);
    if (last != study.layers.rend()) converted_reads_.push_back(last->converted_tensor);
  }
  if (converted_reads_.size() == readout_.reads().size()) return;
  converted_reads_.clear();
  if (!converted || !converted->head || !study.detector.head) return;
  converted_reads_ = converted_readout_.emplace(*converted, Readout::Stage::candidates).reads();
}

double Experiments::over_runs(const std::function<Outcome(const StudiedRun&)>& outcome_of) const {
  std::vector<Change> changes(study_.runs.size());
  workers_.for_each(changes.size(), [&](std::size_t run) {
    changes[run] = change_between(study_.runs[run].reference, outcome_of(study_.runs[run]));
  });
  Change total;
  for (const Change& change : changes) total.add(change);
  return total.value();
}

double Experiments::effect(std::span<const std::size_t> deviations) const {
  if (deviations.empty()) return 0;
  return over_runs([&](const StudiedRun& run) {
    Tensors inputs;
    for (const auto& [name, new_name] : inputs_) inputs[new_name] = run.source_inputs.at(name);
    for (const std::string& name : error_inputs_) inputs[name] = Tensor::scalar(0.F);
    for (const std::size_t deviation : deviations) {
      if (run.errors.contains(deviation)) inputs[error_inputs_[deviation]] = run.errors.at(deviation);
    }
    return readout_.read(disturbed_->run(inputs));
  });
}

std::optional<double> Experiments::change_with(const NameSet& source_tensors) const {
  if (converted_reads_.empty()) return std::nullopt;
  const auto inputs_of = [&](const StudiedRun& run) {
    Tensors inputs = run.converted_inputs;
    for (const auto& [name, value] : run.put_back) {
      if (source_tensors.contains(study_.counterparts.at(name).source)) inputs[name] = value;
    }
    return inputs;
  };
  // Loading takes longer than running, so runs whose tensors have the same shapes share a session.
  std::map<SizesByName, Session> sessions;
  for (const StudiedRun& run : study_.runs) {
    const Tensors given = inputs_of(run);
    if (sessions.contains(sizes_of(given))) continue;
    std::vector<Value> inputs = study_.converted->inputs;
    for (const auto& [name, value] : given) {
      if (run.put_back.contains(name) && std::ranges::count(inputs, name, &Value::name) == 0)
        inputs.push_back(declare(name, value.dtype(), value.shape()));
    }
    sessions.emplace(sizes_of(given),
                     Session(slice(*study_.converted, inputs, converted_reads_), {.pool_memory = false}));
  }
  return over_runs([&](const StudiedRun& run) {
    const Tensors inputs = inputs_of(run);
    Tensors results = sessions.at(sizes_of(inputs)).run(inputs);
    if (converted_readout_) return converted_readout_->read(results);
    Tensors as_source;
    for (const std::string& name : converted_reads_) {
      const auto& [source, mapping] = study_.counterparts.at(name);
      as_source[source] =
          mapping.to_source(results.at(name), Tensor(DType::float32, study_.detector.shapes.at(source).shape, {}));
    }
    return readout_.read(as_source);
  });
}

}  // namespace detquant
