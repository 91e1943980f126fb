#include "targets/tensorrt/compiler.hpp"

#include <algorithm>

#include "detector/postprocess/withheld.hpp"
#include "formats/onnx/onnx.hpp"
#include "targets/tensorrt/rtx_builder.hpp"
#include "targets/tensorrt/rules.hpp"
#include "targets/tensorrt/trtexec.hpp"

namespace detquant {
namespace {

/// TensorRT for RTX lacks plugins and results of open size, which plain TensorRT has.
bool needs_plain_tensorrt(const Node& node) {
  return node.op.ends_with("_TRT") || node.is_any({"NonMaxSuppression", "NonZero"});
}

/// The part of the graph before such nodes, or all of it if layers come after them.
Graph without_plain_tensorrt(const Graph& graph) try {
  Graph part = graph;
  for (Node& node : part.nodes) {
    if (needs_plain_tensorrt(node)) node.domain = "TRT";
  }
  withhold_unrunnable(part);
  std::map<std::string, DType> types = infer_types(part);
  for (Value& output : part.outputs) output = {output.name, types[output.name]};
  return part;
} catch (const Error&) {
  return graph;
}

class TensorrtCompiler : public Compiler {
 public:
  explicit TensorrtCompiler(TensorRtVersion version) : version_(version) {}

  Compiled compile(const std::vector<ModelFile>& models, const Companions& companions) const override {
    Compiled compiled{.tensorrt = TensorRtBuild{.version = version_}};
    TensorRtBuild& build = *compiled.tensorrt;
    for (const ModelFile& model : models) {
      std::ranges::copy(broken_tensorrt_rules(model.graph, version_), std::back_inserter(build.broken_rules));
      const auto special = std::ranges::find_if(model.graph.nodes, needs_plain_tensorrt);
      const bool is_cut = special != model.graph.nodes.end() && companions.engine.empty();
      const auto answer = build_with_rtx(is_cut ? without_plain_tensorrt(model.graph) : model.graph, model.sample);
      if (!answer) continue;
      build.builder = answer->builder;
      if (is_cut) build.unbuilt = special->op;
      if (build.refusal.empty()) build.refusal = answer->refusal;
      if (!companions.engine.empty()) compiled.engine = answer->engine;
    }
    if (!build.refusal.empty()) {
      compiled.refusal = fmt::format("{} cannot build it: {}", build.builder, build.refusal);
    } else if (!build.broken_rules.empty()) {
      compiled.refusal = "TensorRT may refuse it: " + build.broken_rules.front();
    }
    return compiled;
  }

  void describe(const std::vector<ModelFile>& models, const ModelFile& source, const Companions& companions,
                Compiled& compiled) const override {
    TensorRtBuild& build = compiled.tensorrt.value();
    for (const ModelFile& model : models)
      build.command += (build.command.empty() ? "" : " && ") + build_command(model, version_);
    if (!compiled.engine.empty())
      std::tie(build.engine, build.engine_model) = std::pair(companions.engine, models[0].path);
    if (companions.cache.empty()) return;
    build.cache = companions.cache;
    build.cache_model = source.path;
    build.cache_command = build_command(source, version_, companions.cache);
  }

  bool seems_meant_for(const Graph& graph) const override { return seems_meant_for_tensorrt(graph); }

  void warn_of_rules(const Graph& graph, Warnings& warnings) const override {
    warn_of_tensorrt_rules(graph, version_, warnings);
  }

  void check_engine(const std::filesystem::path& engine) const override {
    if (version_ != TensorRtVersion::v11) {
      fail(
          "{}: an engine for an older TensorRT must be built by that one. Write an .onnx file, and run the command "
          "that is printed",
          engine.string());
    }
    if (!has_rtx_builder())
      fail("{}: an engine needs NVIDIA's builder. Run `pip install 'detquant[tensorrt]'`", engine.string());
  }

  bool reads_cache() const override { return version_ < TensorRtVersion::v11; }

  std::string cache(const Graph& source, const std::map<std::string, float>& ranges) const override {
    return calibration_cache(source, ranges);
  }

 private:
  TensorRtVersion version_;
};

}  // namespace

std::shared_ptr<const Compiler> tensorrt_compiler(TensorRtVersion version) {
  return std::make_shared<TensorrtCompiler>(version);
}

}  // namespace detquant
