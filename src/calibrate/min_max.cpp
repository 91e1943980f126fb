#include "calibrate/min_max.hpp"

#include "core/qparams.hpp"
#include "graph/edit.hpp"
#include "runtime/session.hpp"

namespace detquant {

Spans observe_min_max(const Graph& graph, const NameSet& tensors, const Samples& samples, const Workers& workers) {
  if (tensors.empty()) return {};
  const Session session(slice(graph, graph.inputs, {tensors.begin(), tensors.end()}));
  std::vector<Spans> each(samples.count);
  workers.for_each("Measuring", samples.count, [&](std::size_t sample) {
    for (const auto& [name, tensor] : session.run(samples.load(sample)))
      each[sample][name] = span_to_cover(tensor.floats());
  });
  Spans all;
  for (const Spans& sample : each) {
    for (const auto& [name, span] : sample)
      all[name] = {std::min(all[name].min, span.min), std::max(all[name].max, span.max)};
  }
  return all;
}

}  // namespace detquant
