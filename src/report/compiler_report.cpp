#include "report/compiler_report.hpp"

#include <fmt/format.h>

#include "data/text.hpp"

namespace detquant {
namespace {

std::string_view version_name(const TensorRtBuild& build) {
  return tensorrt_version_names.at(static_cast<std::size_t>(build.version));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_tensorrt_verdict(Page& page, const TensorRtBuild& build) {
  const std::size_t broken = build.broken_rules.size();
  page.line("TensorRT", fmt::format("of version {}'s rules, {} broken", version_name(build),
                                    broken == 0 ? "none" : std::to_string(broken)));
  if (build.builder.empty()) {
    page.line("", "those stand in for NVIDIA's builder, which `pip install 'detquant[tensorrt]'` adds");
  } else if (!build.refusal.empty()) {
    page.line("", build.builder + " cannot build it");
  } else {
    page.line("", fmt::format("{} builds it{}; the engine was not run", build.builder,
                              build.unbuilt.empty() ? "" : fmt::format(" up to {}, which it lacks", build.unbuilt)));
  }
}

void add_qnn_verdict(Page& page, const QnnCheck& check) {
  if (check.compiler.empty()) return page.line("NPU", "not compiled for it: `pip install 'detquant[qnn]'` adds that");
  if (!check.refusal.empty()) return page.line("NPU", check.compiler + " cannot compile it");
  const std::size_t left = check.cpu_nodes.size();
  page.line("NPU", fmt::format("{} compiles it; {} back to the CPU{}", check.compiler,
                               left == 0 ? "nothing falls" : counted(left, "node falls", "nodes fall"),
                               left == 0 ? "" : ": " + first_few(check.cpu_nodes)));
  if (check.images == 0) return;
  page.line("", fmt::format("on {}, each output is within {:.1f}% of the CPU's", counted(check.images, "image"),
                            100 * check.output_error));
}

}  // namespace

void add_compiler_verdict(Page& page, const std::optional<TensorRtBuild>& tensorrt,
                          const std::optional<QnnCheck>& qnn) {
  if (tensorrt) add_tensorrt_verdict(page, *tensorrt);
  if (qnn) add_qnn_verdict(page, *qnn);
}

void add_build(Page& page, const TensorRtBuild& build) {
  if (!build.engine.empty()) {
    page.line("", fmt::format("for RTX GPUs from Ampere (the 30 series) on, with {}", build.builder));
    page.line("", fmt::format("for a Jetson or plain TensorRT, and for detquant's other verbs, use {}",
                              build.engine_model.string()));
  }
  page.line("Build", build.command);
  if (build.cache.empty()) return;
  page.line("Cache", fmt::format("{} belongs to the float model, {}, and was not checked:", build.cache.string(),
                                 build.cache_model.string()));
  page.line("", build.cache_command);
}

Json json_of(const TensorRtBuild& build) {
  return {{"broken_rules", build.broken_rules},
          {"command", build.command},
          {"cache", json_of(build.cache)},
          {"cache_model", json_of(build.cache_model)},
          {"cache_command", text_or_null(build.cache_command)},
          {"version", version_name(build)},
          {"builder", text_or_null(build.builder)},
          {"refusal", text_or_null(build.refusal)},
          {"unbuilt", text_or_null(build.unbuilt)},
          {"engine", json_of(build.engine)},
          {"engine_model", json_of(build.engine_model)}};
}

Json json_of(const QnnCheck& check) {
  return {{"compiler", text_or_null(check.compiler)},
          {"refusal", text_or_null(check.refusal)},
          {"cpu_nodes", check.cpu_nodes},
          {"images", check.images},
          {"output_error", check.images > 0 ? Json(check.output_error) : Json()}};
}

}  // namespace detquant
