#include "detector/load.hpp"

#include "formats/model_file.hpp"

namespace detquant {

Detector load_detector(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                       const RunOptions& run, Warnings& warnings) {
  Detector detector = make_detector(read_model(model), size, description, warnings);
  detector.engine = {run.runtime.value_or(Runtime::ort), run.provider};
  return detector;
}

}  // namespace detquant
