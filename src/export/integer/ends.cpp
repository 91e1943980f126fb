#include "export/integer/ends.hpp"

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

std::vector<End> ends_of_body(const DetectorModel& detector) {
  const Graph& graph = detector.graph;
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  const auto in_body = [&](const Node* node) -> bool { return anatomy.in_body[links.index(*node)]; };
  std::vector<End> ends;
  for (const Node& node : graph.nodes) {
    for (const std::string& name : in_body(&node) ? node.outputs : Names{}) {
      if (!links.is_output(name) && std::ranges::all_of(links.readers(name), in_body)) continue;
      const auto& [dtype, shape] = detector.shapes.at(name);
      if (dtype != DType::float32)
        fail("{}: it cannot be cut before its decode, which reads the {} tensor '{}'", graph.label, name_of(dtype),
             name);
      ends.push_back({name, shape});
    }
  }
  return ends;
}

template <typename T>
std::vector<T> rows_at(const std::vector<T>& all, std::size_t rows, const Ints& chosen) {
  const auto width = static_cast<std::int64_t>(all.size() / rows);
  std::vector<T> picked;
  for (const std::int64_t row : chosen)
    picked.insert(picked.end(), all.begin() + row * width, all.begin() + (row + 1) * width);
  return picked;
}

/// Splits a Conv into one for each role. A Concat and a Gather after them restore the order of the channels.
std::vector<End> split_by_role(DetectorModel& detector, const Node& conv, const std::vector<Role>& roles) {
  Graph& graph = detector.graph;
  LearnedScales& learned = detector.learned;
  const Tensor weights = graph.constants.at(conv.inputs[1]);
  const std::vector<float> bias = conv_bias(graph, conv);
  std::map<Role, Ints> channels;
  for (std::int64_t channel = 0; const Role role : roles) channels[role].push_back(channel++);
  Builder builder(graph);
  std::vector<End> parts;
  Names tensors;
  Ints places(roles.size());
  for (std::int64_t place = 0; const auto& [role, own] : channels) {
    Shape shape = weights.shape();
    shape[0] = std::ssize(own);
    Node part = conv;
    const std::string suffix = role == Role::boxes ? "_boxes" : role == Role::scores ? "_scores" : "_others";
    part.name = builder.fresh(conv.name + suffix);
    part.inputs = {
        conv.inputs[0],
        builder.constant(Tensor(shape, rows_at(weights.floats(), roles.size(), own)), part.name + "_weights"),
        builder.constant(Tensor::list(rows_at(bias, roles.size(), own)), part.name + "_bias")};
    part.outputs = {tensors.emplace_back(builder.fresh(conv.output() + suffix))};
    if (const auto whole = learned.weights.find(conv.name); whole != learned.weights.end()) {
      learned.weights[part.name] = {rows_at(whole->second.values, roles.size(), own),
                                    rows_at(whole->second.scales, roles.size(), own)};
    }
    if (learned.activations.contains(conv.output()))
      learned.activations[part.output()] = learned.activations.at(conv.output());
    parts.push_back({part.output(), detector.shapes.at(conv.output()).shape, role});
    parts.back().shape[1] = shape[0];
    for (const std::int64_t channel : own) places[channel] = place++;
    builder.add(std::move(part));
  }
  builder.gather(builder.concat(tensors, 1), 1, places, conv.output());
  builder.finish();
  return parts;
}

}  // namespace

Graph decode_from(const Graph& graph, const std::vector<End>& ends, const Decode& decode) {
  return record_from(graph, ends, {decode}).graph;
}

RecordedDecode record_from(const Graph& graph, const std::vector<End>& ends, const Reading& reading,
                           const Names& others) {
  Graph whole = graph;
  Names outputs = others;
  RecordedDecode record{.suppression = reading.suppression};
  if (reading.decode) {
    Builder builder(whole);
    Decoder decoder(builder);
    const Decoded decoded = reading.decode(decoder);
    outputs.insert(outputs.begin(), {decoded.boxes, decoded.scores});
    whole.outputs.insert(whole.outputs.end(), {{decoded.boxes}, {decoded.scores}});
    for (const auto& [kind, name] : reading.extras ? reading.extras(decoder) : DecodedExtras{}) {
      record.extras[kind] = outputs.size();
      outputs.push_back(name);
      whole.outputs.push_back({name});
    }
    builder.finish();
  }
  std::vector<Value> inputs;
  for (const End& end : ends) inputs.push_back(declare(end.tensor, DType::float32, end.shape));
  record.graph = slice(whole, inputs, outputs);
  return record;
}

std::vector<End> separate_ends(DetectorModel& detector, const Decode& decode) {
  std::vector<End> whole = ends_of_body(detector);
  if (!decode) return whole;
  const RoleFinder finder(decode_from(detector.graph, whole, decode));
  std::vector<End> ends;
  for (End& end : whole) {
    const Node& maker = *Links(detector.graph).producer(end.tensor);
    end.role = finder.of(end.tensor);
    if (end.role == Role::both && is_plain_conv(detector.graph, maker) && maker.integer("group", 1) == 1) {
      std::ranges::move(split_by_role(detector, maker, finder.of_channels(end.tensor)), std::back_inserter(ends));
    } else {
      ends.push_back(end);
    }
  }
  detector.shapes = trace_shapes(detector.graph, detector.input.blank());
  return ends;
}

std::vector<End> outputs_as_ends(const DetectorModel& detector) {
  std::vector<End> ends;
  for (const std::string& name : detector.graph.output_names()) ends.push_back({name, detector.shapes.at(name).shape});
  if (!detector.head || detector.head->summary.selection != "none") return ends;
  const RoleFinder finder(decode_from(detector.graph, ends, detector.head->candidates.decode));
  for (End& end : ends) end.role = finder.of(end.tensor);
  return ends;
}

}  // namespace detquant
