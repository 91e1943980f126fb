#include "execute/stepper.hpp"

#include "graph/edit.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// A DQ is rerun, never cached: quantized values are a quarter of the size, and the runtime fuses an operator only if
/// its DQ is in the same graph.
bool is_recomputed(const Node& node) { return node.is("DequantizeLinear"); }

}  // namespace

Stepper::Stepper(const Graph& graph, const Names& stops, const Samples& samples, ActivationCache& cache,
                 const Workers& workers)
    : graph_(graph),
      links_(graph),
      samples_(samples),
      cache_(cache),
      workers_(workers),
      stops_(stops.begin(), stops.end()) {
  for (const Node* node : links_.ancestors(stops)) pending_.insert(node);
}

std::vector<CachedTensor> Stepper::advance_to(const std::string& stop) {
  if (!live_.contains(stop)) run_up_to(stop);
  std::vector<CachedTensor> values = live_.at(stop);
  if (const auto listed = stops_.find(stop); listed != stops_.end()) stops_.erase(listed);
  std::erase_if(live_, [&](const auto& entry) { return !is_wanted(entry.first); });
  return values;
}

bool Stepper::is_wanted(const std::string& tensor) const {
  return stops_.contains(tensor) || std::ranges::any_of(links_.readers(tensor), [&](const Node* reader) {
           return is_recomputed(*reader) ? is_wanted(reader->output()) : pending_.contains(reader);
         });
}

void Stepper::run_up_to(const std::string& stop) {
  NameSet given;
  for (const auto& [name, values] : live_) given.insert(name);
  const std::vector<const Node*> nodes = links_.ancestors({stop}, given);
  NameSet read{stop};
  for (const Node* node : nodes) {
    pending_.erase(node);
    for (const std::string& input : node->reads()) read.insert(input);
  }
  Names outputs{stop};
  for (const Node* node : nodes) {
    std::ranges::copy_if(node->outputs, std::back_inserter(outputs), [&](const std::string& output) {
      return output != stop && !is_recomputed(*node) && is_wanted(output);
    });
  }
  std::vector<Value> inputs;
  std::ranges::copy_if(graph_.inputs, std::back_inserter(inputs),
                       [&](const Value& input) { return read.contains(input.name) && !given.contains(input.name); });
  const bool reads_samples = !inputs.empty();
  std::erase_if(given, [&](const std::string& name) { return !read.contains(name); });
  for (const std::string& name : given) {
    const Tensor first = live_.at(name).front()();
    inputs.push_back(declare(name, first.dtype(), Shape(first.shape().size(), -1)));
  }

  const Session session(slice(graph_, inputs, outputs));
  for (const std::string& output : outputs) live_[output].resize(samples_.count);
  workers_.for_each(samples_.count, [&](std::size_t sample) {
    Tensors values = reads_samples ? samples_.load(sample) : Tensors{};
    for (const std::string& name : given) {
      CachedTensor& cached = live_.at(name)[sample];
      values[name] = cached();
      if (!is_wanted(name)) cached = {};
    }
    for (const auto& [name, tensor] : session.run(values)) live_.at(name)[sample] = cache_.keep(tensor);
  });
}

}  // namespace detquant
