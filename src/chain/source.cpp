#include "chain/source.hpp"

#include "chain/merge.hpp"
#include "formats/external_data.hpp"

namespace detquant {
namespace {

std::uint32_t origin_of(const ModelSource& source) {
  if (const std::optional<Stamp> stamp = source.bytes ? stamp_in(*source.bytes) : stamp_of(source.path))
    return stamp->origin;
  if (source.bytes) return checksum(*source.bytes);
  std::uint32_t sum = 0;
  for (const std::filesystem::path& file : source_files(source)) {
    // Reading the model says better what is missing, and a pipe can be read only once.
    if (!std::filesystem::is_regular_file(file)) continue;
    sum = checksum(read_file(file), sum);
    if (extension_of(file) != ".onnx") continue;
    for (const std::filesystem::path& data : external_data_files(file)) sum = checksum(read_file(data), sum);
  }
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
