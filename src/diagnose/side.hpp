#pragma once

#include "data/labels/coco_results.hpp"
#include "detquant/compare.hpp"
#include "diagnose/readout.hpp"
#include "formats/dump.hpp"
#include "graph/output_values.hpp"

namespace detquant {

/// One side of a comparison. It has one of `detector`, `dump` and `results`.
struct Side {
  std::string label;
  std::optional<DetectorModel> detector;
  Preprocess preprocess;
  std::optional<Dump> dump;
  std::optional<CocoResults> results;
  Warnings head_warnings;  ///< They matter only if its own head is used.
};

Side open_source(const CompareOptions& options, Warnings& warnings);
Side open_converted(const CompareOptions& options, const Side& source);

/// A conversion takes what its source takes, unless its file says otherwise or it takes bytes.
Preprocess inherited_preprocess(const DetectorModel& converted, const Side& source);

/// For each of these tensors of the model, the side's output that stands for it. Those that it lacks are left out.
std::map<std::string, std::string> pair_outputs(const Side& side, const DetectorModel& model, const Names& tensors);

NamedTypes types_in(const Dump& dump);

/// Cuts a dump whose tensors hold several of the model's runs at once.
void fit_dump_to(Dump& dump, const DetectorModel& model);

/// Gives a side's outputs for one batch of images, under the names of another model.
class OutputReader {
 public:
  /// Fails if the side lacks one of the tensors.
  OutputReader(const Side& side, const DetectorModel& model, const Names& tensors);

  Tensors read(std::size_t batch, std::span<const NumberedImage> images) const;

 private:
  const Side& side_;
  const DetectorModel& model_;
  std::map<std::string, std::string> pairs_;
  std::optional<Session> session_;
  std::optional<OutputValues> values_;  ///< For an unknown head. A known one dequantizes its outputs itself.
};

}  // namespace detquant
