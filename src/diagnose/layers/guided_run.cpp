#include "diagnose/layers/guided_run.hpp"

#include "core/fail.hpp"
#include "metrics/distance.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Kernels that add in another order differ by less.
constexpr double exact_error = 2e-5;

}  // namespace

void GuidedRun::take(const std::string& name, const Tensor& value, const Counterparts& counterparts,
                     const Tensors& guide) {
  held[name] = value;
  made.erase(name);
  const auto found = counterparts.find(name);
  if (found == counterparts.end()) return;
  const Mapping& mapping = found->second.mapping;
  const Tensor& wanted = guide.at(found->second.source);
  // After an NMS, shapes change with the image.
  if (!mapping.suits(value.shape(), wanted.shape())) return;
  const Tensor got = mapping.to_source(value, wanted);
  // Most layers are exact, and sharing the source's tensor saves their memory.
  made[name] = relative_error(got.values<float>(), wanted.values<float>()) < exact_error ? wanted : got;
  held[name] = mapping.to_converted(wanted, value);
}

GuidedRun run_guided(const Graph& graph, const Tensors& inputs, const Counterparts& counterparts,
                     const Tensors& guide) {
  GuidedRun run;
  for (const auto& [name, value] : inputs) run.take(name, value, counterparts, guide);
  for (const Node& node : graph.nodes) {
    for (const auto& [name, value] : run_node(graph, node, run.held)) run.take(name, value, counterparts, guide);
  }
  return run;
}

}  // namespace detquant
