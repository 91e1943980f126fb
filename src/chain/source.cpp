#include "chain/source.hpp"

#include "chain/merge.hpp"

namespace detquant {
namespace {

/// From the model itself, so that it does not depend on how the file was saved or typed.
std::uint32_t origin_of(const ModelSource& source) {
  if (const std::optional<Stamp> stamp = source.bytes ? stamp_in(*source.bytes) : stamp_of(source.path))
    return stamp->origin;
  // A pipe can be read only once.
  if (!source.bytes && !std::filesystem::is_regular_file(source.path)) return 0;
  Graph graph;
  try {
    Warnings said_later;
    graph = read_source(source, {}, said_later);
  } catch (const Error&) {
    // It is a dump, or the verb is about to say what is wrong with it.
    return checksum(source.bytes ? *source.bytes : read_file(source.path));
  }
  std::uint32_t sum = 0;
  for (const Node& node : graph.nodes) sum = checksum(node.op, sum);
  for (const auto& [name, value] : graph.constants)
    sum = checksum({reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()}, sum);
  return sum;
}

}  // namespace

Graph read_source(const ModelSource& source, const DarknetOptions& darknet, Warnings& warnings) {
  if (!is_chain(source)) return read_model(source, darknet);
  if (!source.weights.empty() || darknet.raw)
    fail("{}: {} is only for a Darknet .cfg file", label_of(source), darknet.raw ? "--raw" : "--weights");
  return merge(read_chain(source.path), Joints::plain, warnings).graph;
}

std::vector<std::filesystem::path> source_files(const ModelSource& source, std::vector<std::filesystem::path> others) {
  if (is_chain(source)) std::ranges::copy(chain_models(source.path), std::back_inserter(others));
  return model_files(source, std::move(others));
}

Job job_on(const ModelSource& source, std::string_view verb, std::vector<std::filesystem::path> other_inputs,
           const RunOptions& run) {
  return {verb, origin_of(source), source_files(source, std::move(other_inputs)), run.overwrite};
}

}  // namespace detquant
