#include "formats/darknet/darknet.hpp"

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/darknet/metadata.hpp"
#include "formats/darknet/weights.hpp"

namespace detquant {
namespace {

/// Far above any network's input, and an upsampled side still fits an int.
constexpr int longest_darknet_side = 1 << 13;

struct Network {
  std::vector<YoloLayer> yolos;
  std::vector<LayerOutput> heads;  ///< What each of them reads.
  std::int64_t boxes = 0;
};

LayerOutput image_of(const CfgSection& net, std::optional<Size> size) {
  const auto side = [&](const char* key) { return static_cast<int>(net.integer(key, {}, 1, longest_darknet_side)); };
  if (size && (std::min(size->width, size->height) < 1 || std::max(size->width, size->height) > longest_darknet_side))
    fail("{}: --size must be from 1 to {}", net.file, longest_darknet_side);
  return {"images", net.integer("channels", 3), size ? *size : Size{side("width"), side("height")}};
}

Shape shape_of(const LayerOutput& map) { return {1, map.channels, map.size.height, map.size.width}; }

/// A description has one count of anchors and one formula for all levels, and tells the levels by their strides.
void check_raw_head(const CfgSection& section, const YoloLayer& layer, const std::vector<YoloLayer>& earlier) {
  for (const YoloLayer& other : earlier) {
    if (other.mask.size() != layer.mask.size() || other.new_coords != layer.new_coords || other.stride == layer.stride)
      section.refuse({}, "for --raw, the [yolo] layers need masks of one length, one `new_coords`, and a stride each");
  }
}

/// Estimates the nodes before any is made. Each layer that a section names may take a node of its own.
void check_node_count(const std::vector<CfgSection>& sections) {
  constexpr std::size_t nodes_of_decode = 14;  // The fewest that `add_yolo_decode` makes.
  std::size_t count = 0;
  for (const CfgSection& section : sections) {
    count += section.name == "yolo" ? nodes_of_decode : 1;
    count += std::ranges::count(section.word("layers", "") + section.word("from", ""), ',');
  }
  limits::check_nodes(sections.front().file, count);
}

Network add_network(const std::vector<CfgSection>& sections, const LayerOutput& image, bool raw,
                    DarknetWeights& weights, Builder& build) {
  Network network;
  std::vector<LayerOutput> outputs;
  for (const CfgSection& section : std::span(sections).subspan(1)) {
    LayerOutput map = outputs.empty() ? image : outputs.back();
    if (section.name == "yolo") {
      const YoloLayer layer = read_yolo_layer(section, outputs.size(), map, image.size);
      if (!network.yolos.empty() && layer.classes != network.yolos.front().classes)
        section.refuse("classes", fmt::format("an earlier [yolo] has {} classes", network.yolos.front().classes));
      if (raw) check_raw_head(section, layer, network.yolos);
      network.yolos.push_back(layer);
      network.heads.push_back(map);
      network.boxes += std::ssize(layer.mask) * map.size.width * map.size.height;
      if (network.boxes > limits::darknet_boxes)
        section.refuse({}, fmt::format("the network is over the limit of {} boxes", limits::darknet_boxes));
    } else {
      map = add_darknet_layer(section, {build, outputs.size()}, map, outputs, weights);
    }
    if (map.channels > CfgSection::largest || std::max(map.size.width, map.size.height) > longest_darknet_side)
      section.refuse({},
                     fmt::format("{} channels of {}x{} are too many", map.channels, map.size.width, map.size.height));
    limits::check_tensor(fmt::format("{}, line {}", section.file, section.line), DType::float32, shape_of(map));
    outputs.push_back(map);
  }
  if (network.yolos.empty()) fail("{}: it has no [yolo] layer, so it is not a detector", sections.front().file);
  return network;
}

Value add_decodes(const Network& network, Builder& build) {
  Names levels;
  for (std::size_t level = 0; level < network.yolos.size(); ++level)
    levels.push_back(add_yolo_decode(network.yolos[level], network.heads[level], build));
  const std::string output = build.add("Concat", levels, {{"axis", std::int64_t{1}}}, "output");
  return declare(output, DType::float32, {1, network.boxes, 5 + network.yolos.front().classes});
}

}  // namespace

std::filesystem::path darknet_weights(const ModelSource& source) {
  return source.weights.empty() ? std::filesystem::path(source.path).replace_extension(".weights") : source.weights;
}

Graph read_darknet(const ModelSource& source, const DarknetOptions& options) {
  const std::vector<CfgSection> sections = read_cfg(source.path);
  check_node_count(sections);
  const CfgSection& net = sections.front();
  const std::filesystem::path weights_file = darknet_weights(source);
  if (std::error_code ignored; source.weights.empty() && !std::filesystem::exists(weights_file, ignored))
    fail("{}: there is no {} beside it. Name its weights with --weights", net.file, weights_file.filename().string());
  DarknetWeights weights(weights_file);

  const LayerOutput image = image_of(net, options.size);
  limits::check_tensor(net.file, DType::float32, shape_of(image));
  Graph graph{.inputs = {declare(image.tensor, DType::float32, shape_of(image))}, .label = net.file};
  Builder build(graph);
  const Network network = add_network(sections, image, options.raw, weights, build);
  weights.check_used_by(net.file);
  if (options.raw) {
    for (const LayerOutput& head : network.heads)
      graph.outputs.push_back(declare(head.tensor, DType::float32, shape_of(head)));
  } else {
    graph.outputs = {add_decodes(network, build)};
  }
  build.finish();
  limits::check_nodes(net.file, graph.nodes.size());
  describe_darknet(graph, image.size, net.flag("letter_box"), network.yolos, options.raw);
  return graph;
}

}  // namespace detquant
