#include "quantize/fit.hpp"

#include "execute/stepper.hpp"
#include "quantize/refit.hpp"

namespace detquant {

void fit(QuantizedGraph& quantized, const Problem& problem, const Design& design, const Observation& observation,
         const Samples& samples, Stash& stash) {
  const Workers& workers = problem.workers;
  Names stops;
  for (const ConvTensors& conv : quantized.convolutions) stops.push_back(conv.input_codes);
  const Samples fitted{observation.fitted_samples, samples.load};
  Stepper stepper(quantized.graph, stops, fitted, stash, workers);
  std::size_t done = 0;
  for (const ConvTensors& conv : quantized.convolutions) {
    const Step& step = problem.body.steps[conv.step];
    const Encoding& input = design.encodings[step.inputs[0]];
    const Encoding& output = design.encodings[step.outputs[0]];
    const Filters filters = filters_on_codes(problem.body, step, input);
    const Patches patches(filters.geometry, problem.body.wires[step.outputs[0]].shape,
                          stepper.advance_to(conv.input_codes), input.zero, observation.outputs[conv.step], workers);
    const CodeLimits& limits = design.limits[conv.step];
    store_filters(quantized.graph, conv, filters.geometry,
                  refit(filters, patches, output, limits, problem.methods, workers), input, output, limits);
    workers.report("Fitting", ++done, stops.size());
  }
}

}  // namespace detquant
