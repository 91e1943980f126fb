#include "diagnose/layers/study.hpp"

#include <algorithm>
#include <cmath>

#include "diagnose/inspect/saturation.hpp"
#include "diagnose/layers/alignment.hpp"
#include "diagnose/layers/common_form.hpp"
#include "diagnose/layers/npu_layers.hpp"
#include "diagnose/layers/read_range.hpp"
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

constexpr std::size_t most_study_bytes = std::size_t{1} << 30U;  ///< The errors of all runs are held at once.
/// The error up to which values alone pair a dumped tensor with a source tensor. Unrelated ones are off by 1 or more.
constexpr double dumped_match = 0.5;

/// Two errors of one tensor that differ by a smaller share are the same one.
constexpr double same_error = 0.05;

Tensor difference(const Tensor& got, const Tensor& wanted) {
  Tensor result(DType::float32, wanted.shape());
  std::ranges::transform(got.values<float>(), wanted.values<float>(), result.writable<float>().begin(), std::minus<>());
  return result;
}

double error_between(const Tensor& got, const Tensor& wanted) {
  return got.bytes().data() == wanted.bytes().data() ? 0 : relative_error(got.values<float>(), wanted.values<float>());
}

/// Notes that `got` was made where `wanted` should be.
void note(Study& study, std::size_t run, Deviation place, const Tensor& got, const Tensor& wanted,
          const Tensors& trace) {
  const double error = error_between(got, wanted);
  if (error == 0) return;
  const Tensor own = difference(got, wanted);
  auto found = std::ranges::find_if(study.deviations, [&](const Deviation& one) {
    return one.converted == place.converted && one.by_runtime == place.by_runtime;
  });
  // Quantizers repeat a rounding for each of its readers, and a requantization repeats its clipping.
  const auto is_repeat = [&](const auto& noted) {
    const Deviation& one = study.deviations[noted.first];
    return one.source == place.source && one.by_runtime == place.by_runtime &&
           error_between(own, noted.second) <= same_error;
  };
  if (found == study.deviations.end() && std::ranges::any_of(study.runs[run].errors, is_repeat)) return;
  if (found == study.deviations.end()) found = study.deviations.insert(found, std::move(place));
  if (error > found->error) std::tie(found->error, found->worst_run) = std::pair(error, run);
  study.runs[run].errors[found - study.deviations.begin()] = own;
  study.runs[run].wanted[found->source] = trace.at(found->source);
}

void keep_affordable_runs(Study& study) {
  std::size_t bytes = 1;
  for (const auto& [index, error] : study.runs.front().errors) bytes += 2 * error.bytes().size();
  study.runs.resize(std::clamp<std::size_t>(most_study_bytes / bytes, 1, study.runs.size()));
}

Tensors trace_run(Study& study, std::size_t run) {
  Tensors trace = trace_values(study.source, study.runs[run].source_inputs);
  study.runs[run].reference = Readout(study.detector, Readout::Stage::candidates).read(trace);
  return trace;
}

/// Consecutive casts count as one rounding, under the name of the last.
Counterparts without_midway_casts(Counterparts counterparts, const Graph& graph) {
  const Links links(graph);
  for (const Node& node : graph.nodes) {
    const Node* next = node.is("Cast") ? links.sole_reader(node.output()) : nullptr;
    if (next && next->is("Cast")) counterparts.erase(node.output());
  }
  return counterparts;
}

/// A copy of a tensor that is made for its Sigmoid alone may clip what that would not tell apart.
Tensor as_read(const Study& study, const std::string& name, const Tensor& made, const Tensors& trace) {
  const std::string& source = study.counterparts.at(name).source;
  const ValueRange here = range_read(*study.converted, *study.converted_links, name);
  const bool is_gate_copy =
      std::isfinite(here.high) && !std::isfinite(range_read(study.source, study.source_links, source).high);
  return is_gate_copy ? within_range(made, trace.at(source), here) : made;
}

void list_layers(Study& study, const GuidedRun& guided, const Tensors& trace) {
  Names matched = study.converted->tensor_names();
  std::erase_if(matched, [&](const std::string& name) { return !guided.made.contains(name); });
  if (matched.empty()) return;
  const Tensors free =
      run_once(slice(*study.converted, study.converted->inputs, matched), study.runs.front().converted_inputs);
  for (const std::string& name : matched) {
    const auto& [source, mapping] = study.counterparts.at(name);
    const Tensor& wanted = trace.at(source);
    if (!mapping.suits(free.at(name).shape(), wanted.shape())) continue;
    // The converted model may have a copy of a tensor for its Sigmoid alone.
    const ValueRange there = range_read(study.source, study.source_links, source);
    const ValueRange here = range_read(*study.converted, *study.converted_links, name);
    const ValueRange read{std::max(there.low, here.low), std::min(there.high, here.high)};
    const auto error_of = [&](const Tensor& got) { return error_between(within_range(got, wanted, read), wanted); };
    study.layers.push_back(
        {source, name, error_of(guided.made.at(name)), error_of(mapping.to_source(free.at(name), wanted))});
  }
}

/// By the source's names here, since the dump is the guide.
Counterparts match_dump(const Graph& source, const Tensors& trace, const Tensors& dump) {
  Names names = source.tensor_names();
  std::erase_if(names, [&](const std::string& name) {
    return !trace.contains(name) || trace.at(name).dtype() != DType::float32;
  });
  Counterparts counterparts;
  for (const auto& [name, tensor] : dump) {
    if (tensor.dtype() != DType::float32 || tensor.size() == 0) continue;
    const bool is_named = std::ranges::count(names, name) > 0 && trace.at(name).size() == tensor.size();
    std::optional<std::pair<std::string, Likeness>> best;
    for (const std::string& option : is_named ? Names{name} : names) {
      if (!is_named && dump.contains(option)) continue;
      const std::optional<Likeness> likeness = liken_plainly(trace.at(option), tensor);
      if (likeness && (!best || likeness->error < best->second.error)) best = {option, *likeness};
    }
    if (best && (is_named || best->second.error < dumped_match))
      counterparts[best->first] = {name, best->second.mapping};
  }
  return counterparts;
}

}  // namespace

Graph comparable(const Graph& graph) {
  Graph plain = with_real_rounding(spell_out(graph));
  fold_constants(plain);
  return plain;
}

void study_model(Study& study, const std::map<std::string, std::string>& outputs, bool damaged,
                 const Workers& workers) {
  const Graph& converted = *study.converted;
  for (std::size_t index = 0; index < study.runs.size(); ++index) {
    workers.report("Matching layers", index, study.runs.size());
    const Tensors trace = trace_run(study, index);
    const Tensors inputs = study.runs[index].converted_inputs;
    if (index == 0) {
      const Tensors unguided = damaged ? Tensors{} : trace_values(converted, inputs);
      study.counterparts =
          without_midway_casts(align(study.source, trace, converted, inputs, outputs, unguided), converted);
      study.counterparts = without_masked_logits(std::move(study.counterparts), study.source, trace);
    }
    const GuidedRun guided = run_guided(converted, inputs, study.counterparts, trace);
    for (const std::string& name : converted.tensor_names()) {
      if (!guided.made.contains(name)) continue;
      const std::string& source = study.counterparts.at(name).source;
      note(study, index, {name, source}, as_read(study, name, guided.made.at(name), trace), trace.at(source), trace);
    }
    const bool asks_npu = study.engine.runtime == Runtime::qnn;
    for (const KernelResult& layer : asks_npu ? find_npu_deviations(converted, guided.held, study.engine)
                                              : find_saturation(converted, guided.held)) {
      if (!guided.made.contains(layer.tensor)) continue;
      const auto& [source, mapping] = study.counterparts.at(layer.tensor);
      note(study, index, {.converted = layer.tensor, .source = source, .by_runtime = true},
           mapping.to_source(layer.fused, trace.at(source)), guided.made.at(layer.tensor), trace);
    }
    StudiedRun& run = study.runs[index];
    for (const auto& [name, made] : guided.made) {
      if (run.wanted.contains(study.counterparts.at(name).source)) run.put_back[name] = guided.held.at(name);
    }
    if (index > 0) continue;
    list_layers(study, guided, trace);
    keep_affordable_runs(study);
  }
  workers.report("Matching layers", study.runs.size(), study.runs.size());
}

void study_dump(Study& study) {
  Counterparts dumped;
  for (std::size_t index = 0; index < study.runs.size(); ++index) {
    const Tensors trace = trace_run(study, index);
    const Tensors dump = study.runs[index].converted_inputs;
    if (index == 0) dumped = match_dump(study.source, trace, dump);
    // The source's layers run on the dump's tensors, so what the dump then has besides is that layer's own error.
    const GuidedRun guided = run_guided(study.source, study.runs[index].source_inputs, dumped, dump);
    for (const std::string& name : study.source.tensor_names()) {
      if (!guided.made.contains(name)) continue;
      const auto& [dumped_name, mapping] = dumped.at(name);
      const Tensor& got = guided.held.at(name);
      const Tensor expected = mapping.to_converted(guided.made.at(name), got);
      // What follows from an infinity is no error of the layer's own.
      const bool inherited =
          !std::ranges::all_of(expected.values<float>(), [](float value) { return std::isfinite(value); });
      if (!inherited) note(study, index, {dumped_name, name}, got, expected, trace);
      study.counterparts[dumped_name] = {name};
      if (index == 0)
        study.layers.push_back(
            {name, dumped_name, inherited ? 0 : error_between(got, expected), error_between(got, trace.at(name))});
    }
    if (index == 0) keep_affordable_runs(study);
  }
}

}  // namespace detquant
