#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "detquant/quantize.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// What the learners had changed at some step. Either is empty for a model that has none of those changes.
struct Snapshot {
  TrainingPoint point;
  Tensors scales;
  Tensors weights;
};

/// All that a training needs to go on.
struct History {
  std::size_t steps = 0;
  double seconds = 0;
  std::size_t checks = 0;  ///< How many of the schedule's have been passed.
  std::size_t phase_steps = 0;
  Snapshot now;
  Tensors moments;             ///< The optimiser's, in this phase.
  std::vector<Snapshot> best;  ///< By their held-out loss.
  std::vector<TrainingPoint> curve;
};

inline std::filesystem::path progress_file_for(std::filesystem::path model) { return model += ".training"; }

/// Fails if the file is there and is not one of these, so that none of the user's is replaced.
void check_history_file(const std::filesystem::path& path);

/// Absent if there is no file, or it belongs to a training with another fingerprint.
std::optional<History> read_history(const std::filesystem::path& path, std::uint32_t fingerprint);

void write_history(const std::filesystem::path& path, std::uint32_t fingerprint, const History& history);

}  // namespace detquant
