#pragma once

#include <vector>

#include "calibrate/sensitivity.hpp"

// Searches for the parameters with the least predicted error: MSE calibration, weighted by sensitivity.
namespace detquant {

struct SearchedChannel {
  const ChannelSensitivity* sensitivity = nullptr;
  float equalization = 1;  ///< Its scale over that of its group.
  bool is_free = false;    ///< It could be given a scale that suits it alone.
};

/// Channels that share a range.
using ChannelGroup = std::vector<SearchedChannel>;

/// The smallest that clips nothing that this zero point can reach.
float covering_scale(const ChannelGroup& channels, int zero_point, QType type);

struct BestScale {
  float scale = 0;
  double error = 0;
};

BestScale best_scale(const ChannelGroup& channels, int zero_point, QType type);

/// For groups that share a zero point: the best of a few, if each free channel had its own scale.
int estimate_zero_point(const std::vector<ChannelGroup>& groups, QType type);
/// The best near that estimate.
int refine_zero_point(const std::vector<ChannelGroup>& groups, int estimate, QType type);

/// One scale and zero point for a whole tensor.
QParams best_qparams(const TensorSensitivity& tensor, bool symmetric, QType type);

}  // namespace detquant
