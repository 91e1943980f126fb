#include "detector/description/recorded_decode.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "detector/description/metadata.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/packing.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

// Stored in models and documented. A change of the record's layout needs a new version.
constexpr const char* decode_key = "detquant.decode";
constexpr int decode_version = 1;

using Record = nlohmann::ordered_json;

/// An output of the model, as the decode reads it.
struct BoundOutput {
  std::string name;
  std::optional<QParams> qparams;
};

/// By name, unless a converter has changed the names: then by position.
std::vector<BoundOutput> bind_outputs(const Tail& tail, const Graph& decode) {
  const Names outputs = tail.graph().output_names();
  if (outputs.size() != decode.inputs.size())
    fail("it is for {} outputs, and there are {}", decode.inputs.size(), outputs.size());
  const bool by_name =
      std::ranges::all_of(decode.inputs, [&](const Value& input) { return tail.links().is_output(input.name); });
  std::vector<BoundOutput> bound;
  for (const Value& input : decode.inputs) {
    const std::string& name = by_name ? input.name : outputs[bound.size()];
    const auto& [dtype, shape] = tail.type(name);
    if (!input.shape || !std::ranges::equal(*input.shape, shape, {}, &Dimension::size))
      fail("it is not for the shape {} of the output '{}'", shape, name);
    bound.push_back({name, edge_qparams(tail.graph(), tail.links(), {name, dtype})});
    if (size_of(dtype) == 1 && !bound.back().qparams) fail("the output '{}' has lost its scale", name);
  }
  return bound;
}

/// Runs it once. Returns the shape of each output, which is empty unless it holds floats.
std::vector<Shape> try_decode(const Tail& tail, const Graph& decode) {
  Tensors results = run_once(decode, zero_inputs(decode));
  std::vector<Shape> shapes;
  for (const Value& output : decode.outputs) {
    const Tensor& result = results[output.name];
    shapes.push_back(result.dtype() == DType::float32 ? result.shape() : Shape());
  }
  const auto shape_at = [&](std::size_t index) { return index < shapes.size() ? shapes[index] : Shape(); };
  const Shape scores = shape_at(1);
  if (scores.size() != 3 || element_count(scores) == 0 || decode.opset != lowest_opset ||
      shape_at(0) != Shape{static_cast<std::int64_t>(tail.input().batch), scores[1], 4} || scores[0] != shape_at(0)[0])
    fail("it does not end in boxes and scores");
  return shapes;
}

/// The places of those that the record lists, which must have the shapes that `Extra` says.
std::map<Extra, std::size_t> read_extras(const Record& record, const std::vector<Shape>& shapes, HeadSummary& head) {
  std::map<Extra, std::size_t> places;
  std::map<Extra, Shape> found;
  for (const auto& [kind, name] : extra_names) {
    if (!record.contains(name)) continue;
    const std::size_t place = places[kind] = record.at(name).get<std::size_t>();
    const Shape& shape = found[kind] = place < shapes.size() ? shapes[place] : Shape();
    const bool has_rows = shape.size() == 3 && shape[1] == shapes[0][1];
    if (!(kind == Extra::prototypes ? shape.size() == 4 : has_rows) || shape[0] != shapes[0][0] ||
        element_count(shape) == 0)
      fail("it is damaged");
  }
  const auto size = [&](Extra kind, std::size_t axis) { return found.contains(kind) ? found.at(kind)[axis] : 0; };
  head.oriented = found.contains(Extra::oriented);
  head.keypoints = static_cast<int>(size(Extra::keypoints, 2) / 3);
  head.masks = found.contains(Extra::prototypes);
  if (size(Extra::oriented, 2) != (head.oriented ? 5 : 0) || size(Extra::keypoints, 2) % 3 != 0 ||
      size(Extra::coefficients, 2) != size(Extra::prototypes, 1))
    fail("it is damaged");
  return places;
}

/// Adds the decode's nodes under names of the builder's own. Returns its outputs.
Names replay(Decoder& decoder, const Graph& recorded, const std::vector<BoundOutput>& outputs) {
  Builder& build = decoder.build;
  const Graph decode = build.opset() > recorded.opset ? raise_opset(recorded, build.opset()) : recorded;
  std::map<std::string, std::string> names;
  for (std::size_t index = 0; index < outputs.size(); ++index)
    names[decode.inputs[index].name] = decoder.floats(outputs[index].name, outputs[index].qparams);
  for (const auto& [name, tensor] : decode.constants) names[name] = build.constant(tensor);
  for (Node node : decode.nodes) {
    for (std::string& input : node.inputs) input = names[input];
    for (std::string& output : node.outputs) output = output.empty() ? "" : names[output] = build.fresh(output);
    node.name.clear();
    build.add(std::move(node));
  }
  Names results;
  for (const Value& output : decode.outputs) results.push_back(names[output.name]);
  return results;
}

std::optional<Head> read_record(const Tail& tail, const Record& record) {
  if (record.at("version") != decode_version) fail("another version of detquant wrote it");
  if (!record.contains("family")) return std::nullopt;
  const std::optional<std::string> bytes = unpack(record.at("onnx"));
  if (!bytes) fail("it is damaged");
  const Graph graph = read_onnx(*bytes, "its graph", std::nullopt);
  const std::vector<BoundOutput> outputs = bind_outputs(tail, graph);
  const std::vector<Shape> shapes = try_decode(tail, graph);
  const Shape& scores = shapes[1];
  Head head{{.family = record.at("family"),
             .title = record.at("title"),
             .classes = static_cast<int>(scores[2]),
             .strides = record.at("strides"),
             .anchors = record.at("anchors")}};
  if (record.contains("boxes")) {
    head.summary.boxes = record.at("boxes").get<std::string>();
    head.summary.normalised = true;
  }
  const auto decode = [graph, outputs, count = scores[1]](Decoder& decoder) {
    const Names all = replay(decoder, graph, outputs);
    decoder.rank_by(all[1], count);
    return Decoded{decoder.best(all[0]), decoder.best(all[1])};
  };
  head.candidates = {decode, record.at("nms").get<bool>() ? Suppression::per_class : Suppression::none};
  const std::map<Extra, std::size_t> places = read_extras(record, shapes, head.summary);
  if (places.empty()) return head;
  head.candidates.extras = [graph, outputs, places](Decoder& decoder) {
    const Names all = replay(decoder, graph, outputs);
    DecodedExtras extras;
    for (const auto& [kind, place] : places)
      extras[kind] = kind == Extra::prototypes ? all[place] : decoder.best(all[place]);
    return extras;
  };
  return head;
}

}  // namespace

void record_decode(Graph& model, const RecordedDecode& decode) {
  Record record{{"version", decode_version}};
  if (decode.head) {
    record["family"] = decode.head->family;
    record["title"] = decode.head->title;
    record["strides"] = decode.head->strides;
    record["anchors"] = decode.head->anchors;
    if (decode.head->boxes) record["boxes"] = *decode.head->boxes;
    record["nms"] = decode.suppression == Suppression::per_class;
    for (const auto& [kind, place] : decode.extras) record[name_of(kind)] = place;
  }
  record["onnx"] = pack(write_onnx(decode.graph));
  model.set_metadata(decode_key, record.dump());
}

bool has_recorded_decode(const Graph& model) { return model.metadata_value(decode_key).has_value(); }

void forget_decode(Graph& model) { erase_metadata(model, decode_key); }

Tensors zero_inputs(const Graph& decode) {
  Tensors zeros;
  for (const Value& input : decode.inputs) zeros[input.name] = Tensor(DType::float32, input.sizes());
  return zeros;
}

std::optional<Head> recorded_head(const Tail& tail, Warnings& warnings) {
  const std::optional<std::string> text = tail.graph().metadata_value(decode_key);
  std::string cause = "it is damaged";
  try {
    return text ? read_record(tail, Record::parse(*text)) : std::nullopt;
  } catch (const Error& error) {
    cause = error.what();
  } catch (const Record::exception&) {  // NOLINT(bugprone-empty-catch): the parser's words would help nobody.
  }
  warnings.push_back(
      fmt::format("{}: the decode in its '{}' metadata was ignored: {}", tail.graph().label, decode_key, cause));
  return std::nullopt;
}

}  // namespace detquant
