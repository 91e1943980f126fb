#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/workers.hpp"
#include "execute/activation_cache.hpp"
#include "execute/samples.hpp"
#include "graph/links.hpp"

namespace detquant {

/// Walks many samples through a graph a few nodes at a time, keeping only the tensors that are still to be read.
/// Between steps the caller may change the constants of nodes that have not run yet.
class Stepper {
 public:
  /// `stops` are the tensors that will be asked for, each as often as it is listed.
  Stepper(const Graph& graph, const Names& stops, const Samples& samples, ActivationCache& cache,
          const Workers& workers);

  /// The tensor's value for each sample.
  std::vector<CachedTensor> advance_to(const std::string& stop);

 private:
  bool is_wanted(const std::string& tensor) const;
  void run_up_to(const std::string& stop);

  const Graph& graph_;
  Links links_;
  const Samples& samples_;
  ActivationCache& cache_;
  const Workers& workers_;
  std::multiset<std::string> stops_;
  std::set<const Node*> pending_;
  std::map<std::string, std::vector<CachedTensor>> live_;
};

}  // namespace detquant
