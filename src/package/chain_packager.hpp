#pragma once

#include "chain/split.hpp"
#include "detector/detector.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// A chain is quantized as one graph, so that each part is fitted to what the quantized parts before it give. This
/// merges it for that, and cuts the result apart again.
class ChainPackager {
 public:
  /// `output` is the chain file to write.
  ChainPackager(const QuantizeOptions& options, std::filesystem::path output, Warnings& warnings);

  const Graph& graph() const { return merged_.graph; }
  std::vector<std::filesystem::path> part_files() const;

  /// What flows into each joint of the finished graph.
  static Names joint_tensors(const Graph& finished);

  /// The parts with their bytes, and the graphs that those read back as. `joint_qparams` has the quantized joints.
  Chain split(const Graph& finished, const DetectorModel& detector, const Preprocess& preprocess,
              const std::map<std::string, QParams>& joint_qparams, Warnings& warnings) const;

  /// Inputs of the right shapes for one of those parts.
  Tensors blank(const Part& part, const DetectorModel& detector) const;

 private:
  void finish_end(Graph& graph, const JointEnd& end, const DetectorModel& detector, bool is_static,
                  const std::map<PartPort, QParams>& joint_qparams) const;

  const QuantizeOptions& options_;
  std::filesystem::path output_;
  Chain source_;
  Merged merged_;
};

}  // namespace detquant
