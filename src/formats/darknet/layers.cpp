#include "formats/darknet/layers.hpp"

#include <fmt/format.h>

#include "formats/darknet/weights.hpp"

namespace detquant {
namespace {

/// Far above any real kernel, padding or upsampling, and the sizes that follow still fit an int.
constexpr std::int64_t largest_window = 255;

/// These change what a layer computes, so they cannot be ignored like the training settings.
void refuse_variants(const CfgSection& section) {
  for (const char* key : {"antialiasing", "binary", "xnor", "bin_output", "flipped", "sway", "rotate", "stretch",
                          "stretch_sway", "coordconv", "maxpool_depth", "dontload", "dontloadscales", "numload"}) {
    if (section.flag(key)) section.refuse(key, fmt::format("`{}` is not supported", key));
  }
  if (section.has("share_index")) section.refuse("share_index", "`share_index` is not supported");
  if (section.word("weights_type", "none") != "none") section.refuse("weights_type", "`weights_type` is not supported");
  if (section.number("scale", 1) != 1) section.refuse("scale", "`scale` is not supported");
}

std::string add_activation(const CfgSection& section, const LayerWriter& writer, const std::string& tensor,
                           const std::string& fallback) {
  const std::string kind = section.word("activation", fallback);
  if (kind == "linear") return tensor;
  if (kind == "leaky") return writer.add(kind, "LeakyRelu", {tensor}, {{"alpha", 0.1F}});
  if (kind == "relu") return writer.add(kind, "Relu", {tensor});
  if (kind == "logistic") return writer.add(kind, "Sigmoid", {tensor});
  if (kind == "swish") return writer.add(kind, "Mul", {tensor, writer.add("sigmoid", "Sigmoid", {tensor})});
  if (kind != "mish") {
    section.refuse(
        "activation",
        fmt::format("the activation '{:.40}' is not one of linear, leaky, relu, logistic, swish and mish", kind));
  }
  return writer.add(kind, "Mul", {tensor, writer.add("tanh", "Tanh", {writer.add("softplus", "Softplus", {tensor})})});
}

/// Rows, then columns.
Ints strides_of(const CfgSection& section) {
  const std::int64_t both = section.integer("stride", 1);
  return {section.integer("stride_y", both), section.integer("stride_x", both)};
}

/// `padding` is that of both sides together.
Size size_after(const CfgSection& section, Size input, std::int64_t window, std::int64_t padding, const Ints& strides) {
  if (std::min(input.width, input.height) + padding < window)
    section.refuse("size", fmt::format("its window does not fit in its input of {}x{}", input.width, input.height));
  return {static_cast<int>((input.width + padding - window) / strides[1] + 1),
          static_cast<int>((input.height + padding - window) / strides[0] + 1)};
}

LayerOutput add_convolutional(const CfgSection& section, const LayerWriter& writer, const LayerOutput& input,
                              DarknetWeights& weights) {
  const std::int64_t filters = section.integer("filters", 1);
  const std::int64_t size = section.integer("size", 1, 1, largest_window);
  const std::int64_t groups = section.integer("groups", 1);
  const std::int64_t dilation = size == 1 ? 1 : section.integer("dilation", 1, 1, largest_window);
  const std::int64_t pad =
      dilation * (section.flag("pad") ? size / 2 : section.integer("padding", 0, 0, largest_window));
  if (input.channels % groups != 0 || filters % groups != 0) {
    section.refuse("groups", fmt::format("{} channels and {} filters cannot be cut into {} groups", input.channels,
                                         filters, groups));
  }
  Names operands{input.tensor};
  // Cross-iteration batch normalisation differs only in training.
  const bool is_normalised = section.flag("batch_normalize") || section.flag("cbn");
  if (const auto values = weights.next({filters, input.channels / groups, size, size}, is_normalised, writer.index))
    operands = {input.tensor, writer.constant("weights", values->filters), writer.constant("bias", values->bias)};
  const Ints strides = strides_of(section);
  const std::string sums = writer.add("conv", "Conv", operands,
                                      {{"kernel_shape", Ints(2, size)},
                                       {"strides", strides},
                                       {"pads", Ints(4, pad)},
                                       {"dilations", Ints(2, dilation)},
                                       {"group", groups}});
  return {add_activation(section, writer, sums, "logistic"), filters,
          size_after(section, input.size, dilation * (size - 1) + 1, 2 * pad, strides)};
}

LayerOutput add_maxpool(const CfgSection& section, const LayerWriter& writer, const LayerOutput& input) {
  const Ints strides = strides_of(section);
  const std::int64_t size = section.integer("size", section.integer("stride", 1), 1, largest_window);
  const std::int64_t padding = section.integer("padding", size - 1, 0, 2 * (size - 1));
  const Size output = size_after(section, input.size, size, padding, strides);
  // Padding that no window reaches is left out, since not every runtime takes uneven padding.
  const auto after = [&](std::int64_t cells, std::int64_t stride, std::int64_t length) {
    return std::max<std::int64_t>(0, (cells - 1) * stride + size - length - padding / 2);
  };
  const Ints pads{padding / 2, padding / 2, after(output.height, strides[0], input.size.height),
                  after(output.width, strides[1], input.size.width)};
  return {writer.add("maxpool", "MaxPool", {input.tensor},
                     {{"kernel_shape", Ints(2, size)}, {"strides", strides}, {"pads", pads}}),
          input.channels, output};
}

LayerOutput add_upsample(const CfgSection& section, const LayerWriter& writer, const LayerOutput& input) {
  const auto factor = static_cast<int>(section.integer("stride", 2, 1, largest_window));
  const auto scale = static_cast<float>(factor);
  const std::string scales = writer.constant("scales", Tensor::list<float>({1, 1, scale, scale}));
  return {
      writer.add("upsample", "Resize", {input.tensor, "", scales},
                 {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}),
      input.channels,
      {input.size.width * factor, input.size.height * factor}};
}

/// A negative number counts back from this layer.
std::vector<LayerOutput> layers_named(const CfgSection& section, const std::string& key,
                                      const std::vector<LayerOutput>& earlier) {
  std::vector<LayerOutput> layers;
  for (const std::int64_t number : section.integers(key, -std::ssize(earlier), std::ssize(earlier) - 1))
    layers.push_back(earlier[number < 0 ? std::ssize(earlier) + number : number]);
  if (layers.empty()) section.refuse(key, fmt::format("it needs `{}`", key));
  return layers;
}

void expect_one_size(const CfgSection& section, const std::string& key, Size one, Size other) {
  if (one == other) return;
  section.refuse(key, fmt::format("it joins maps of {}x{} and {}x{}. Most networks need a width and a height that are "
                                  "multiples of 32",
                                  one.width, one.height, other.width, other.height));
}

LayerOutput add_route(const CfgSection& section, const LayerWriter& writer, const std::vector<LayerOutput>& earlier) {
  const std::vector<LayerOutput> sources = layers_named(section, "layers", earlier);
  const std::int64_t groups = section.integer("groups", 1);
  const std::int64_t group = section.integer("group_id", 0, 0, groups - 1);
  LayerOutput output{.size = sources.front().size};
  Names parts;
  for (const LayerOutput& source : sources) {
    expect_one_size(section, "layers", output.size, source.size);
    if (source.channels % groups != 0)
      section.refuse("groups", fmt::format("{} channels cannot be cut into {} groups", source.channels, groups));
    const std::int64_t share = source.channels / groups;
    parts.push_back(groups == 1 ? source.tensor
                                : writer.slice("group", source.tensor, 1, group * share, (group + 1) * share));
    output.channels += share;
  }
  output.tensor = parts.size() == 1 ? parts[0] : writer.add("route", "Concat", parts, {{"axis", std::int64_t{1}}});
  return output;
}

LayerOutput add_shortcut(const CfgSection& section, const LayerWriter& writer, LayerOutput sum,
                         const std::vector<LayerOutput>& earlier) {
  for (const LayerOutput& source : layers_named(section, "from", earlier)) {
    expect_one_size(section, "from", sum.size, source.size);
    if (source.channels != sum.channels)
      section.refuse("from", fmt::format("adding {} channels to {} is not supported", source.channels, sum.channels));
    sum.tensor = writer.add("shortcut", "Add", {sum.tensor, source.tensor});
  }
  sum.tensor = add_activation(section, writer, sum.tensor, "linear");
  return sum;
}

}  // namespace

LayerOutput add_darknet_layer(const CfgSection& section, const LayerWriter& writer, const LayerOutput& input,
                              const std::vector<LayerOutput>& earlier, DarknetWeights& weights) {
  const std::string& kind = section.name;
  if (kind == "dropout") return input;
  refuse_variants(section);
  if (kind == "convolutional" || kind == "conv") return add_convolutional(section, writer, input, weights);
  if (kind == "maxpool" || kind == "max") return add_maxpool(section, writer, input);
  if (kind == "upsample") return add_upsample(section, writer, input);
  if (kind == "route") return add_route(section, writer, earlier);
  if (kind == "shortcut") return add_shortcut(section, writer, input, earlier);
  section.refuse(
      {},
      "this kind of layer is not supported, only convolutional, maxpool, upsample, route, shortcut, dropout and yolo");
}

}  // namespace detquant
