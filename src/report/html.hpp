#pragma once

#include "data/box.hpp"
#include "detquant/compare.hpp"
#include "detquant/eval.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

struct ShownImage {
  std::string name;
  Image pixels;
  Detections source;
  Detections converted;
};

/// One page that needs no other file and runs no script. `quantized` is the run that made the model, if any.
std::string to_html(const CompareResult& result, const std::vector<ShownImage>& images,
                    const QuantizeResult* quantized);

/// The same for `eval`.
std::string to_page(const EvalResult& result);

}  // namespace detquant
