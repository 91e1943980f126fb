#include "targets/tensorrt/rtx_builder.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/process.hpp"
#include "formats/onnx/onnx.hpp"

namespace detquant {
namespace {

constexpr std::string_view engine_script =
#include "build_engine.inc"
    ;

/// The first line, less the place in NVIDIA's sources that it ends with.
std::string plain_words(const std::string& message) {
  const std::string line = message.substr(0, message.find('\n'));
  const std::size_t source = line.find(" at /_src/");
  return source == std::string::npos ? line : line.substr(0, line.rfind(" In ", source));
}

std::optional<RtxAnswer> ask_builder(const std::filesystem::path& folder, const nlohmann::json& job) {
  write_file(folder / "build_engine.py", engine_script);
  write_file(folder / "job.json", job.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  const char* python = std::getenv("DETQUANT_PYTHON");
  pid_t process = 0;
  if (start_process(process, {python ? python : "python3", folder / "build_engine.py", folder}, folder / "log") != 0)
    return std::nullopt;
  ends_well(process);
  if (!std::filesystem::exists(folder / "answer.json")) return std::nullopt;
  const nlohmann::json answer = nlohmann::json::parse(read_file(folder / "answer.json"));
  return RtxAnswer{"TensorRT for RTX " + answer.at("version").get<std::string>(), plain_words(answer.at("refusal"))};
}

}  // namespace

bool has_rtx_builder() { return ask_builder(ScratchFolder().path(), nullptr).has_value(); }

std::optional<RtxAnswer> build_with_rtx(const Graph& graph, const Tensors& sample) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "model.onnx", write_onnx(graph));
  nlohmann::json shapes = nlohmann::json::object();
  for (const Value& input : graph.inputs) {
    if (!input.is_static()) shapes[input.name] = sample.at(input.name).shape();
  }
  std::optional<RtxAnswer> answer = ask_builder(scratch.path(), shapes);
  if (answer && answer->refusal.empty()) answer->engine = read_file(scratch.path() / "model.engine");
  return answer;
}

}  // namespace detquant
