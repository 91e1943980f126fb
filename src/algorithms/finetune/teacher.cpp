#include "algorithms/finetune/teacher.hpp"

#include <span>
#include <utility>

#include "lower/lower.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

Teacher::Runner::Runner(Graph graph, const Shapes& shapes, const Distillation& distillation, const Engine& engine)
    : outputs_(distillation.add_outputs(graph)) {
  spell_mish(graph, shapes);
  session_.emplace(graph, SessionOptions{.engine = engine});
}

Distillation::Outputs Teacher::Runner::run(const Tensors& sample) const {
  const Tensors results = session_->run(sample);
  Distillation::Outputs outputs;
  for (const std::string& name : outputs_) outputs.push_back(results.at(name));
  return outputs;
}

Teacher::Teacher(const Detector& detector, const QModel& start, Samples held_out, const Engine& engine,
                 const Workers& workers)
    : distillation_(detector, *start.source),
      float_model_(start.source->graph, start.source->shapes, distillation_, engine),
      held_out_(std::move(held_out)),
      workers_(workers),
      references_(held_out_.count) {
  workers.for_each(held_out_.count, [&](std::size_t sample) {
    for (const Tensor& output : run(held_out_.load(sample))) references_[sample].push_back(cache_.keep(output));
  });
  distillation_.start_from(held_out_errors(start));
}

Distillation::Errors Teacher::held_out_errors(const QModel& model) const {
  const Runner quantized(lower(model).graph, model.source->shapes, distillation_, {});
  std::vector<Distillation::Errors> all(held_out_.count);
  workers_.for_each(all.size(), [&](std::size_t sample) {
    Distillation::Outputs reference;
    for (const CachedTensor& output : references_[sample]) reference.push_back(output());
    all[sample] = distillation_.errors(reference, quantized.run(held_out_.load(sample)));
  });
  Distillation::Errors total = all.front();
  for (const Distillation::Errors& errors : std::span(all).subspan(1)) {
    for (std::size_t index = 0; index < total.size(); ++index) total[index].sum += errors[index].sum;
  }
  return total;
}

}  // namespace detquant
