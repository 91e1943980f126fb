#pragma once

#include <set>
#include <vector>

#include "core/workers.hpp"
#include "detector/head.hpp"
#include "execute/samples.hpp"
#include "execute/stash.hpp"
#include "quantize/body.hpp"
#include "quantize/kernels/histogram.hpp"
#include "quantize/methods.hpp"
#include "quantize/places.hpp"

namespace detquant {

/// What one pass of the float model over the samples shows.
struct Observation {
  /// For each wire, one for each channel; none for a wire whose values follow from those of others.
  /// Before an activation, the weights are those of errors after it.
  std::vector<std::vector<Histogram>> histograms;
  double weight = 0;               ///< What the histograms' weights are divided by to give damage.
  std::size_t fitted_samples = 0;  ///< The fit uses this many, from the first on.
  /// For each step that is a convolution, and each of those samples. Empty if nothing is to be fitted.
  std::vector<std::vector<SampledOutputs>> outputs;
  std::set<int> classes;  ///< Those with a confident detection.
};

/// Its memory does not grow with the number of samples, and its result does not depend on the number of threads.
Observation observe(const Body& body, const std::optional<Head>& head, const Samples& samples, const Methods& methods,
                    Stash& stash, const Workers& workers);

}  // namespace detquant
