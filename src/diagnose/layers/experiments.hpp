#pragma once

#include <span>

#include "diagnose/layers/study.hpp"
#include "graph/links.hpp"

namespace detquant {

/// Measures what errors do to the source's best candidates. Every result is a `Change` over the study's runs.
class Experiments {
 public:
  /// `converted` is the other side's own detector, if it has one.
  Experiments(const Study& study, const DetectorModel* converted, const Workers& workers);

  /// Adds the errors of these deviations to the source, and no others.
  double effect(std::span<const std::size_t> deviations) const;

  /// Runs the converted model with these tensors of the source put back. Absent if it cannot be run or read.
  std::optional<double> change_with(const NameSet& source_tensors) const;

  /// Whether it lies before the candidates. An error in or after an NMS shows in no experiment.
  bool reaches(std::size_t deviation) const { return !error_inputs_[deviation].empty(); }

 private:
  double over_runs(const std::function<Outcome(const StudiedRun&)>& outcome_of) const;

  const Study& study_;
  const Workers& workers_;
  Readout readout_;
  Names error_inputs_;                         ///< For each deviation.
  std::map<std::string, std::string> inputs_;  ///< What the source's inputs are called in `disturbed_`.
  std::optional<Session> disturbed_;
  std::optional<Readout> converted_readout_;  ///< Where the converted model lacks tensors that the source's reads.
  Names converted_reads_;
};

}  // namespace detquant
