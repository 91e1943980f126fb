#include "algorithms/finetune/teacher.hpp"

#include <span>
#include <utility>

#include "detector/queries.hpp"
#include "lower/lower.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

Teacher::Runner::Runner(Graph graph, Names outputs, const Shapes& shapes, const Engine& engine)
    : outputs_(std::move(outputs)) {
  spell_mish(graph, shapes);
  session_.emplace(graph, SessionOptions{.engine = engine});
}

Distillation::Outputs Teacher::Runner::run(Tensors& sample) const {
  Tensors results = session_->run(sample);
  Distillation::Outputs outputs;
  for (const std::string& name : outputs_) outputs.push_back(results.at(name));
  for (const std::string& name : outputs_) results.erase(name);
  sample.merge(results);
  return outputs;
}

Teacher::Teacher(const DetectorModel& detector, const QModel& start, Samples held_out, const Engine& engine,
                 const Workers& workers)
    : distillation_(detector, *start.source),
      choices_(query_choices(start.source->graph)),
      float_model_(float_runner(*start.source, engine)),
      held_out_(std::move(held_out)),
      workers_(workers),
      references_(held_out_.count),
      held_out_queries_(held_out_.count) {
  workers.for_each(held_out_.count, [&](std::size_t index) {
    Tensors sample = held_out_.load(index);
    for (const Tensor& output : run(sample)) references_[index].push_back(cache_.keep(output));
    for (const std::string& name : choices_) held_out_queries_[index][name] = sample.at(name);
  });
  distillation_.start_from(held_out_errors(start));
}

Teacher::Runner Teacher::float_runner(const FusedGraph& source, const Engine& engine) const {
  Graph graph = source.graph;
  Names outputs = distillation_.add_outputs(graph);
  for (const std::string& name : choices_) graph.outputs.push_back({name});
  return {std::move(graph), std::move(outputs), source.shapes, engine};
}

Names Teacher::prepare_student(Graph& graph) const {
  take_queries_as_inputs(graph, choices_, Ranking::dropped);
  return distillation_.add_outputs(graph);
}

Distillation::Errors Teacher::held_out_errors(const QModel& model) const {
  Graph graph = lower(model).graph;
  Names outputs = prepare_student(graph);
  const Runner quantized(std::move(graph), std::move(outputs), model.source->shapes, {});
  std::vector<Distillation::Errors> all(held_out_.count);
  workers_.for_each(all.size(), [&](std::size_t index) {
    Distillation::Outputs reference;
    for (const CachedTensor& output : references_[index]) reference.push_back(output());
    Tensors sample = held_out_queries_[index];
    sample.merge(held_out_.load(index));
    all[index] = distillation_.errors(reference, quantized.run(sample));
  });
  Distillation::Errors total = all.front();
  for (const Distillation::Errors& errors : std::span(all).subspan(1)) {
    for (std::size_t index = 0; index < total.size(); ++index) total[index].sum += errors[index].sum;
  }
  return total;
}

}  // namespace detquant
