#pragma once

#include <optional>
#include <set>
#include <vector>

#include "calibrate/kernels/histogram.hpp"
#include "calibrate/sampled_outputs.hpp"
#include "core/workers.hpp"
#include "detector/head.hpp"
#include "execute/samples.hpp"
#include "quant/fused_graph.hpp"

namespace detquant {

/// What one pass of the float model over the samples shows.
struct Statistics {
  /// For each tensor, one for each channel; none for a tensor whose values follow from those of others.
  /// Before an activation function, the weights are those of errors after it.
  std::vector<std::vector<Histogram>> histograms;
  double total_weight = 0;                           ///< The histograms' weights over this are sensitivities.
  std::size_t fitted_samples = 0;                    ///< GPTQ uses this many, from the first on.
  std::vector<std::vector<SampledOutputs>> outputs;  ///< For each op that is a layer, and each of those samples.
  std::vector<Tensors> queries;                      ///< For each of those samples, the float model's `query_choices`.
  NameSet gradient_stops;  ///< The operators that have no rule for gradients, and were in their way.
  std::set<int> classes;   ///< Those with a confident detection.
};

struct ObserverOptions {
  bool for_gptq = false;            ///< Sample the layers' outputs too.
  bool favours_detections = false;  ///< Draw those by their effect on the detections.
};

/// Its memory does not grow with the number of samples, and its result does not depend on the number of threads.
Statistics observe(const FusedGraph& source, const std::optional<Head>& head, const Samples& samples,
                   ObserverOptions options, ActivationCache& cache, const Workers& workers);

}  // namespace detquant
