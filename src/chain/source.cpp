#include "chain/source.hpp"

#include "chain/merge.hpp"

namespace detquant {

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

}  // namespace detquant
