#include "detquant/sources.hpp"

#include <algorithm>

#include "formats/model_file.hpp"

namespace detquant {

void share_weights(std::vector<ModelSource>& models, const std::filesystem::path& weights) {
  const bool has_darknet = std::ranges::any_of(models, names_darknet, &ModelSource::path);
  for (ModelSource& model : models) {
    // With no Darknet model, the reader says that the weights have no use.
    if (names_darknet(model.path) || !has_darknet) model.weights = weights;
  }
}

}  // namespace detquant
