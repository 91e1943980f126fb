#pragma once

#include <optional>
#include <set>

#include "autograd/backward.hpp"
#include "detector/head.hpp"
#include "runtime/session.hpp"

namespace detquant {

struct Probed {
  Tensors values;
  Tensors gradients;  ///< From random output gradients. Absent for a tensor that gradients do not reach.
  double weight = 0;
  std::set<int> classes;
};

/// Runs a float graph and shows the tensors inside it, with their effect on the detections.
class Probe {
 public:
  Probe(Graph graph, const Tensors& sample, const std::optional<Head>& head, const Names& values,
        const Names& gradients);

  /// The seed is for the gradients' random signs. They take about twice as long as the values.
  Probed run(const Tensors& sample, std::uint64_t seed) const;

  const std::set<std::string>& stops() const { return backward_.stops; }

  /// The size of what one run returns.
  std::size_t bytes() const { return bytes_; }

 private:
  std::optional<Decoded> decoded_;
  Backward backward_;
  std::optional<Session> forward_session_;  ///< Also shows what the backward graph reads.
  std::optional<Session> backward_session_;
  std::size_t bytes_ = 0;
};

}  // namespace detquant
