#pragma once

#include "detquant/preprocess.hpp"
#include "formats/darknet/cfg.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// What a layer of a Darknet network puts out.
struct LayerOutput {
  std::string tensor;
  std::int64_t channels = 0;
  Size size;
};

/// Adds one layer's nodes and constants, under names that cite its index, such as "layer12_leaky".
struct LayerWriter {
  Builder& build;
  std::size_t index = 0;

  std::string name(const std::string& what) const { return "layer" + std::to_string(index) + "_" + what; }
  std::string constant(const std::string& what, Tensor value) const {
    return build.constant(std::move(value), name(what));
  }
  /// The node and its output share the name.
  std::string add(const std::string& what, const std::string& op, Names inputs, Attributes attributes = {}) const {
    std::string output = build.fresh(name(what));
    build.add({op, std::move(inputs), {output}, std::move(attributes), output});
    return output;
  }
  std::string slice(const std::string& what, const std::string& tensor, std::int64_t axis, std::int64_t begin,
                    std::int64_t end) const {
    return add(what, "Slice", {tensor, build.integers({begin}), build.integers({end}), build.integers({axis})});
  }
};

class DarknetWeights;

/// Any layer but [yolo]. `earlier` holds the output of each layer before it.
LayerOutput add_darknet_layer(const CfgSection& section, const LayerWriter& writer, const LayerOutput& input,
                              const std::vector<LayerOutput>& earlier, DarknetWeights& weights);

}  // namespace detquant
