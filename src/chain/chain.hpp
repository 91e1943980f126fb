#pragma once

#include <compare>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "core/draft.hpp"
#include "core/fail.hpp"
#include "core/job.hpp"
#include "detquant/preprocess.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// An input or output of one part.
struct PartPort {
  std::string part;
  std::string tensor;

  std::string text() const { return part + "." + tensor; }
  auto operator<=>(const PartPort&) const = default;
};

struct Part {
  std::string name;
  std::filesystem::path file;
  Graph graph;
  std::shared_ptr<const std::string> bytes;  ///< Of a TFLite file that was read, or of a file that is to be written.
  /// By input: an output of an earlier part, or an outer input that it shares. The rest are outer inputs.
  std::map<std::string, PartPort> sources;

  bool gives(const std::string& tensor) const { return std::ranges::count(graph.outputs, tensor, &Value::name) > 0; }
};

/// Models that feed each other, in an order in which they can run: see docs/chains.md.
struct Chain {
  std::string label;
  std::vector<Part> parts;
  std::vector<PartPort> outputs;

  const Part& part(const std::string& name) const { return *std::ranges::find(parts, name, &Part::name); }
  /// Those that feed no part.
  std::vector<PartPort> loose_outputs() const;
};

bool names_chain(const std::filesystem::path& path);
/// Tells it from a data set's YAML file, by its `parts`.
bool describes_chain(const std::filesystem::path& path);

/// With its models. Fails, with the line, on a name that is not there.
Chain read_chain(const std::filesystem::path& path);

/// The models that a chain file names.
std::vector<std::filesystem::path> chain_models(const std::filesystem::path& path);

/// Where a part of the chain `path` goes: beside it, and named after both.
std::filesystem::path part_file(const std::filesystem::path& path, const std::string& part, bool is_tflite);

std::string chain_yaml(const Chain& chain);

/// Adds the chain and the bytes of its parts, which go beside it. Returns the chain file's temporary path.
std::filesystem::path write_chain(Chain chain, const std::filesystem::path& path, const Job& job, Draft& draft);

}  // namespace detquant
