#pragma once

#include <vector>

#include "calibrate/range_search.hpp"
#include "quant/qmodel.hpp"

namespace detquant {

/// The channels that share one zero point, grouped by the ranges that they share.
struct ZeroPointSet {
  TensorId first = 0;
  QType type;
  std::vector<TensorId> ranges;
  std::vector<ChannelGroup> groups;
  std::vector<std::vector<std::size_t>> equalization;  ///< For each of those channels, its index among the model's.
};

/// All but the tensors that feed the decode. With `may_equalize`, the channels that are not pinned count as free.
std::vector<ZeroPointSet> zero_point_sets(const QModel& model, const Sensitivities& sensitivities, bool may_equalize);

/// Works out each activation's parameters from the shared ones.
void update_activations(QModel& model, const Sensitivities& sensitivities);

}  // namespace detquant
