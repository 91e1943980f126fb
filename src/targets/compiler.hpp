#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "detquant/compilers.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// A graph with inputs that it can run on, and the file that it is or will be in.
struct ModelFile {
  const Graph& graph;
  Tensors sample;
  std::filesystem::path path;
  std::vector<Tensors> photos;  ///< A few real inputs, if there are any.
};

/// The files that go with a model. A name is empty if that one is not wanted.
struct Companions {
  std::filesystem::path cache;
  std::filesystem::path engine;

  const std::filesystem::path& either() const { return cache.empty() ? engine : cache; }
};

/// What a vendor's compiler made of a model, or of a chain's parts.
struct Compiled {
  std::string refusal;  ///< Why the model cannot be used there, if it cannot.
  std::string engine;   ///< Its bytes, if one was wanted and built.
  std::optional<TensorRtBuild> tensorrt;
  std::optional<QnnCheck> qnn;
};

/// For a target whose own compiler makes what runs. A CPU's timing then says nothing.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Hands the models to it, if it is installed.
  virtual Compiled compile(const std::vector<ModelFile>& models, const Companions& companions) const = 0;

  /// Adds how the user builds these files. `source` is the float model, which a cache belongs to.
  virtual void describe(const std::vector<ModelFile>& /*models*/, const ModelFile& /*source*/,
                        const Companions& /*companions*/, Compiled& /*compiled*/) const {}

  virtual bool seems_meant_for(const Graph& /*graph*/) const { return false; }
  /// Warns of each of its rules that the graph breaks.
  virtual void warn_of_rules(const Graph& /*graph*/, Warnings& /*warnings*/) const {}

  /// Fails now, before any long work, if it cannot write this engine.
  virtual void check_engine(const std::filesystem::path& /*engine*/) const {}

  virtual bool reads_cache() const { return false; }
  /// What it calibrates the float source from, given the magnitude at which each tensor is clipped.
  virtual std::string cache(const Graph& /*source*/, const std::map<std::string, float>& /*ranges*/) const {
    return {};
  }
};

}  // namespace detquant
