#pragma once

#include <optional>

#include "export/integer/edges.hpp"
#include "package/chain_packager.hpp"
#include "targets/target.hpp"

namespace detquant {

/// What the user gets.
struct Package {
  Graph graph;  ///< Before it is cut into parts, or written as TFLite.
  DecodeForm decode = DecodeForm::floats;
  bool has_sparse_head = false;
  std::string bytes;
  std::optional<Chain> chain;
  std::optional<DetectorModel>
      detector;  ///< The result reopened, if it is a chain or its inputs or outputs have changed.

  std::vector<Port> inputs;  ///< As the file has them, if there is a `detector`.
  std::vector<Port> outputs;

  std::size_t size() const;
};

/// Turns a validated graph into the model that the user asked for: its inputs and outputs, and its description.
class Packager {
 public:
  /// Construct it before quantizing, since a cut changes the detector's graph. `chain` is null for a single model.
  Packager(const QuantizeOptions& options, DetectorModel& detector, const ChainPackager* chain, Warnings& warnings);

  DecodeForm decode() const;
  Package finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                 Warnings& warnings) const;

  /// The one model, or the parts of the chain.
  std::vector<ModelFile> model_files(const Package& package, const std::filesystem::path& output) const;

 private:
  Graph with_edges(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                   Warnings& warnings) const;
  void describe_edges(const Graph& written, Package& package) const;
  DetectorModel reopen(const Graph& graph, const Engine& engine) const;

  const QuantizeOptions& options_;
  const TargetSpec& target_;
  const DetectorModel& detector_;
  const ChainPackager* chain_;
  std::optional<Edges> edges_;
};

}  // namespace detquant
